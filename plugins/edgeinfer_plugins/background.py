"""Running a blocking call on a thread, so that the caller can wait for it with a time-out."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def in_background(call: Callable[[], T], thread_name: str) -> Future[T]:
    """Runs `call` on a daemon thread. An executor's threads would keep Python from exiting."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    Thread(target=run, name=thread_name, daemon=True).start()
    return future
