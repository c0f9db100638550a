"""The models beside a tracker: a detector that hands it weak boxes, and a model that votes along each track."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeinfer.api import Detections, Frame, Result, Selection, Vote
from edgeinfer.graph.cascades import CropModel, Place, Targets
from edgeinfer.graph.steps import WholeFrameModel
from edgeinfer.models.inference.model import Model

WEAKEST_TRACKED = 0.1

_FEWEST_LOOKS, _MOST_LOOKS = 5, 20
_CLEAR_LEAD = 0.3
_LOOK_AGAIN_SECONDS = 2.0
_UNDECIDED_PAUSE = 0.1
"""As a share of the time since the first look. A plate may be legible only in its last second in view."""
_EDGE = 0.01


class TrackedModel(WholeFrameModel):
    """Boxes below its threshold can still continue a track, so it passes them on in `weak`."""

    def run(self, frame: Frame, given: Result | None) -> Result:
        wanted = self.model.selection
        found = self.model.predict_frame(frame, replace(wanted, threshold=WEAKEST_TRACKED))
        assert isinstance(found, Detections)
        is_strong = found.scores >= wanted.threshold
        return replace(found[is_strong], weak=found[~is_strong])

    @staticmethod
    def suits(model: Model) -> bool:
        return issubclass(model.result_type, Detections) and model.selection.threshold > WEAKEST_TRACKED


class TrackVote:
    """One track's vote, and when the track is worth another look."""

    def __init__(self, vote_type: type[Vote]) -> None:
        self.result: Result | None = None
        self._vote, self._looks, self._seen_whole = vote_type(), 0, False
        self._first_look_at, self._next_look_at = 0.0, -math.inf

    def note_view(self, *, whole: bool) -> bool:
        """Whether this crop may vote. One that touches the frame's edge may only until the object is fully in view."""
        if whole and not self._seen_whole:
            self._vote, self._looks, self._seen_whole = type(self._vote)(), 0, True
            self._next_look_at = -math.inf
        return whole or not self._seen_whole

    def wants_a_look(self, clock: float) -> bool:
        """A settled track is looked at now and then, since it may come closer or turn round."""
        return clock >= self._next_look_at

    def add(self, answer: Result, clock: float, wanted: Selection) -> None:
        self._vote.add(answer)
        self._first_look_at = self._first_look_at if self._looks else clock
        self._looks, self.result = self._looks + 1, self._vote.winner(wanted)
        if self._looks >= _FEWEST_LOOKS and self._vote.lead() >= _CLEAR_LEAD:
            self._next_look_at = clock + _LOOK_AGAIN_SECONDS
        elif self._looks >= _MOST_LOOKS:
            self._next_look_at = clock + min((clock - self._first_look_at) * _UNDECIDED_PAUSE, _LOOK_AGAIN_SECONDS)
        else:
            self._next_look_at = -math.inf


class VotingCropModel(CropModel):
    """Attaches each track's vote, and runs on a track less often once its vote is settled."""

    stateful = True

    def __init__(self, name: str, model: Model, targets: Targets) -> None:
        super().__init__(name, model, targets)
        vote_type = model.result_type.vote_type
        assert vote_type
        self.votes: dict[str, dict[int, TrackVote]] = defaultdict(lambda: defaultdict(lambda: TrackVote(vote_type)))
        """By source and track."""
        self._for_each_crop = vote_type.selection_for(model.selection)

    @staticmethod
    def suits(model: Model, targets: Targets) -> bool:
        """Boxes inside a track's crop have no ids of their own."""
        return model.result_type.vote_type is not None and list(targets) == [()]

    def _results(self, frame: Frame, given: Detections, crops: Sequence[tuple[int, Place]]) -> Sequence[Result | None]:
        assert given.tracking
        by_track, tracks = self.votes[frame.source], np.asarray(given.track_ids).tolist()
        for track in by_track.keys() - given.tracking.alive:
            del by_track[track]
        votes, clock = {row: by_track[tracks[row]] for row, _ in crops}, frame.clock - frame.held_s
        shares = given.boxes / (*frame.picture.size, *frame.picture.size)
        is_whole = [min(box) > _EDGE and max(box) < 1 - _EDGE for box in shares.tolist()]
        due = [row for row, each in votes.items() if each.note_view(whole=is_whole[row]) and each.wants_a_look(clock)]
        places = dict(crops)
        answers = self._infer(frame, [places[row] for row in due], self._for_each_crop)
        for row, answer in zip(due, answers, strict=True):
            votes[row].add(answer, clock, self.model.selection)
        return [each.result for each in votes.values()]
