"""A rule's keys, and the test that they make of one result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from pydantic import Field, model_validator

from edgeinfer.api import FRAME, Detections, Input, Json, OneOrMore, PerSource, PluginOptions, Result, suggest
from edgeinfer_plugins.nodes.rules.hours import Span

_NUMBERS, _NAMES, _FLAGS = ("count", "counts"), ("state", "label"), ("anomalous", "active")
_WORDS = (*_NAMES, "text", *_FLAGS)


class RuleOptions(PluginOptions):
    at_least: PerSource[int | None] = Field(
        default=None,
        description="The test holds when the input's number is at least this. The number is that of the detections, a"
        " zone's occupancy or a line's count.",
    )
    at_most: PerSource[int | None] = Field(
        default=None, description="The test holds when the input's number is at most this."
    )
    direction: Literal["in", "out"] | None = Field(
        default=None, description="Which of a line's counts is tested. Default: `in` minus `out`."
    )
    is_: OneOrMore[str] | None = Field(
        default=None,
        alias="is",
        description="The test holds when the input's state, top class or text is this value, or one in this list. Use"
        " `anomalous` for an anomaly model.",
    )
    each: bool = Field(
        default=False, description="Raise the rule once for each track, instead of testing the number of tracks."
    )
    for_: float = Field(
        default=0,
        ge=0,
        alias="for",
        description="Seconds for which the test must hold before `raised`, and must fail before `cleared`.",
    )
    cooldown: float = Field(default=0, ge=0, description="The minimum time in seconds between two `raised` events.")
    repeat: bool = Field(
        default=False,
        description="Raise again on every frame for which the test holds, or once in each `cooldown`. Use it where each"
        " picture shows another object.",
    )
    during: OneOrMore[Span] | None = Field(
        default=None,
        description="The local days and hours in which the rule applies, such as Mon-Sat 08:00-20:00. Default: always.",
    )
    message: str | None = Field(
        default=None, max_length=500, description="The text of an alert. Default: a sentence that describes the event."
    )

    @model_validator(mode="after")
    def _check_test(self) -> RuleOptions:
        if not (self.tests_a_number or self.is_ or self.each):
            raise ValueError("a rule needs a test; add `at_least`, `at_most`, `is` or `each`")
        if self.each and (self.at_most is not None or self.at_least not in (None, 1)):
            raise ValueError("with `each` every track is tested alone; remove `at_least` and `at_most`")
        if self.each and self.repeat:
            raise ValueError("with `each` a track is raised only once; remove `each` or `repeat`")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("`at_least` is greater than `at_most`, so the test can never hold; swap them")
        return self

    @property
    def tests_a_number(self) -> bool:
        return self.at_least is not None or self.at_most is not None

    def tested_part(self, given: Result) -> Result:
        """For detections, `is` selects the boxes whose crop a model has given one of the named values."""
        if not (self.is_ and isinstance(given, Detections)):
            return given
        answers = enumerate(each.results.values() for each in given)
        return given[[row for row, own in answers if any(self._is_named(each.state() or {}) for each in own)]]

    def value_in(self, state: Json) -> int | str | bool | None:
        if counts := state.get("counts"):
            return int(counts[self.direction] if self.direction else counts["in"] - counts["out"])
        return next((state[key] for key in ("count", *_WORDS) if key in state), None)

    def holds_for(self, state: Json) -> bool:
        if state.keys().isdisjoint(_NUMBERS):
            return self._is_named(state)
        value, least = self.value_in(state), self.at_least if self.tests_a_number else 1
        assert isinstance(value, int)
        return (least is None or value >= least) and (self.at_most is None or value <= self.at_most)

    def _is_named(self, state: Json) -> bool:
        """`is: anomalous` says the same as `is: true`."""
        words = [str(state[key]) for key in _WORDS if state.get(key) is not None]
        words += [key for key in _FLAGS if state.get(key) is True]
        return not set(map(str.casefold, words)).isdisjoint(map(str.casefold, self.is_ or ()))

    def faults_with(self, given: Input) -> Iterator[tuple[str, str]]:
        keys, gives = _keys_of(given), f"{given.name} gives {'frames' if given.kind == FRAME else given.kind}"
        naming = [each for each in (given, *given.on_crops) if not _keys_of(each).isdisjoint(_WORDS)]
        if keys.isdisjoint((*_NUMBERS, *_WORDS)):
            yield "input", f"{gives}, which a rule can't test; set input to a model, a zone, a line or a state"
        elif self.each and not (given.kind == Detections.kind and given.has_tracks):
            yield "each", f"{gives}, and not tracks; set input to a `type: track` node, or to a filter after one"
        elif self.is_ and not naming:
            yield "is", f"{gives}, which are counted; use `at_least` or `at_most`, after a `filter` for one class"
        elif self.tests_a_number and keys.isdisjoint(_NUMBERS):
            yield "at_most" if self.at_least is None else "at_least", f"{gives}, with no number to test; use `is`"
        elif self.direction and "counts" not in keys:
            yield "direction", f"{gives}, and only a line has directions; remove this key"
        elif "counts" not in keys and min(self.at_least or 0, self.at_most or 0) < 0:
            yield (
                "at_least" if (self.at_least or 0) < 0 else "at_most",
                "only a line's count can be below zero; raise it",
            )
        elif self.is_ and all(possible := list(map(_possible_words, naming))):
            known = [word for each in possible for word in each]
            for word in (each for each in self.is_ if each.casefold() not in map(str.casefold, known)):
                yield "is", f"{given.name} is never {word}; {suggest(word, known)}"


def _keys_of(given: Input) -> set[str]:
    return {reading.keys[0] for reading in given.readings}


def _possible_words(given: Input) -> list[str]:
    """The values that `is` could match for this input. Empty if they can't be known in advance."""
    keys = _keys_of(given)
    if flags := [key for key in _FLAGS if key in keys]:
        return [*flags, "true", "false"]
    return [] if keys.isdisjoint(_NAMES) else list(given.labels or ())
