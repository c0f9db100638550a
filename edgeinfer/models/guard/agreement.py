"""How well a student's boxes agree with its teacher's. `distill` and the guard use the same measure."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from edgeinfer.api import Array, Detections
from edgeinfer.api.boxes import overlaps

CONFIDENT, SHOWN = 0.5, Detections.default_threshold
"""A confident box of either model must be among those that the other shows."""

_SAME_BOX_IOU = 0.5


@dataclass
class Tally:
    """Confident boxes, by label."""

    expected: Counter[str] = field(default_factory=Counter)
    missed: Counter[str] = field(default_factory=Counter)
    given: Counter[str] = field(default_factory=Counter)
    false: Counter[str] = field(default_factory=Counter)

    def add(self, teacher: Detections, student: Detections) -> Tally:
        for one, other, all_, unmatched in (
            (teacher, student, self.expected, self.missed),
            (student, teacher, self.given, self.false),
        ):
            confident = one[one.scores >= CONFIDENT]
            all_.update(confident.labels)
            unmatched.update(confident[~are_shown_in(confident, other)].labels)
        return self

    def share(self, label: str | None = None) -> float:
        """The lower of recall and precision against the teacher, for one label or for all."""

        def count(counter: Counter[str]) -> int:
            return counter.total() if label is None else counter[label]

        pairs = (self.missed, self.expected), (self.false, self.given)
        return 1 - max(count(wrong) / max(count(all_), 1) for wrong, all_ in pairs)


def are_shown_in(found: Detections, other: Detections) -> Array:
    """For each box, whether the other has it. One to one, or a box around two people would stand for both."""
    other = other[other.scores >= SHOWN]
    fit = overlaps(found.boxes, other.boxes) * (
        np.array(found.labels, object)[:, None] == np.array(other.labels, object)
    )
    is_shown = np.zeros(len(found), bool)
    for row in range(len(found) if len(other) else 0):
        if fit[row, column := fit[row].argmax()] >= _SAME_BOX_IOU:
            is_shown[row], fit[:, column] = True, 0
    return is_shown
