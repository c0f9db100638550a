"""Moving points from one picture's pixels to another's."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from edgeinfer.api.tensors import Array, Size


@dataclass(frozen=True)
class Transform:
    """A point goes to `point * scale + offset`, as from a model's input to a crop, or from a crop to its frame."""

    turns: ClassVar[bool] = False
    """Whether the transform may rotate. If so, use `points` and `boxes`, and not `scale` and `offset`."""

    scale: tuple[float, float] = (1, 1)
    offset: tuple[float, float] = (0, 0)
    bounds: Size | None = None
    """The size of the target picture, if boxes are to be clipped to it."""

    def points(self, points: Array) -> Array:
        """float32, of the same shape. The last axis is x and y."""
        return np.asarray(points * self.scale + self.offset, np.float32)

    def boxes(self, boxes: Array) -> Array:
        """float32 [N, 4]."""
        corners = self.points(boxes.reshape(-1, 2))
        if self.bounds:
            corners = np.clip(corners, 0, np.array(self.bounds, np.float32))
        return corners.reshape(-1, 4)

    def inverse(self) -> Transform:
        (scale_x, scale_y), (left, top) = self.scale, self.offset
        return Transform((1 / scale_x, 1 / scale_y), (-left / scale_x, -top / scale_y))


@dataclass(frozen=True, eq=False)
class Warp(Transform):
    """From a crop that was warped upright to its frame. Its `scale` and `offset` are not used."""

    turns: ClassVar[bool] = True

    matrix: Array = field(kw_only=True)
    """[3, 3]: a homography."""

    def points(self, points: Array) -> Array:
        moved = points @ self.matrix[:, :2].T + self.matrix[:, 2]
        return np.asarray(moved[..., :2] / moved[..., 2:], np.float32)

    def boxes(self, boxes: Array) -> Array:
        """The upright bounds of each box, once it is turned."""
        return self.bounds_of(corners_of(boxes))

    def bounds_of(self, corners: Array) -> Array:
        """float32 [N, 4]: the upright bounds of [N, 4, 2] corners, once they are moved."""
        moved = self.points(corners)
        return Transform(bounds=self.bounds).boxes(np.concatenate([moved.min(axis=1), moved.max(axis=1)], axis=1))

    def inverse(self) -> Warp:
        return Warp(matrix=np.linalg.inv(self.matrix))


def corners_of(boxes: Array) -> Array:
    """[N, 4, 2], clockwise from the top left."""
    return boxes.reshape(-1, 4)[:, [[0, 1], [2, 1], [2, 3], [0, 3]]]
