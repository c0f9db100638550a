"""Slow work, run off the server's thread, and shared by all the requests that ask for it meanwhile."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import Future
from typing import Generic, TypeVar

T = TypeVar("T")


class SharedCalls(Generic[T]):
    """At most one call runs for each key. It continues after its waiters time out, so that calls can't pile up."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Future[T]] = {}

    async def result(self, key: Hashable, call: Callable[[], Awaitable[T]], seconds: float) -> T | None:
        """None if it takes longer than `seconds`."""
        running = self._running.get(key)
        if running is None:
            running = self._running[key] = asyncio.ensure_future(call())
            running.add_done_callback(lambda _: self._running.pop(key))
        await asyncio.wait([running], timeout=seconds)
        return running.result() if running.done() else None


def in_thread(call: Callable[[], T]) -> Awaitable[T]:
    """Not through an executor, whose threads can't be abandoned at exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="http work", daemon=True).start()
    return asyncio.wrap_future(future)
