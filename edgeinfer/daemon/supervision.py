"""Noticing that inference has hung or always fails: the two faults that only a restart can mend."""

from __future__ import annotations

import logging
import time
from collections import Counter
from dataclasses import dataclass

from edgeinfer.daemon.logs import Repeats
from edgeinfer.graph.graph import NodeError
from edgeinfer.graph.records import Outcome

log = logging.getLogger(__name__)

_FAILURES_IN_A_ROW = 5
_FAILING_SECONDS = 10.0
_UNREADABLE_FILES_NAMED = 20


@dataclass
class _Streak:
    since: float
    error: str
    length: int = 0


class Failures:
    """Kept by source, since a node may serve only one of them. Calls for one source come one at a time."""

    def __init__(self) -> None:
        self.by_node: Counter[str] = Counter()
        self.unreadable = 0
        self._streaks: dict[str, _Streak] = {}
        self._repeats = Repeats()

    def note(self, outcome: Outcome) -> None:
        source, error = outcome.frame.source, outcome.error
        if isinstance(error, NodeError):
            self.by_node[error.node] += 1
            self._streaks.setdefault(source, _Streak(time.monotonic(), str(error))).length += 1
            if self._repeats.is_news(error.node):
                log.error("source %s, frame %d: %s", source, outcome.frame.index, error)
                log.debug("it was raised here", exc_info=error)
        elif error:
            self.unreadable += 1
            if self.unreadable <= _UNREADABLE_FILES_NAMED or self._repeats.is_news(""):
                log.warning("%s: %s", outcome.frame.file or source, error)
        else:
            self._streaks.pop(source, None)

    def forget_streaks(self) -> None:
        self._streaks = {}

    def problems(self) -> list[str]:
        return [f"every frame of {source} fails: {streak.error}" for source, streak in self._long_streaks()]

    def is_hopeless(self) -> bool:
        return any(time.monotonic() - streak.since > _FAILING_SECONDS for _, streak in self._long_streaks())

    def _long_streaks(self) -> list[tuple[str, _Streak]]:
        return [item for item in self._streaks.copy().items() if item[1].length >= _FAILURES_IN_A_ROW]
