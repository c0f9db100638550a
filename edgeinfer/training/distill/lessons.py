"""Footage with the teacher's answers, divided into a part to learn from and a later part to be verified on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array, Detections
from edgeinfer.api.boxes import areas, overlaps
from edgeinfer.models.guard.agreement import CONFIDENT, SHOWN

FEWEST_BOXES = 30
"""The fewest boxes that a class needs to be trained or verified."""

_HELD_OUT_SHARE, _LONGEST_GAP_SHARE = 0.22, 0.2
_FEWEST_FRAMES, _FEWEST_NEWCOMERS = 50, 2
_GAP_IN_SIZES = 2
_LINK_IOU, _HIDDEN_FRAMES = 0.2, 10


class Example(NamedTuple):
    rgb: Array
    answer: Detections


@dataclass
class Lessons:
    training: list[Example] = field(default_factory=list)
    held_out: list[Example] = field(default_factory=list)
    newcomers: list[Example] = field(default_factory=list)
    """Held-out frames, with only the boxes of the objects that no training frame has."""
    newcomer_count: int = 0

    def add(self, run: Sequence[Example]) -> None:
        """Splits one input's frames, given in order. If objects move too slowly for its length, all go to training."""
        objects = _objects_in([each.answer for each in run])
        gap, start = _frames_to_move_on(objects), math.ceil(len(run) * (1 - _HELD_OUT_SHARE))
        if gap > _LONGEST_GAP_SHARE * len(run):
            self.training += run
            return
        self.training += run[: start - gap]
        self.held_out += run[start:]
        rows: dict[int, list[int]] = {}
        for sightings in (each for each in objects if each[0].frame >= start - gap and each[-1].frame >= start):
            confident = [each for each in sightings if each.frame >= start and each.score >= CONFIDENT]
            self.newcomer_count += bool(confident)
            for each in confident:
                rows.setdefault(each.frame, []).append(each.row)
        self.newcomers += [Example(run[frame].rgb, run[frame].answer[sorted(own)]) for frame, own in rows.items()]

    def boxes_by_class(self) -> Counter[int]:
        return Counter(n for _, answer in self.training for n in answer.class_ids[answer.scores >= SHOWN].tolist())

    def taught(self) -> list[int]:
        return sorted(class_id for class_id, count in self.boxes_by_class().items() if count >= FEWEST_BOXES)

    def shortcoming(self) -> str | None:
        """The reason why no student can be trained and verified on this footage, or None."""
        if len(self.training) < _FEWEST_FRAMES:
            return f"it has only {len(self.training)} frames to learn from"
        if not self.taught():
            return "it shows too few objects"
        if self.newcomer_count < _FEWEST_NEWCOMERS:
            return "it is too short for its objects to leave and others to come"
        return None


class _Sighting(NamedTuple):
    frame: int
    row: int
    score: float
    box: Array


def _objects_in(answers: Sequence[Detections]) -> list[list[_Sighting]]:
    """A rough tracker: each box continues the track that it overlaps most. Enough to find new objects and speeds."""
    objects: list[list[_Sighting]] = []
    in_view: list[list[_Sighting]] = []
    for frame, answer in enumerate(answers):
        in_view = [each for each in in_view if frame - each[-1].frame <= _HIDDEN_FRAMES]
        fit = overlaps(answer.boxes, np.reshape([each[-1].box for each in in_view], (-1, 4)))
        for row in np.flatnonzero(answer.scores >= SHOWN).tolist():
            sighting = _Sighting(frame, row, float(answer.scores[row]), answer.boxes[row])
            if fit[row].max(initial=0) >= _LINK_IOU:
                in_view[column := int(fit[row].argmax())].append(sighting)
                fit[:, column] = 0
            else:
                objects.append([sighting])
                in_view.append(objects[-1])
    return objects


def _frames_to_move_on(objects: Sequence[Sequence[_Sighting]]) -> int:
    """The number of frames in which a typical object moves twice its own size. Stationary objects are ignored."""
    paces = []
    for sightings in objects:
        boxes = np.array([each.box for each in sightings])
        centres = (boxes[:, :2] + boxes[:, 2:]) / 2
        ways = np.hypot(*(centres - centres[0]).T) / np.sqrt(np.median(areas(boxes)))
        if ways.max() > 1:
            paces.append((sightings[int(ways.argmax())].frame - sightings[0].frame) / float(ways.max()))
    return math.ceil(_GAP_IN_SIZES * median(paces)) if paces else 0
