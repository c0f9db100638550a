"""Fitting a picture to a model's input, and mapping results back."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import cv2
import numpy as np

from edgeinfer.api import Array, Size, Transform

ResizeMode = Literal["letterbox", "letterbox-corner", "stretch", "center-crop"]
FollowingMode = Literal["line", "own-size"]
"""With these, an input whose size is open follows each picture."""

_SIZE_STEP = 32
_WIDEST_LINE = 4096
_MAX_OVERSAMPLING = 4


class Region(NamedTuple):
    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    @property
    def corners(self) -> tuple[int, int, int, int]:
        return self.left, self.top, self.left + self.width, self.top + self.height

    @property
    def to_frame(self) -> Transform:
        """From pixels of the region."""
        return Transform(offset=(self.left, self.top))


@dataclass(frozen=True)
class Placement:
    """The part of a picture that a model sees, and where in the input it goes. The rest is padding."""

    picture: Size
    taken: Region
    placed: Region

    def least_size(self, *, antialias: bool) -> Size:
        """How far the picture may be reduced beforehand, at no cost to what the model sees."""
        margin = _MAX_OVERSAMPLING if antialias else 1
        scale = max(self.placed.width / self.taken.width, self.placed.height / self.taken.height) * margin
        return Size(*(round(side * scale) for side in self.picture))

    def taken_from(self, pixels: Array) -> Array:
        """`pixels` is the whole picture, perhaps reduced."""
        x, y = pixels.shape[1] / self.picture.width, pixels.shape[0] / self.picture.height
        left, top, width, height = self.taken
        return pixels[round(top * y) : round((top + height) * y), round(left * x) : round((left + width) * x)]

    @property
    def to_picture(self) -> Transform:
        """From pixels of the input. Boxes are clipped to the picture."""
        taken, placed = self.taken, self.placed
        x, y = taken.width / placed.width, taken.height / placed.height
        return Transform((x, y), (taken.left - placed.left * x, taken.top - placed.top * y), self.picture)


def place(picture: Size, target: Size, mode: ResizeMode | FollowingMode, crop_fraction: float = 1.0) -> Placement:
    whole, filled = Region(0, 0, *picture), Region(0, 0, *target)
    if mode == "stretch":
        return Placement(picture, whole, filled)
    if mode == "center-crop":
        return Placement(picture, _largest_inside(picture, target, crop_fraction), filled)
    if mode == "line":  # A line that is too long is squeezed, which harms OCR less than small letters do.
        return Placement(picture, whole, filled._replace(width=min(_line_width(picture, target), target.width)))
    placed = _largest_inside(target, picture)
    return Placement(picture, whole, placed if mode == "letterbox" else placed._replace(left=0, top=0))


def following_size(picture: Size, usual: Size, mode: ResizeMode | FollowingMode) -> Size:
    """A line is at least as wide as the usual input. A picture at its own size has at most about as many pixels."""
    if mode == "line":
        width = -(-_line_width(picture, usual) // _SIZE_STEP) * _SIZE_STEP
        return Size(max(usual.width, min(width, _WIDEST_LINE)), usual.height)
    scale = min(1, math.sqrt(math.prod(usual) / math.prod(picture)))
    return Size(*(max(1, round(side * scale / _SIZE_STEP)) * _SIZE_STEP for side in picture))


def _line_width(picture: Size, target: Size) -> int:
    return math.ceil(picture.width * target.height / picture.height)


def _largest_inside(outer: Size, shape: Size, fraction: float = 1.0) -> Region:
    scale = min(outer.width / shape.width, outer.height / shape.height) * fraction
    width, height = (max(1, round(side * scale)) for side in shape)
    return Region((outer.width - width) // 2, (outer.height - height) // 2, width, height)


def resize(pixels: Array, size: Size, *, antialias: bool) -> Array:
    """Bilinear, as detectors are trained. Classifiers are trained on pictures shrunk with `antialias`."""
    height, width = pixels.shape[:2]
    if (width, height) == size:
        return pixels
    factor = min(round(max(width / size.width, height / size.height)), _MAX_OVERSAMPLING)
    if not antialias or factor < 2:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)
    # OpenCV averages quickly only by a whole factor, so go by way of a multiple of the size.
    larger = cv2.resize(pixels, (size.width * factor, size.height * factor), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(larger, size, interpolation=cv2.INTER_AREA)


def shrink_to(pixels: Array, longest_side: int) -> Array:
    height, width = pixels.shape[:2]
    scale = min(1, longest_side / max(width, height))
    return resize(pixels, Size(max(1, round(width * scale)), max(1, round(height * scale))), antialias=True)


def enlarged(pixels: Array, longest_side: int) -> Array:
    """By a whole factor and without smoothing, to at least this size."""
    zoom = -(-longest_side // max(pixels.shape[:2]))
    return pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)


def region_around(box: tuple[float, float, float, float], picture: Size) -> Region:
    """The whole pixels that a box touches: at least one, and all inside the picture."""
    left = min(max(int(box[0]), 0), picture.width - 1)
    top = min(max(int(box[1]), 0), picture.height - 1)
    right = min(max(int(np.ceil(box[2])), left + 1), picture.width)
    bottom = min(max(int(np.ceil(box[3])), top + 1), picture.height)
    return Region(left, top, right - left, bottom - top)
