"""How much a model could learn from a frame of one source, once a person has labelled it."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array, Classes, Detections, Picture, Result
from edgeinfer.vision import overlaps

_SURE = 0.7
_CLEAR_LEAD = 0.6
_RARE_SHARE, _FEWEST_TO_TELL = 0.03, 100
_SAME_BOX_IOU = 0.8
_PICKS_REMEMBERED = 20
_FLICKER_SECONDS = 1


class Candidate(NamedTuple):
    worth: float
    reason: str
    picture: Picture
    answer: Detections | Classes
    moment: float


class Judge:
    """It is given the source's frames in order."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        self._picked_boxes: deque[Array] = deque(maxlen=_PICKS_REMEMBERED)
        self._known = np.zeros((0, 4), np.float32)
        self._in_view: set[int] = set()
        self._lost: dict[int, tuple[Candidate, float]] = {}
        """By track: the first frame without it, and its clock."""

    def judge(self, picture: Picture, answer: Detections | Classes, moment: float) -> Candidate:
        labels = answer.labels if isinstance(answer, Detections) else answer.labels[:1]
        self._seen.update(labels)
        total = self._seen.total()
        is_rare = np.array(
            [total >= _FEWEST_TO_TELL and self._seen[each] < _RARE_SHARE * total for each in labels], bool
        )
        if isinstance(answer, Classes):
            first, second = [*answer.scores[:2].tolist(), 0, 0][:2]
            unsure, rare = max(1 - (first - second) / _CLEAR_LEAD, 0), float(is_rare.sum())
        else:
            doubts = np.clip((_SURE - answer.scores) / (_SURE - Detections.default_threshold), 0, 1)
            # A post that is always half a person has been picked once, and teaches nothing a second time.
            if len(self._known) and (doubts.any() or is_rare.any()):
                is_new = overlaps(answer.boxes, self._known).max(axis=1) < _SAME_BOX_IOU
                doubts, is_rare = doubts * is_new, is_rare & is_new
            unsure, rare = float(doubts.sum()), float(is_rare.sum())
        return Candidate(unsure + rare, "rare" if rare > unsure else "unsure", picture, answer, moment)

    def judge_tracks(self, candidate: Candidate, results: Mapping[str, Result], clock: float) -> Iterator[Candidate]:
        """This frame, if the model and a track disagree on a class, and any earlier one in which it missed a track."""
        found = candidate.answer
        tracks = next((each for each in results.values() if isinstance(each, Detections) and each.tracking), None)
        if not (isinstance(found, Detections) and tracks is not None and tracks.track_ids is not None):
            return
        in_view = set(tracks.track_ids.tolist())
        self._lost = {track: each for track, each in self._lost.items() if 0 <= clock - each[1] <= _FLICKER_SECONDS}
        for earlier, _ in (self._lost.pop(track) for track in in_view & self._lost.keys()):
            yield earlier._replace(worth=earlier.worth + 1, reason="flicker")
        self._lost |= dict.fromkeys(self._in_view - in_view, (candidate, clock))
        self._in_view = in_view
        own = dict(zip(map(bytes, found.boxes), found.labels, strict=True))
        if any(own.get(bytes(box), label) != label for box, label in zip(tracks.boxes, tracks.labels, strict=True)):
            yield candidate._replace(worth=candidate.worth + 1, reason="changed")

    def forget_pictures(self) -> None:
        self._lost.clear()

    def note_pick(self, picked: Candidate) -> None:
        if isinstance(picked.answer, Detections):
            self._picked_boxes.append(picked.answer.boxes)
            self._known = np.concatenate(self._picked_boxes)
