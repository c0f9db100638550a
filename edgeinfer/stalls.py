"""Stall detection, shared by every source, node, sink and store: work that has started must finish."""

from __future__ import annotations

import threading
import time
from collections import deque
from statistics import median_low

PATIENCE_SECONDS = 30.0

_DURATIONS_KEPT = 9


class StallTimer:
    """Times a part's pieces of work, one for each thread. Any other thread may ask whether one is overdue."""

    def __init__(self, expected_seconds: float = 0) -> None:
        self._expected = expected_seconds
        self._started: dict[int, float] = {}
        self._durations: deque[float] = deque(maxlen=_DURATIONS_KEPT)

    def start(self) -> None:
        """A second call before `stop` keeps the first start time."""
        self._started.setdefault(threading.get_ident(), time.monotonic())

    def stop(self) -> None:
        if started := self._started.pop(threading.get_ident(), None):
            self._durations.append(time.monotonic() - started)

    def cancel(self) -> None:
        """For work that has failed: how long that took says nothing of what is usual."""
        self._started.pop(threading.get_ident(), None)

    def __enter__(self) -> None:
        self.start()

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.cancel() if failure else self.stop()

    @property
    def is_stalled(self) -> bool:
        """The usual duration is allowed for, so a slow model or a camera with a picture an hour raises no alarm."""
        now = time.monotonic()
        usual = max(self._expected, median_low(self._durations.copy() or [0]))
        return now - min(self._started.copy().values(), default=now) > usual + PATIENCE_SECONDS
