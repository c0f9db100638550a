"""What a label may have besides its box: an outline, a mask or a pose. Coordinates are in the box's units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edgeinfer.api import Array, Mask, Size

MASK, KEYPOINTS, CORNERS = "mask", "keypoints", "corners"
"""The columns of `Detections` that labels can score."""

_STEPS_IN_A_PIXEL = 5  # COCO rounds a polygon's corners to this grid.


@dataclass(frozen=True, eq=False)
class Polygons:
    parts: Sequence[Array]
    """Each is [3 or more, 2]. They are the pieces of one object, and may overlap."""

    def mask(self, scale: Array, picture: Size) -> Mask:
        """A pixel is inside if its centre is. OpenCV's `fillPoly` would add all that the outline touches."""
        parts = [np.floor(part * scale * _STEPS_IN_A_PIXEL + 0.5) / _STEPS_IN_A_PIXEL for part in self.parts]
        corners = np.clip(np.concatenate(parts), 0, picture)
        origin = np.floor(corners.min(axis=0)).astype(int)
        width, height = (np.ceil(corners.max(axis=0)).astype(int) - origin).tolist()
        pixels = np.zeros((height, width), bool)
        for part in parts:
            pixels |= _filled(part - origin, width, height)
        return Mask.from_pixels(pixels, tuple(origin.tolist()))


@dataclass(frozen=True, eq=False)
class RunLengths:
    """COCO's RLE: runs of background and of mask in turn, down each column from the left."""

    counts: Array
    size: Size

    def mask(self, scale: Array, picture: Size) -> Mask:
        """RLE states its own size, so `scale` isn't needed."""
        columns, rows = (
            ((np.arange(new) + 0.5) * own / new).astype(np.int64) for own, new in zip(self.size, picture, strict=True)
        )
        ends = np.cumsum(self.counts)
        if len(ends) < 2:
            return Mask.from_pixels(np.zeros((0, 0), bool))
        last_end = ends[len(ends) // 2 * 2 - 1]
        left, right = np.searchsorted(columns, [ends[0] // self.size.height, last_end // self.size.height + 1])
        runs = np.searchsorted(ends, columns[left:right, None] * self.size.height + rows, side="right")
        return Mask.from_pixels(runs.T % 2 == 1, (int(left), 0))


@dataclass(frozen=True, eq=False)
class Pose:
    points: Array
    """[points, 3]: x, y, and a flag that is 0 for a point that wasn't labelled."""
    area: float | None = None
    """The area of the object's mask, if the label states it."""
    names: Sequence[str] = ()
    sigmas: Sequence[float] = ()
    """How far annotators differ on each point, where that is stated."""


Shape = Polygons | RunLengths | Pose


def _filled(corners: Array, width: int, height: int) -> Array:
    """Even-odd fill: each edge flips all the pixels below it, in the columns whose centres it crosses."""
    (x, y), (next_x, next_y) = corners.T, np.roll(corners, -1, axis=0).T
    first, stop = np.clip(np.ceil(np.sort([x, next_x], axis=0) - 0.5), 0, width).astype(np.intp)
    counts = stop - first
    edges = np.repeat(np.arange(len(corners)), counts)
    columns = np.arange(len(edges)) + (stop - np.cumsum(counts))[edges]
    crossings = y[edges] + (columns + 0.5 - x[edges]) / (next_x - x)[edges] * (next_y - y)[edges]
    flips = np.zeros((height + 1, width), bool)
    np.logical_xor.at(flips, (np.clip(np.ceil(crossings - 0.5), 0, height).astype(np.intp), columns), True)
    return np.logical_xor.accumulate(flips[:-1], axis=0)
