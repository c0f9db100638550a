"""Gives each object an id that lasts through short occlusions and dropped frames, and reports when tracking fails."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from pydantic import Field

from edgeinfer.api import Array, Detections, Frame, Node, PluginOptions, Result, Seconds, Tracking
from edgeinfer.vision import overlaps, rotated_overlaps
from edgeinfer_plugins.nodes.tracking.appearance import Looks
from edgeinfer_plugins.nodes.tracking.doubts import judge
from edgeinfer_plugins.nodes.tracking.matching import match
from edgeinfer_plugins.nodes.tracking.pace import Pace
from edgeinfer_plugins.nodes.tracking.tables import UNCONFIRMED, Sightings, Tracks, joined, taken

_SAME_OBJECT_IOU = 0.6
_COVERED_IOU = 0.15
_LOOK_MEMORY = 0.1
_GAP_FRAMES, _LONGEST_GAP_SECONDS = 3, 10  # A slow camera is not a stalled one.
_SHORTEST_STEP_SECONDS = 0.04  # A network delivers frames in bursts.
_NO_ROWS = np.zeros(0, np.intp)


class TrackOptions(PluginOptions):
    patience: Seconds = Field(default=2, description="Seconds for which a hidden object keeps its id.")
    confirm: int = Field(
        default=2,
        ge=1,
        le=100,
        description="The number of consecutive frames in which a new object must be seen before it gets an id.",
    )


class Track(Node):
    name = "track"
    Options = TrackOptions
    accepts = produces = Detections.kind
    stateful = True
    tracks = "makes"

    _tracks: Tracks

    def __init__(self, options: TrackOptions) -> None:
        self._options, self._pace = options, Pace()
        self._scene: object = None
        self._clock = self._last_elapsed = self._held_s = 0.0
        self._index, self._light = 0, 1.0

    def health_problem(self) -> str | None:
        return self._pace.problem()

    def process(self, frame: Frame, given: Result | None) -> Detections:
        assert isinstance(given, Detections)
        found, picture = Detections.join([given, given.weak]) if given.weak else given, Looks(frame.picture)
        seen = Sightings.of(found, len(given), picture, frame.picture.size)
        clock, scene, light = frame.clock - frame.held_s, (frame.video, frame.picture.size), picture.light
        elapsed = clock - self._clock
        longest_gap = max(self._options.patience, min(_GAP_FRAMES * self._last_elapsed, _LONGEST_GAP_SECONDS))

        is_first, has_stalled = scene != self._scene or elapsed < -1e-3, elapsed > longest_gap
        if not is_first:  # A step that is too long to keep ids through is judged too, since every step may be so.
            self._relight(light / self._light)
            track_of, doubtful = self._follow(frame, seen, picture, max(elapsed, 0), has_stalled=has_stalled)
        if is_first or has_stalled:
            track_of, doubtful = np.full(len(found), -1), _NO_ROWS
            self._tracks = Tracks.starting_with(taken(seen, _NO_ROWS), _NO_ROWS, clock)
        self._scene, self._clock, self._last_elapsed = scene, clock, elapsed
        self._index, self._held_s, self._light = frame.index, frame.held_s, light

        self._update(seen, found.class_ids, track_of, clock)
        self._start(seen, found, track_of, clock)
        first_boxes = self._confirm(at_once=is_first or has_stalled)

        tracks = self._tracks
        rows = np.flatnonzero(track_of >= 0)
        rows = rows[tracks.ids[track_of[rows]] != UNCONFIRMED]
        rows = rows[np.argsort(-found.scores[rows], kind="stable")]
        own = track_of[rows]
        ids, class_ids, labels = tracks.ids[own], tracks.class_ids[own], tuple(tracks.labels[own].tolist())
        if self._pace.is_failing:  # A newcomer may well be an object that was lost.
            doubtful = np.append(doubtful, own[tracks.hits[own] == 1])
        doubtful_ids = frozenset(tracks.ids[doubtful].tolist()) - {UNCONFIRMED}
        self._forget(clock)
        alive = self._tracks.ids.tolist()
        unshown = partial(_without, found, rows)
        tracking = Tracking(frozenset(alive) - {UNCONFIRMED}, len(alive) > len(ids), doubtful_ids, first_boxes, unshown)
        shown: Detections = found[rows]
        return replace(shown, class_ids=class_ids, labels=labels, track_ids=ids, tracking=tracking)

    def _relight(self, gain: float) -> None:
        self._tracks.looks *= gain
        self._tracks.last.looks *= gain

    def _follow(
        self, frame: Frame, seen: Sightings, picture: Looks, elapsed: float, *, has_stalled: bool
    ) -> tuple[Array, Array]:
        """For each box its track's row or -1, and the rows of the tracks that are in doubt."""
        tracks = self._tracks
        tracks.motions.advance(max(elapsed, _SHORTEST_STEP_SECONDS), tracks.last.is_cut & (tracks.misses == 0)[:, None])
        track_of = match(seen, tracks, picture)
        step = judge(tracks, seen, track_of, picture, elapsed, trusts_speeds=not self._pace.is_failing)
        frames = max(frame.index - self._index, 1) if frame.held_s == self._held_s else 1
        self._pace.note(frame, step.with_tracks_ended() if has_stalled else step, elapsed, frames)
        own = track_of[track_of >= 0]
        tracks.sure_steps[own] = np.where(step.is_suspect[own], 0, tracks.sure_steps[own] + 1)
        return track_of, own[self._pace.distrusted(step, tracks.sure_steps)[own]]

    def _update(self, seen: Sightings, class_ids: Array, track_of: Array, clock: float) -> None:
        tracks, rows = self._tracks, np.flatnonzero(track_of >= 0)
        own, matched = track_of[rows], taken(seen, rows)
        tracks.motions.correct(own, matched.boxes, matched.scores)
        tracks.misses += 1
        tracks.misses[own], tracks.seen_at[own] = 0, clock
        tracks.hits[own] += 1
        for name, column in vars(matched).items():
            getattr(tracks.last, name)[own] = column

        # Where two boxes overlap, one shows a part of the other's object.
        is_clear = (overlaps(matched.boxes, matched.boxes) > _COVERED_IOU).sum(axis=1) <= 1
        weights = np.maximum(_LOOK_MEMORY, 1 / tracks.hits[own]) * is_clear
        tracks.looks[own] += (matched.looks - tracks.looks[own]) * weights[:, None]

        tracks.conviction[own] += np.where(matched.labels == tracks.labels[own], 1, -1) * matched.scores
        for row in rows[tracks.conviction[own] < 0]:
            track = track_of[row]
            tracks.class_ids[track], tracks.labels[track] = class_ids[row], seen.labels[row]
            tracks.conviction[track] *= -1

    def _start(self, seen: Sightings, found: Detections, track_of: Array, clock: float) -> None:
        rows = np.flatnonzero(seen.is_strong & (track_of < 0))
        if not len(rows):
            return
        # A model may see one vehicle as both a car and a truck, which must not be counted twice.
        outranked = seen.is_strong & ((track_of >= 0) | (np.arange(len(track_of)) < rows[:, None]))
        corners = found.rotated_boxes()  # Slanted neighbours share most of their upright bounds.
        fit = overlaps(seen.boxes[rows], seen.boxes) if corners is None else rotated_overlaps(corners[rows], corners)
        rows = rows[~((fit > _SAME_OBJECT_IOU) & outranked).any(axis=1)]
        track_of[rows] = len(self._tracks.ids) + np.arange(len(rows))
        self._tracks = joined(self._tracks, Tracks.starting_with(taken(seen, rows), found.class_ids[rows], clock))

    def _confirm(self, *, at_once: bool) -> dict[int, Array]:
        """Gives ids to newly confirmed tracks. Returns, by id, the first box of each that was never in doubt."""
        tracks = self._tracks
        ready = np.flatnonzero((tracks.ids == UNCONFIRMED) & (at_once | (tracks.hits >= self._options.confirm)))
        if not len(ready):
            return {}
        last = self.memory.update(lambda kept: {"last_id": kept.get("last_id", 0) + len(ready)})["last_id"]
        tracks.ids[ready] = np.arange(last - len(ready), last) + 1
        sure = ready[tracks.sure_steps[ready] == tracks.hits[ready] - 1]
        return dict(zip(tracks.ids[sure].tolist(), tracks.first_boxes[sure], strict=True))

    def _forget(self, clock: float) -> None:
        tracks = self._tracks
        # On a very slow camera, one missed frame alone would outlast the patience.
        hidden_too_long = (clock - tracks.seen_at > self._options.patience) & (tracks.misses > 1)
        gone = hidden_too_long | ((tracks.ids == UNCONFIRMED) & (tracks.misses > 0))
        if gone.any():
            self._tracks = taken(tracks, np.flatnonzero(~gone))


def _without(found: Detections, rows: Array) -> Detections:
    return found[np.setdiff1d(np.arange(len(found)), rows)]
