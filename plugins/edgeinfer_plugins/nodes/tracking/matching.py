"""Which box continues which track.

A pair costs its negative log likelihood, by place, size and look. So a track that has long been hidden reaches
further than one that was just seen, and loses to it where both fit. Boxes are matched in turns, the confident ones
first and then the weak (Zhang and others, "ByteTrack", 2022).
"""

from __future__ import annotations

import numpy as np

from edgeinfer.api import Array
from edgeinfer.vision import areas
from edgeinfer_plugins.nodes.tracking.appearance import Looks, difference
from edgeinfer_plugins.nodes.tracking.kalman import centred
from edgeinfer_plugins.nodes.tracking.tables import UNCONFIRMED, Sightings, Tracks, taken

_MOST_COST = 12
_MOST_DEVIATIONS = 4
_LOOK_DEVIATION, _LOOK_WEIGHT = 0.07, 1.5
_UNCHANGED_LOOK = 0.02
_COST_OF_HIDING = 1
_CLOSE_IOU = 0.5
_LEAST_IOU_ACROSS_CLASSES = 0.6


def match(seen: Sightings, tracks: Tracks, picture: Looks) -> Array:
    """For each box, its track's row or -1."""
    track_of, free = np.full(len(seen.boxes), -1), np.ones(len(tracks.ids), bool)
    if not (len(track_of) and len(free)):
        return track_of
    rows, columns, costs = _candidates(seen, tracks)
    boxes, misses = seen.boxes[rows], tracks.misses[columns]
    fit = paired_overlaps(boxes, tracks.motions.boxes()[columns])
    # A box where a track was just expected continues it, however unlikely its look, if nothing else does.
    is_close = (fit >= _CLOSE_IOU) & (misses == 0)
    # So does a box where the track was last seen: the object has stopped, or the frame came late.
    fit_to_last = paired_overlaps(boxes, tracks.last.boxes[columns])
    stayed = (fit_to_last >= _CLOSE_IOU) & (misses <= 1)
    costs = np.where(is_close | stayed, np.minimum(costs, _MOST_COST - 1 + costs / 1000), costs)

    same_class = (seen.labels[rows] == tracks.labels[columns]) | (fit >= _LEAST_IOU_ACROSS_CLASSES)
    allowed = same_class & (costs < _MOST_COST)
    # An object that the detector has overlooked is still in the picture, and hasn't leapt to another's box.
    has_box = np.bincount(columns[is_close | stayed], minlength=len(free)) > 0
    if not picture.is_blank and len(leaps := np.flatnonzero(allowed & (fit + fit_to_last == 0) & ~has_box[columns])):
        last = taken(tracks.last, columns[leaps])
        left_behind = difference(last.looks, picture.of(last.boxes))
        allowed[leaps] = np.maximum(difference(last.looks, seen.looks[rows[leaps]]), _UNCHANGED_LOOK) <= left_behind

    is_strong, confirmed = seen.is_strong[rows], tracks.ids[columns] != UNCONFIRMED
    for turn in (is_strong & confirmed, is_strong & ~confirmed, ~is_strong & confirmed & is_close):
        if (open_ := allowed & turn & free[columns] & (track_of[rows] < 0)).any():
            won, winners = _cheapest(rows[open_], columns[open_], costs[open_])
            track_of[won], free[winners] = winners, False
    return track_of


def paired_overlaps(first: Array, second: Array) -> Array:
    """Intersection over union, row by row."""
    sides = np.maximum(np.minimum(first[:, 2:], second[:, 2:]) - np.maximum(first[:, :2], second[:, :2]), 0)
    shared = sides[:, 0] * sides[:, 1]
    return np.asarray(shared / np.maximum(areas(first) + areas(second) - shared, 1e-9))


def _candidates(seen: Sightings, tracks: Tracks) -> tuple[Array, Array, Array]:
    """The rows, columns and costs of the few pairs that are within reach of each other."""
    found, expected = centred(seen.boxes), tracks.motions.place
    variance, noise = tracks.motions.spread()
    reach = _MOST_DEVIATIONS * np.sqrt(variance[:, :2]) + np.abs(expected[:, 2:]) / 2
    last = tracks.last.boxes
    low, high = np.minimum(expected[:, :2] - reach, last[:, :2]), np.maximum(expected[:, :2] + reach, last[:, 2:])
    xs, ys = found[:, :1], found[:, 1:2]
    rows, columns = np.nonzero((xs > low[:, 0]) & (xs < high[:, 0]) & (ys > low[:, 1]) & (ys < high[:, 1]))

    own_costs = np.log(variance[:, :2] / noise[:, :2]).sum(axis=1) / 2 + _COST_OF_HIDING * (tracks.misses > 0)
    misplaced = _surprise((found[rows] - expected[columns]) ** 2 / variance[columns]).sum(axis=1)
    # An object's appearance changes as it enters the frame. No such allowance is made for a track that has left.
    is_part = (tracks.last.is_cut.any(axis=1) & (tracks.misses == 0))[columns]
    apart = difference(seen.looks[rows], tracks.looks[columns]) / (_LOOK_DEVIATION * (1 + is_part))
    return rows, columns, own_costs[columns] + misplaced + _LOOK_WEIGHT * _surprise(apart**2)


def _surprise(squared_deviations: Array) -> Array:
    """By Student's t with four degrees of freedom, since a detector's boxes are now and then far off."""
    return np.asarray(2.5 * np.log1p(squared_deviations / 4))


def _cheapest(rows: Array, columns: Array, costs: Array) -> tuple[Array, Array]:
    """Of these pairs, the best set with no row or column twice. Only those that compete need solving."""
    alone = (np.bincount(rows)[rows] == 1) & (np.bincount(columns)[columns] == 1)
    if alone.all():
        return rows, columns
    import lap

    own_rows, own_columns = (sorted(set(each[~alone].tolist())) for each in (rows, columns))
    table = np.full((len(own_rows), len(own_columns)), 2.0 * _MOST_COST)
    table[np.searchsorted(own_rows, rows[~alone]), np.searchsorted(own_columns, columns[~alone])] = costs[~alone]
    chosen = lap.lapjv(table, extend_cost=True, cost_limit=_MOST_COST)[1]
    won = np.flatnonzero(chosen >= 0)
    return np.append(rows[alone], np.take(own_rows, won)), np.append(columns[alone], np.take(own_columns, chosen[won]))
