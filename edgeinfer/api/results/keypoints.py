"""The joints of a pose, or other named points of each detection."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgeinfer.api.results.canvas import Canvas, Color
from edgeinfer.api.results.columns import Points
from edgeinfer.api.results.result import Json
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array

_VISIBLE = 0.3
"""A point with a lower score is the model's guess at something hidden, and isn't drawn."""
_PAIRED_PARTS = ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
_DOT = np.array([(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, 2 * np.pi, 9)])


@dataclass(frozen=True, eq=False)
class Keypoints(Points):
    """[N, points, 3], under the name `keypoints`: x and y in pixels, and a score from 0 to 1."""

    COCO_NAMES: ClassVar = ("nose", *(f"{side}_{part}" for part in _PAIRED_PARTS for side in ("left", "right")))
    COCO_SKELETON: ClassVar = (
        *((0, 1), (0, 2), (1, 2), (1, 3), (2, 4), (3, 5), (4, 6)),  # The head and neck.
        *((5, 6), (5, 11), (6, 12), (11, 12)),  # The trunk.
        *((5, 7), (7, 9), (6, 8), (8, 10), (11, 13), (13, 15), (12, 14), (14, 16)),  # The limbs.
    )

    names: tuple[str, ...] = ()
    """One for each point, or none if the model doesn't say."""
    skeleton: tuple[tuple[int, int], ...] = ()
    """The pairs of points that are joined by a line, counted from 0."""

    def move(self, value: Array, transform: Transform) -> Array:
        """Points are clipped to the picture, as their box is."""
        moved = super().move(value, transform)
        if transform.bounds:
            moved[:, :2] = moved[:, :2].clip(0, transform.bounds)
        return moved

    def merge(self, value: Array, other: Array) -> Array | None:
        """Each point is taken from the piece in which it has the higher score."""
        return np.where(value[:, 2:] >= other[:, 2:], value, other) if value.shape == other.shape else None

    def draw_on(self, canvas: Canvas, value: Array, color: Color) -> None:
        places, visible = value[:, :2], set(np.flatnonzero(value[:, 2] >= _VISIBLE).tolist())
        for pair in self.skeleton:
            if visible.issuperset(pair):
                canvas.line(places[list(pair)], color)
        radius = max(float(np.ptp(places, axis=0).max()) / 100, 1.5)
        for point in visible:
            canvas.fill(places[point] + _DOT * radius, (255, 255, 255))

    def difference_from(self, expected: Json, found: Json, size: float) -> float:
        """A point's move is weighted by its score, since a hidden point may be anywhere."""
        one, other = (np.array(next(iter(each.values())), np.float64) for each in (expected, found))
        if one.shape != other.shape:
            return 1
        moves = np.abs(one - other)[:, :2].max(axis=1) / size * np.minimum(one[:, 2], other[:, 2])
        return float(np.maximum(moves, np.abs(one - other)[:, 2]).max(initial=0))
