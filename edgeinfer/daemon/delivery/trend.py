"""Telling a queue that keeps growing from one that has had a burst."""

from __future__ import annotations

import time
from collections import deque

PERIOD_SECONDS = 10.0


class Trend:
    """A queue is growing if its minimum length has risen in two periods in a row. Only one thread may call `note`."""

    def __init__(self) -> None:
        self.is_growing = False
        self._lengths: deque[tuple[float, int]] = deque()

    def note(self, length: int) -> None:
        self._lengths.append((now := time.monotonic(), length))
        while now - self._lengths[0][0] >= 3 * PERIOD_SECONDS:
            self._lengths.popleft()
        periods: list[list[int]] = [[], [], []]
        for moment, each in self._lengths:
            periods[int((now - moment) / PERIOD_SECONDS)].append(each)
        self.is_growing = all(periods) and min(periods[0]) > min(periods[1]) > min(periods[2])

    def forget(self) -> None:
        self._lengths.clear()
        self.is_growing = False
