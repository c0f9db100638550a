"""The signs, in one step from a frame to the next, that objects have moved too far to be followed.

A good overlap proves nothing: evenly spaced objects take each other's places, as a wheel's spokes do in a film.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from edgeinfer.api import Array
from edgeinfer_plugins.nodes.tracking.appearance import Looks, difference
from edgeinfer_plugins.nodes.tracking.kalman import centred, scale_of
from edgeinfer_plugins.nodes.tracking.matching import paired_overlaps
from edgeinfer_plugins.nodes.tracking.tables import Sightings, Tracks, taken

PROVEN_STEPS = 3
"""After this many steps without doubt, a track's estimated speed is trusted."""

_STILL_IOU, _EXPECTED_IOU = 0.8, 0.5
_CREEPING = 0.1  # In sizes of the object a second.
_SHORT_STRIDE, _LONG_STRIDE = 0.25, 0.4  # In sizes of the object.
_LONG_STEP_SECONDS = 0.15
_ALIKE, _UNLIKE, _QUITE_UNLIKE = 0.1, 0.2, 0.3
_ABOUT_AS_NEAR, _NEAR_FOR_A_TWIN = 1.3, 2.5
_IN_LINE = 0.9  # A cosine.
_SURE_SCORE = 0.5


@dataclass(frozen=True)
class Step:
    """One step from a frame to the next. The masks have a row for each track that existed before the step."""

    is_suspect: Array
    """Whether the track was matched to a box that may belong to another object."""
    is_still: Array
    lost: int
    """How many objects were suspect, or left their places and weren't found."""
    moved: int
    """How many objects moved, including the lost ones. Stationary objects are no evidence, and are left out."""
    speeds: Array
    """The speeds of the moving objects that were followed, in object sizes a second."""

    def with_tracks_ended(self) -> Step:
        return replace(self, lost=self.lost + len(self.speeds), speeds=self.speeds[:0])


def judge(
    tracks: Tracks, seen: Sightings, track_of: Array, picture: Looks, seconds: float, *, trusts_speeds: bool
) -> Step:
    """Call this before updating the tracks. Only tracks seen in the previous frame count as evidence."""
    rows = np.flatnonzero(track_of >= 0)
    own, motions = track_of[rows], tracks.motions
    before, now = taken(tracks.last, own), taken(seen, rows)
    start = centred(before.boxes)
    sizes = scale_of(start)[:, 0]
    strides = np.hypot(*(centred(now.boxes) - start)[:, :2].T) / sizes
    still, in_both = paired_overlaps(before.boxes, now.boxes) >= _STILL_IOU, tracks.misses[own] == 0
    is_proven = tracks.sure_steps[own] >= PROVEN_STEPS

    suspect = np.zeros(len(own), bool)
    # Over a short time and distance, a change of appearance is due to lighting or occlusion.
    if (could_swap := (strides > _LONG_STRIDE) | (seconds > _LONG_STEP_SECONDS)).any():
        change = np.minimum(difference(before.looks, now.looks), difference(tracks.looks[own], now.looks))
        expected = is_proven & (paired_overlaps(motions.boxes()[own], now.boxes) >= _EXPECTED_IOU)
        is_part = (before.is_cut | now.is_cut).any(axis=1)
        suspect = could_swap & (change > np.where(still | expected | is_part, _QUITE_UNLIKE, _UNLIKE))
    if len(far := np.flatnonzero((strides > _SHORT_STRIDE) & in_both & ~suspect)):
        suspect[far] = _has_rival(tracks, own[far], seen, rows[far], is_proven[far] & trusts_speeds)

    is_suspect, is_still, is_found = np.zeros((3, len(tracks.ids)), bool)
    is_suspect[own], is_still[own], is_found[own] = suspect, still, True
    newcomers = int(np.count_nonzero(seen.is_strong & (track_of < 0)))
    lost = _vanished(tracks, np.flatnonzero(~is_found & (tracks.misses == 0)), newcomers, picture, seconds)
    lost += int(np.count_nonzero(suspect & in_both))
    speeds, followed = np.hypot(*motions.speed[own, :2].T) / sizes, in_both & ~suspect
    moved = lost + int(np.count_nonzero(followed & (~still | (speeds > _CREEPING))))
    return Step(is_suspect, is_still, lost, moved, speeds[followed & (speeds > _CREEPING)])


def _has_rival(tracks: Tracks, own: Array, seen: Sightings, rows: Array, is_proven: Array) -> Array:
    """Whether another box is about as near, and either looks the same or follows in the same lane.

    One that does both is a twin, and may be further off.
    """
    each, centres = np.arange(len(own)), centred(seen.boxes)[:, :2]
    # A speed that was learnt in doubt would only confirm its own mistake.
    start = np.where(is_proven[:, None], tracks.motions.place[own, :2], centred(tracks.last.boxes[own])[:, :2])
    ways = centres - start[:, None]
    distances = np.hypot(ways[..., 0], ways[..., 1])
    near = (distances < _NEAR_FOR_A_TWIN * distances[each, rows, None]) & seen.is_strong
    near[each, rows] = False
    track, rival = np.nonzero(near)
    chosen, looks = rows[track], tracks.last.looks[own[track]]
    along = np.abs((ways[track, rival] * ways[track, chosen]).sum(axis=1))
    in_line = along >= _IN_LINE * distances[track, rival] * distances[track, chosen]
    alike = difference(looks, seen.looks[rival]) < difference(looks, seen.looks[chosen]) + _ALIKE / 2
    as_near = distances[track, rival] < _ABOUT_AS_NEAR * distances[track, chosen]
    return np.isin(
        each, track[np.where(as_near, in_line | alike, in_line & alike) & (seen.labels[rival] == seen.labels[chosen])]
    )


def _vanished(tracks: Tracks, missed: Array, newcomers: int, picture: Looks, seconds: float) -> int:
    """How many missed tracks were seen only once, or were replaced by a new object. The rest left or are hidden."""
    missed = missed[tracks.last.scores[missed] >= _SURE_SCORE]
    if not len(missed):
        return 0
    # If the pixels are unchanged, the detector has only missed the object. A blank picture is no evidence.
    has_gone = difference(picture.of(tracks.last.boxes[missed]), tracks.last.looks[missed]) > _ALIKE
    has_gone |= picture.is_blank and seconds > _LONG_STEP_SECONDS
    once = int(np.count_nonzero(has_gone & (tracks.hits[missed] == 1)))
    return once + min(int(np.count_nonzero(has_gone)) - once, newcomers)
