"""How far an engine's answer may lie from a reference, which is another engine's or a bundle's self-test."""

from __future__ import annotations

from typing import NamedTuple

from edgeinfer.api import Json, Result

TOLERANCES = {"f32": 0.02, "f16": 0.1, "bf16": 0.1, "int8": 0.25}
"""By precision: how far a score may move."""

_CLEAR_SCORE = 0.25


def tolerance_for(precision: str) -> float:
    return TOLERANCES.get(precision, TOLERANCES["f32"])


class Reference(NamedTuple):
    answer: Json
    strongest_score: float | None

    @staticmethod
    def of(result: Result) -> Reference:
        return Reference(result.self_test_answer(), result.strongest_score())

    def relative_difference(self, found: Result) -> float | None:
        """The difference, scaled up for weak answers, which would otherwise all pass. None if nothing was expected."""
        scale = 1 if self.strongest_score is None else min(1, self.strongest_score / _CLEAR_SCORE)
        return found.difference_from(self.answer) / scale if scale else None
