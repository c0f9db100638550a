"""The `segmentation` and the `keypoints` of one COCO annotation."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from edgeinfer.api import Array, Size
from edgeinfer.datasets.shapes import KEYPOINTS, MASK, Polygons, Pose, RunLengths, Shape

_FARTHEST = 1e7  # Pixels.
_LONGEST_NUMBER = 60  # Bits.


def shape_of(annotation: Any, category: Any, image: Size | None, column: str) -> Shape | None:
    """None if the annotation has no shape for this column. Raises `ValueError`, saying what was expected."""
    if column == KEYPOINTS:
        return _pose(annotation, category) if annotation.get("keypoints") else None
    stated = annotation.get("segmentation") or []
    if not isinstance(stated, dict):
        return _polygons(stated)
    return _run_lengths(stated, image) if column == MASK else None


def _pose(annotation: Any, category: Any) -> Pose:
    names = tuple(map(str, category.get("keypoints") or ()))
    expected = f"keypoints; expected x, y and a flag for each of its category's {len(names) or 'key'} points"
    values = _numbers(annotation["keypoints"], expected)
    if values.size % 3 or (names and values.size != 3 * len(names)):
        raise ValueError(expected)
    (area,) = _numbers([annotation.get("area") or 0], "area; expected a number of pixels", math.inf)
    return Pose(values.reshape(-1, 3), float(area) if area > 0 else None, names)


def _polygons(stated: Any) -> Polygons | None:
    expected = "segmentation; expected lists of x and y in turn, or RLE"
    if not isinstance(stated, list):
        raise ValueError(expected)
    is_bare = not any(isinstance(each, list) for each in stated)  # Some tools leave out the outer list.
    parts = [_numbers(each, expected) for each in ([stated] if is_bare else stated)]
    if any(part.size % 2 for part in parts):
        raise ValueError(expected)
    with_area = [part.reshape(-1, 2) for part in parts if part.size >= 6]
    return Polygons(with_area) if with_area else None


def _run_lengths(stated: dict[str, Any], image: Size | None) -> RunLengths:
    expected = "RLE; expected a `size` of height and width, and `counts` that add up to its pixels"
    sides, counts = _numbers(stated.get("size"), expected).astype(np.int64), stated.get("counts")
    counts = _numbers(_decompressed(counts) if isinstance(counts, str) else counts, expected, _FARTHEST**2)
    if sides.shape != (2,) or counts.ndim != 1 or sides.min() < 1 or (counts < 0).any() or counts.sum() != sides.prod():
        raise ValueError(expected)
    size = Size(*sides[::-1].tolist())
    if image and size != image:
        raise ValueError(f"RLE; its size is {size}, and its picture's {image}. RLE gives the height first")
    return RunLengths(counts.astype(np.int64), size)


def _decompressed(text: str) -> list[int] | None:
    """Each character, less 48, holds five bits of a signed number, the lowest first, and a bit for "more follows".

    From the fourth on, a number is the difference from the count before last.
    """
    counts: list[int] = []
    number = bits = 0
    for code in (ord(each) - 48 for each in text):
        if not 0 <= code < 64 or bits >= _LONGEST_NUMBER:
            return None
        number, bits = number | (code & 31) << bits, bits + 5
        if not code & 32:
            signed = number - (1 << bits) if code & 16 else number
            counts.append(signed + (counts[-2] if len(counts) > 2 else 0))
            number = bits = 0
    return counts


def _numbers(stated: Any, expected: str, largest: float = _FARTHEST) -> Array:
    try:
        values = np.array(stated, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise ValueError(expected) from None
    if not (values.ndim and (np.abs(values) < largest).all()):
        raise ValueError(expected)
    return values
