"""The order in which a watched folder's files are taken."""

from __future__ import annotations

import heapq
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from edgeinfer.vision import natural_key
from edgeinfer_plugins.sources.watch.taken_files import FileVersion

_FRESH_SECONDS = 2.0


class Waiting(NamedTuple):
    file: FileVersion
    seen_at: float


class Backlog:
    """First come, first served, except that a file which has waited for two seconds gives way to those that haven't.

    So a new file is taken within seconds, however many are there before it.
    """

    def __init__(self) -> None:
        self._postponed: list[tuple[float, list[Waiting]]] = []
        self._fresh: deque[tuple[float, deque[Waiting]]] = deque()
        self._old: deque[Waiting] = deque()

    def add(self, files: Iterable[Waiting], due: float) -> None:
        """The files become available at the time `due`."""
        if batch := list(files):
            heapq.heappush(self._postponed, (due, batch))

    def next_due(self) -> float:
        return self._postponed[0][0] if self._postponed else float("inf")

    def take(self, now: float) -> Waiting | None:
        while self._fresh and (not self._fresh[0][1] or now - self._fresh[0][0] > _FRESH_SECONDS):
            self._old += self._fresh.popleft()[1]
        due: list[Waiting] = []
        while self.next_due() <= now:
            due += heapq.heappop(self._postponed)[1]
        if due:
            self._fresh.append((now, deque(sorted(due, key=_order))))
        queue = self._fresh[0][1] if self._fresh else self._old
        return queue.popleft() if queue else None


def _order(waiting: Waiting) -> tuple[float, str]:
    # The separator sorts before any letter, which keeps a folder's files together.
    return waiting.seen_at, natural_key(waiting.file.path.replace("/", "\1"))
