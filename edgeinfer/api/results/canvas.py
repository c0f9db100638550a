"""What a result draws itself on."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable
from typing import Protocol

from numpy.typing import ArrayLike

Color = tuple[int, int, int]

_GOLDEN_RATIO = 0.618034


class Canvas(Protocol):
    """All places are in pixels of the frame, at whatever size it is drawn. Lines and text scale by themselves."""

    def box(self, box: Iterable[float], text: str, color: Color) -> None: ...

    def caption(self, text: str, color: Color) -> None:
        """Add a line of text in the top left corner, below any earlier caption."""

    def line(self, points: ArrayLike, color: Color, opacity: float = 1) -> None:
        """Draw a line through [N, 2] points."""

    def fill(self, points: ArrayLike, color: Color, opacity: float = 1) -> None:
        """Fill the polygon with these [N, 2] corners."""

    def within(self, box: Iterable[float]) -> Canvas:
        """The same picture, with its captions in the corner of this box."""


def class_color(class_id: int) -> Color:
    """Light enough for black text, and far in hue from those of the neighbouring classes."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + class_id * _GOLDEN_RATIO) % 1, 0.6, 255)
    return round(red), round(green), round(blue)
