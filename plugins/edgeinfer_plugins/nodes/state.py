"""Turns a classifier's answers into a state that changes only once a new answer has held."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from edgeinfer.api import Classes, Event, Fraction, Frame, Json, Measure, Node, Outline, PluginOptions, Reading, Result


class StateOptions(PluginOptions):
    debounce: float = Field(
        default=1, ge=0, description="Seconds for which the classifier must give a new label before the state changes."
    )
    min_score: Fraction = Field(default=0.5, description="A label with a lower score than this can't change the state.")


@dataclass(frozen=True)
class Condition(Result):
    kind = "state"

    label: str | None
    changes: Sequence[Event]
    in_doubt: bool

    def to_json(self) -> Json:
        return {"state": self.label}

    def state(self) -> Json:
        return self.to_json()

    def events(self) -> Sequence[Event]:
        return self.changes

    def measures(self) -> list[Measure]:
        shares = [Measure(self.label, "share", 1, "level")] if self.label else []
        return shares + [Measure(about["to"], kind, 1) for kind, about in self.changes]

    def outline(self) -> Outline:
        return Outline(self.label or "unknown", lit=bool(self.changes))

    def good_until(self) -> float:
        return -math.inf if self.in_doubt else math.inf


class State(Node):
    """The first stable label sets the state without raising `changed`."""

    name = "state"
    Options = StateOptions
    accepts, produces = Classes.kind, Condition.kind
    stateful = raises_events = True
    event_types = ("changed",)
    readings = (Reading(("state",), "text"),)

    def __init__(self, options: StateOptions) -> None:
        self._options = options
        self._challenger: str | None = None
        self._since = 0.0

    def process(self, frame: Frame, given: Result | None) -> Condition:
        assert isinstance(given, Classes)
        best = next(iter(given), None)
        state = self.memory.value.get("state")
        label = best.label if best and best.score >= self._options.min_score and best.label != state else None
        if label != self._challenger or frame.clock < self._since:
            self._challenger, self._since = label, frame.clock
        if not (best and label) or frame.clock - self._since < self._options.debounce - 1e-6:
            return Condition(state, (), in_doubt=label is not None)
        self.memory.update(lambda _: {"state": label})
        change = Event("changed", {"from": state, "to": label, "score": round(best.score, 4)})
        return Condition(label, [] if state is None else [change], in_doubt=False)
