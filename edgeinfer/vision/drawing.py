"""Drawing results on pictures."""

from __future__ import annotations

import colorsys
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edgeinfer.api import Array, Classes, Detections, Result

Rgb = tuple[int, int, int]

_GOLDEN_RATIO = 0.618034


class Canvas:
    """A copy of a picture to draw on. Lines and text scale with its size."""

    def __init__(self, rgb: Array) -> None:
        self.image = Image.fromarray(rgb).copy()
        self._draw = ImageDraw.Draw(self.image)
        longest = max(self.image.size)
        self._stroke = max(2, round(longest / 480))
        self._font = _font(max(12, round(longest / 72)))
        self._next_caption = 0.0

    def box(self, box: Iterable[float], text: str, color: Rgb, *, below: bool = False) -> None:
        left, top, right, bottom = box
        self._draw.rectangle((left, top, right, bottom), outline=color, width=self._stroke)
        self._tag(text, left, bottom if below else top, color, above=not below)

    def caption(self, text: str, color: Rgb) -> None:
        """Each goes under the last, in the top left corner."""
        self._next_caption = self._tag(text, 0, self._next_caption, color, above=False)

    def result(self, result: Result) -> None:
        if isinstance(result, Classes):
            for row in result:
                self.caption(f"{row.score:.2f} {row.label}", class_color(row.class_id))
        elif isinstance(result, Detections):
            for found in reversed(list(result)):  # The best is drawn last, so that it stays on top.
                text = f"{found.label} {found.score:.2f}"
                for attached in found.results.values():
                    if isinstance(attached, Classes):
                        text += "".join(f" / {label}" for label in attached.labels[:1])
                    else:
                        self.result(attached)
                self.box(found.box, text, class_color(found.class_id))

    def pixels(self) -> Array:
        return np.asarray(self.image)

    def _tag(self, text: str, left: float, top: float, color: Rgb, *, above: bool) -> float:
        text = " ".join(text.split())
        margin = self._stroke
        width = self._font.getlength(text) + 2 * margin
        height = self._font.getbbox("Ag")[3] + margin
        left = max(0, min(left, self.image.width - width))
        top = min(top - height if above and top >= height else top, self.image.height - height)
        self._draw.rectangle((left, top, left + width, top + height), fill=color)
        self._draw.text((left + margin, top), text, fill=(0, 0, 0), font=self._font)
        return top + height


def class_color(class_id: int) -> Rgb:
    """Light enough for black text, and far in hue from those of the neighbouring classes."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + class_id * _GOLDEN_RATIO) % 1, 0.6, 255)
    return round(red), round(green), round(blue)


@lru_cache(maxsize=8)
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    try:
        return ImageFont.truetype("DejaVuSans.ttf", size)  # Pillow's own font has few accented letters.
    except OSError:
        return ImageFont.load_default(size)
