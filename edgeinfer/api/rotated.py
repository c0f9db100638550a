"""Arithmetic of rotated boxes. Each is [4, 2]: the corners of a rectangle or a parallelogram, going round it."""

from __future__ import annotations

import numpy as np

from edgeinfer.api import boxes
from edgeinfer.api.tensors import Array

_NEXT = [1, 2, 3, 0]


def areas(corners: Array) -> Array:
    return np.asarray(np.abs(np.linalg.det(_sides(corners))))


def within(corners: Array, points: Array) -> Array:
    """Points [..., 2] as fractions of this box's two sides, from its first corner. It must have an area."""
    return np.asarray((points - corners[0]) @ np.linalg.inv(_sides(corners)))


def intersections(one: Array, others: Array) -> Array:
    """[len(others)]: the area that each of `others` shares with `one`. Exact for touching or equal boxes too."""
    if not (area := areas(one)) > 0:
        return np.zeros(len(others))
    # In coordinates where `one` is the unit square, an outline clipped to that square encloses the shared area.
    starts = within(one, others)[:, :, None]
    steps = starts[:, _NEXT] - starts
    crossings = np.concatenate([-starts, 1 - starts], axis=2) / np.where(steps == 0, 1, steps)
    bends = np.sort(crossings.reshape(-1, 4, 4, 1).clip(0, 1), axis=2)
    outlines = np.concatenate([starts, starts + bends * steps], axis=2).clip(0, 1).reshape(-1, 20, 2)
    following = np.roll(outlines, -1, axis=1)
    doubled = (outlines[..., 0] * following[..., 1] - outlines[..., 1] * following[..., 0]).sum(axis=1)
    return np.asarray(np.abs(doubled) / 2 * area)


def overlaps(some: Array, others: Array) -> Array:
    """[len(some), len(others)]: the IoU of each pair."""
    shared = np.array([intersections(each, others) for each in some]).reshape(len(some), len(others))
    return np.asarray(shared / np.maximum(areas(some)[:, None] + areas(others) - shared, 1e-9))


def suppress(corners: Array, scores: Array, iou: float, groups: Array | None = None) -> Array:
    """Non-maximum suppression. OpenCV's version treats any box inside another as a duplicate, however small."""
    sizes, bounds = areas(corners), np.hstack([corners.min(axis=1), corners.max(axis=1)])
    waiting, kept = np.argsort(-scores, kind="stable"), []
    while len(waiting):
        best, waiting = waiting[0], waiting[1:]
        kept.append(best)
        too_much = iou / (1 + iou) * (sizes[best] + sizes[waiting])
        is_same = boxes.intersections(bounds[[best]], bounds[waiting])[0] > too_much  # A quick upper bound.
        if groups is not None:
            is_same &= groups[waiting] == groups[best]
        if is_same.any():
            is_same[is_same] = intersections(corners[best], corners[waiting[is_same]]) > too_much[is_same]
            waiting = waiting[~is_same]
    return np.array(kept, np.intp)


def around(one: Array, other: Array) -> Array:
    """The smallest box that holds both, and is turned as the first is."""
    places = within(one, np.concatenate([one, other]))
    (left, top), (right, bottom) = places.min(axis=0), places.max(axis=0)
    return np.asarray(one[0] + [(left, top), (right, top), (right, bottom), (left, bottom)] @ _sides(one), np.float32)


def _sides(corners: Array) -> Array:
    return np.asarray(corners[..., [1, 3], :] - corners[..., :1, :], np.float64)
