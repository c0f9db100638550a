"""From one source's outcomes to figures by the minute."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from edgeinfer.api import Cadence, Detections, Result
from edgeinfer.api.results.result import HOWS, result_type_of
from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.steps import Step
from edgeinfer.runtime.outcomes import Outcome

_LONGEST_STEP_SECONDS = 86400


class Gatherer:
    """A level holds from its frame to the next. Time counts as watched only between two frames that both worked."""

    def __init__(self, source: str, take: int) -> None:
        self._source, self.take = source, take
        self._cadence = Cadence()
        self._watched: list[Series] = []
        self._levels: list[tuple[Series, float]] = []
        self._booked_until = 0.0

    def switch(self, graph: Graph) -> None:
        keys = graph.visibility.keys
        self._watched = [
            Series(self._source, node.name, "", " ".join(_measures_at_zero(node.step)), WATCHED, self.take)
            for node in graph.serving(self._source)
            if node.step.raises_events or (node.name in keys and _has_figures(node.step))
        ]

    def add(self, outcome: Outcome, ledger: Ledger) -> None:
        moment, seconds = outcome.frame.moment, self._cadence.seconds_to(outcome.frame)
        if seconds and not outcome.error:
            self._book(moment - seconds, moment, ledger)
        self._levels, minute = [], _minute_of(moment)
        for watched in (each for each in self._watched if each.node in outcome.results):
            self._levels.append((watched, 1))
            for label, name, value, how in outcome.results[watched.node].measures():
                if how not in HOWS:
                    raise ValueError(f"{watched.node} measures {name} by {how!r}; use sum, level, peak or mean")
                series = Series(self._source, watched.node, label, name, how, self.take)
                if how == "level":
                    self._levels.append((series, value))
                elif how == "peak" or watched.node not in outcome.held:
                    ledger.add(minute, series, value, how == "mean")

    def note(self, now: float, seconds: float, ledger: Ledger, *, is_idle: bool) -> None:
        """Called regularly for an endless source. A camera that sends only on motion counts as watched while idle."""
        for watched in self._watched:
            ledger.add(_minute_of(now), watched, 0)
        if is_idle:
            self._levels = [(each, 1) for each in self._watched]
            self._book(now - seconds, now, ledger)

    def _book(self, start: float, end: float, ledger: Ledger) -> None:
        if start < self._booked_until <= end:  # Some of it was booked while the source was idle.
            start = self._booked_until
        self._booked_until = end
        for minute, seconds in _by_minute(max(start, end - _LONGEST_STEP_SECONDS), end):
            for series, value in self._levels:
                ledger.add(minute, series, value * seconds)


def _has_figures(step: Step) -> bool:
    return bool(step.readings) or result_type_of(step.produces).measures is not Result.measures


def _measures_at_zero(step: Step) -> Sequence[str]:
    return step.measures or (("count",) if step.produces == Detections.kind else ())


def _minute_of(moment: float) -> int:
    return int(moment // 60 * 60)


def _by_minute(start: float, end: float) -> Iterator[tuple[int, float]]:
    for minute in range(_minute_of(start), _minute_of(end) + 1, 60):
        if (seconds := min(end, minute + 60) - max(start, minute)) > 0:
            yield minute, seconds
