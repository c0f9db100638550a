"""Disk work for a sink that observes frames, on a thread of its own."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from edgeinfer.api import describe

log = logging.getLogger(__name__)

_MOST_BYTES = 64 << 20
_TROUBLE_SHOWN_SECONDS, _STUCK_SECONDS = 60, 30


class DiskWork:
    """A thread-safe queue of jobs that run in order. A job that fails is reported, and the others still run."""

    def __init__(self, sink: str, loss: str) -> None:
        """`loss` starts each error message, and says what is lost when a job fails."""
        self._sink, self._loss = sink, loss
        self._waiting: deque[tuple[Callable[[], None], int]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()
        self._busy_since: float | None = None
        self._trouble: tuple[str | None, float] = None, 0.0

    def add(self, chore: Callable[[], None], size: int = 0, *, wait: bool = False) -> bool:
        """Queues a job, and returns whether there was room. `size` is the memory that the job holds, in bytes."""
        with self._changed:
            if not self._changed.wait_for(lambda: not size or self._bytes < _MOST_BYTES, None if wait else 0):
                self.report("its disk is too slow; use a faster one")
                return False
            self._waiting.append((chore, size))
            self._bytes += size
            if self._busy_since is None:
                self._busy_since = time.monotonic()
                threading.Thread(target=self._run, name=f"sink {self._sink}", daemon=True).start()
        return True

    def finish(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._busy_since is None)

    @property
    def problem(self) -> str | None:
        (trouble, moment), since, now = self._trouble, self._busy_since, time.monotonic()
        if since is not None and now - since > _STUCK_SECONDS:
            return "its disk doesn't answer; look in `dmesg`, and replace the card or disk"
        return trouble if now - moment < _TROUBLE_SHOWN_SECONDS else None

    def report(self, reason: str) -> None:
        if not self.problem:
            log.error("sink %s: %s: %s", self._sink, self._loss, reason)
        self._trouble = f"{self._loss}: {reason}", time.monotonic()

    def _run(self) -> None:
        while True:
            with self._changed:
                self._busy_since = time.monotonic() if self._waiting else None
                self._changed.notify_all()
                if not self._waiting:
                    return
                chore, size = self._waiting.popleft()
                self._bytes -= size
            try:
                chore()
            except Exception as error:
                self.report(
                    describe(error) + "; free some space, or make its folder writable" * isinstance(error, OSError)
                )
