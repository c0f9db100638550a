"""A rule's keys, and the test that they make of one result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, model_validator

from edgeinfer.api import FRAME, Detections, Input, Json, OneOrMore, PerSource, PluginOptions, suggest
from edgeinfer_plugins.nodes.rules.hours import Span

_NUMBERS, _NAMES, _FLAGS = ("count", "counts"), ("state", "label"), ("anomalous", "active")
_WORDS = (*_NAMES, "text", *_FLAGS)


class RuleOptions(PluginOptions):
    at_least: PerSource[int | None] = Field(
        default=None, description="Detections, a zone's occupancy or a line's count."
    )
    at_most: PerSource[int | None] = Field(default=None, description="The same, from above.")
    direction: Literal["in", "out"] | None = Field(default=None, description="For a line. Default: in less out.")
    is_: OneOrMore[str] | None = Field(
        default=None, alias="is", description="A state, a top class, a text or `anomalous`, or a list of such."
    )
    each: bool = Field(default=False, description="For tracks: raise once for each, in place of testing their number.")
    for_: float = Field(default=0, ge=0, alias="for", description="Seconds for which the test must hold, or fail.")
    cooldown: float = Field(default=0, ge=0, description="The fewest seconds from one `raised` to the next.")
    during: OneOrMore[Span] | None = Field(default=None, description="Local hours, such as Mon-Sat 08:00-20:00.")
    message: str | None = Field(default=None, max_length=500, description="What an alert says. Default: the facts.")

    @model_validator(mode="after")
    def _check_test(self) -> RuleOptions:
        if not (self.tests_a_number or self.is_ or self.each):
            raise ValueError("a rule needs a test; add `at_least`, `at_most`, `is` or `each`")
        if self.is_ and (self.tests_a_number or self.each):
            raise ValueError("`is` tests a name, and the other keys a number; keep one test, and make two rules")
        if self.each and (self.at_most is not None or self.at_least not in (None, 1)):
            raise ValueError("with `each` every track is tested alone; remove `at_least` and `at_most`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("no number is `at_least` the one and `at_most` the other; swap them")
        return self

    @property
    def tests_a_number(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    def value_in(self, state: Json) -> int | str | bool | None:
        if self.is_:
            return next((state[key] for key in _WORDS if key in state), None)
        if counts := state.get("counts"):
            return int(counts[self.direction] if self.direction else counts["in"] - counts["out"])
        return int(state["count"])

    def holds_for(self, state: Json) -> bool:
        value = self.value_in(state)
        if self.is_:
            # `is: anomalous` says the same as `is: true`.
            words = {str(value), *(key for key in _FLAGS if state.get(key) is True)} if value is not None else set()
            return not set(map(str.casefold, words)).isdisjoint(map(str.casefold, self.is_))
        assert isinstance(value, int)
        return (self.at_least is None or value >= self.at_least) and (self.at_most is None or value <= self.at_most)

    def faults_with(self, given: Input) -> Iterator[tuple[str, str]]:
        keys = {reading.keys[0] for reading in given.readings}
        gives = f"{given.name} gives {'frames' if given.kind == FRAME else given.kind}"
        if keys.isdisjoint((*_NUMBERS, *_WORDS)):
            yield "input", f"{gives}, which a rule can't test; set input to a model, a zone, a line or a state"
        elif self.each and not (given.kind == Detections.kind and given.has_tracks):
            yield "each", f"{gives}, and not tracks; set input to a `type: track` node, or to a filter after one"
        elif self.is_ and keys.isdisjoint(_WORDS):
            yield "is", f"{gives}, which are counted; use `at_least` or `at_most`, after a `filter` for one class"
        elif self.tests_a_number and keys.isdisjoint(_NUMBERS):
            yield "at_most" if self.at_least is None else "at_least", f"{gives}, with no number to test; use `is`"
        elif self.direction and "counts" not in keys:
            yield "direction", f"{gives}, and only a line has directions; remove this key"
        elif self.at_most is not None and self.at_most < 0 and "counts" not in keys:
            yield "at_most", "only a line's count can be below zero; give 0 or more"
        elif self.is_ and (known := _possible_words(keys, given)):
            for word in (each for each in self.is_ if each.casefold() not in map(str.casefold, known)):
                yield "is", f"{given.name} is never {word}; {suggest(word, known)}"


def _possible_words(keys: set[str], given: Input) -> list[str]:
    if flags := [key for key in _FLAGS if key in keys]:
        return [*flags, "true", "false"]
    return [] if keys.isdisjoint(_NAMES) else list(given.labels or ())
