"""The pixels that belong to each detection."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edgeinfer.api.results.canvas import Canvas, Color
from edgeinfer.api.results.columns import Column
from edgeinfer.api.results.result import Json
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array

_OPACITY = 0.4
_COMPARED_SIDE = 256
"""Pixels. Outlines are compared at no more than this size."""


@dataclass(frozen=True, eq=False)
class Mask:
    """One object's mask. It stays as coarse as the model made it until its pixels are asked for."""

    logits: Array
    """float32 [rows, columns]. A pixel is in the mask where their bilinear interpolation is above 0."""
    extent: Array
    """x1, y1, x2, y2: the area that `logits` cover, from the outer edges of their cells."""
    box: Array
    """x1, y1, x2, y2: a pixel whose centre lies outside is never in the mask."""

    @classmethod
    def from_pixels(cls, pixels: Array, origin: tuple[int, int] = (0, 0)) -> Mask:
        """From booleans [height, width], whose top left pixel is at `origin`, as x and y."""
        box = np.array([*origin, origin[0] + pixels.shape[1], origin[1] + pixels.shape[0]], np.float32)
        return cls(np.where(pixels, np.float32(1), np.float32(-1)), box, box)

    def cropped(self) -> tuple[Array, tuple[int, int]]:
        """The exact mask inside its box, as booleans [height, width], and the x and y of its top left pixel."""
        left, top, right, bottom = np.ceil(self.box - 0.5).astype(int).tolist()
        if right <= left or bottom <= top or not self.logits.size:
            return np.zeros((0, 0), bool), (left, top)
        wide = _interpolate(self.logits.T, self.extent[::2], left, right)
        return _interpolate(np.ascontiguousarray(wide.T), self.extent[1::2], top, bottom) > 0, (left, top)

    def full(self, size: tuple[int, int]) -> Array:
        """The exact mask as booleans [height, width], in a frame whose `size` is its width and height."""
        return self._within(0, 0, *size)

    @property
    def polygons(self) -> list[Array]:
        """The outer outlines, largest first. Each is int32 [3 or more, 2]: x and y of the pixels at its corners."""
        return self._outlines_and_area[0]

    @property
    def area(self) -> int:
        """The number of its pixels. Holes, which `polygons` leave out, aren't counted."""
        return self._outlines_and_area[1]

    @cached_property
    def _outlines_and_area(self) -> tuple[list[Array], int]:
        import cv2

        pixels, origin = self.cropped()
        if not (area := int(np.count_nonzero(pixels))):
            return [], 0
        outlines, _ = cv2.findContours(pixels.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=origin)
        # A speck or a hairline has under three corners, which few readers of polygons take.
        largest_first = sorted(outlines, key=cv2.contourArea, reverse=True)
        return [np.resize(each, (max(len(each), 3), 2)) for each in largest_first], area

    def _within(self, left: int, top: int, right: int, bottom: int) -> Array:
        window = np.zeros((bottom - top, right - left), bool)
        pixels, (x, y) = self.cropped()
        pixels = pixels[max(top - y, 0) : max(bottom - y, 0), max(left - x, 0) : max(right - x, 0)]
        window[max(y - top, 0) :, max(x - left, 0) :][: pixels.shape[0], : pixels.shape[1]] = pixels
        return window


@dataclass(frozen=True, eq=False)
class Masks(Column):
    """A `Mask` for each row, under the name `mask`. Build it with `Masks.of`. In JSON it is `polygons` and `area`."""

    def move(self, value: Mask, transform: Transform) -> Mask:
        box = transform.boxes(value.box)[0]
        if not transform.turns:
            return Mask(value.logits, transform.points(value.extent.reshape(2, 2)).ravel(), box)
        left, top, right, bottom = np.ceil(box - 0.5).astype(int).tolist()
        centres = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1) + 0.5
        pixels, origin = value.cropped()
        places = np.floor(transform.inverse().points(centres) - origin).astype(int)
        x, y = np.moveaxis(places.clip(-1, pixels.shape[::-1]) + 1, -1, 0)
        return Mask.from_pixels(np.pad(pixels, 1)[y, x], (left, top))

    def merge(self, value: Mask, other: Mask) -> Mask:
        left, top = np.floor(np.minimum(value.box, other.box)[:2]).astype(int).tolist()
        right, bottom = np.ceil(np.maximum(value.box, other.box)[2:]).astype(int).tolist()
        union = value._within(left, top, right, bottom) | other._within(left, top, right, bottom)
        return Mask.from_pixels(union, (left, top))

    def to_json(self, name: str, value: Mask) -> Json:
        return {"polygons": [each.tolist() for each in value.polygons], "area": value.area}

    def draw_on(self, canvas: Canvas, value: Mask, color: Color) -> None:
        for outline in value.polygons:
            canvas.fill(outline, color, _OPACITY)

    def difference_from(self, expected: Json, found: Json, size: float) -> float:
        """The pixels in only one of the two masks, as a share of a square on the box's longer side."""
        import cv2

        both = [[np.array(outline) for outline in each["polygons"]] for each in (expected, found)]
        if not (outlines := both[0] + both[1]):
            return 0
        corners = np.concatenate(outlines)
        origin, span = corners.min(axis=0), np.ptp(corners, axis=0).max()
        scale = min(1, _COMPARED_SIDE / max(span, 1))
        drawn = np.zeros((2, _COMPARED_SIDE + 1, _COMPARED_SIDE + 1), np.uint8)
        for picture, own in zip(drawn, both, strict=True):
            cv2.fillPoly(picture, [((outline - origin) * scale).round().astype(np.int32) for outline in own], (1,))
        return min(1, np.count_nonzero(drawn[0] != drawn[1]) / float(size * scale) ** 2)


def _interpolate(rows: Array, span: Array, first: int, stop: int) -> Array:
    """`rows` are cells that cover `span`. Gives a row for each pixel from `first` up to `stop`."""
    start, end = span.tolist()
    places = (np.arange(first, stop) + 0.5 - start) * (len(rows) / (end - start)) - 0.5
    places = np.clip(places, 0, len(rows) - 1)
    before = places.astype(np.intp)
    values: Array = np.diff(rows, axis=0, append=rows[-1:])[before]
    values *= (places - before).astype(np.float32)[:, None]
    values += rows[before]
    return values
