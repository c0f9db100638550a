"""Making parts of a picture unrecognisable."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from edgeinfer.api import Array, Size

_CELLS = 2
"""Blur cells across an area's longer side. With more, a detector still finds people by their shape."""
_CELLS_OF_A_FRAME = 4


def blurred(rgb: Array, areas: Sequence[Array], frame: Size) -> Array:
    """A copy. `areas` are polygons in pixels of the frame, of which `rgb` may be a reduction."""
    copy, size = rgb.copy(), np.array(rgb.shape[1::-1])
    for area in areas:
        points = np.rint(area * size / frame).astype(np.int32)
        (left, top), (right, bottom) = np.clip([points.min(axis=0), points.max(axis=0) + 1], 0, size).tolist()
        if right > left and bottom > top:
            part, inside = copy[top:bottom, left:right], np.zeros((bottom - top, right - left), np.uint8)
            cv2.fillPoly(inside, [points], (1,), offset=(-left, -top))
            cv2.copyTo(_smeared(part, _CELLS), inside, part)
    return copy


def wholly_blurred(rgb: Array) -> Array:
    return _smeared(rgb, _CELLS_OF_A_FRAME)


def _smeared(rgb: Array, cells: int) -> Array:
    height, width = rgb.shape[:2]
    grid = [max(1, round(cells * side / max(width, height))) for side in (width, height)]
    sample = cv2.resize(rgb, (grid[0] * 16, grid[1] * 16))
    return cv2.resize(cv2.resize(sample, grid, interpolation=cv2.INTER_AREA), (width, height))
