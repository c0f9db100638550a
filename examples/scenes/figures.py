"""People, cars and a horse, drawn just well enough for a COCO detector to know them."""

from __future__ import annotations

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

Color = tuple[int, int, int]
Point = tuple[float, float]

SHIRTS = ((190, 50, 45), (40, 95, 170), (225, 175, 50), (50, 130, 90), (235, 235, 230), (120, 70, 150))
_TROUSERS = ((40, 55, 90), (45, 45, 50), (110, 95, 70))
_SKINS = ((228, 178, 145), (165, 110, 78), (205, 150, 115), (120, 80, 58))
_DARK = (28, 26, 28)


class Pen:
    """Draws in a figure's own units: x to the right of where it stands, and y upwards."""

    def __init__(self, picture: Image.Image, foot: Point, unit: float, facing: int = 1) -> None:
        self._draw, self._foot, self._unit, self._facing = ImageDraw.Draw(picture, "RGBA"), foot, unit, facing

    def at(self, x: float, y: float) -> Point:
        return self._foot[0] + x * self._unit * self._facing, self._foot[1] - y * self._unit

    def oval(self, x: float, y: float, across: float, up: float, color: tuple[int, ...]) -> None:
        (x, y), across, up = self.at(x, y), across * self._unit, up * self._unit
        self._draw.ellipse((x - across, y - up, x + across, y + up), color)

    def shape(self, points: Sequence[Point], color: tuple[int, ...]) -> None:
        self._draw.polygon([self.at(*each) for each in points], color)

    def mirrored(self, right_half: Sequence[Point], color: Color) -> None:
        self.shape([*right_half, *((-x, y) for x, y in reversed(right_half))], color)

    def limb(self, joints: Sequence[Point], radii: Sequence[float], color: Color) -> None:
        for (x, y), radius in zip(joints, radii, strict=True):
            self.oval(x, y, radius, radius, color)
        for (x1, y1), (x2, y2), r1, r2 in zip(joints, joints[1:], radii, radii[1:], strict=False):
            length = math.hypot(x2 - x1, y2 - y1)
            dx, dy = (y1 - y2) / length, (x2 - x1) / length
            sides = [(x1, y1, r1), (x2, y2, r2), (x2, y2, -r2), (x1, y1, -r1)]
            self.shape([(x + dx * r, y + dy * r) for x, y, r in sides], color)

    def text(self, x: float, y: float, height: float, text: str) -> None:
        font = ImageFont.load_default(size := max(height * self._unit, 1))
        self._draw.text(self.at(x, y), text, _DARK, font, "mm", stroke_width=round(size / 40))


def shaded(color: Color, share: float) -> Color:
    red, green, blue = (min(round(each * share), 255) for each in color)
    return red, green, blue


def person(pen: Pen, number: int, stride: float) -> None:
    """In metres. `stride` swings the limbs, from -1 to 1."""
    shirt, trousers, skin = (each[number % len(each)] for each in (SHIRTS, _TROUSERS, _SKINS))
    pen.oval(0, 0.02, 0.34, 0.05, (0, 0, 0, 60))
    for side, light in ((-1, 0.78), (1, 1)):
        swing = side * stride
        knee, ankle = (0.07 * side + 0.16 * swing + 0.03, 0.5), (0.08 * side + 0.26 * swing, 0.08)
        pen.limb([(0.07 * side, 0.92), knee, ankle], [0.1, 0.07, 0.05], shaded(trousers, light))
        pen.oval(ankle[0] + 0.04, 0.04, 0.11, 0.045, _DARK)
    pen.limb([(0, 1.44), (0.01, 1.56)], [0.05, 0.045], shaded(skin, 0.85))
    pen.mirrored([(0.06, 1.48), (0.2, 1.43), (0.16, 1.1), (0.18, 0.88)], shirt)
    pen.shape([(-0.06, 1.48), (-0.2, 1.43), (-0.16, 1.1), (-0.18, 0.88), (-0.09, 0.88)], (0, 0, 0, 40))
    for side, light in ((-1, 0.72), (1, 0.88)):
        swing = -side * stride
        elbow, wrist = (0.23 * side + 0.06 * swing, 1.13), (0.22 * side + 0.15 * swing + 0.03, 0.89)
        pen.limb([(0.18 * side, 1.39), elbow, wrist], [0.06, 0.05, 0.038], shaded(shirt, light))
        pen.oval(wrist[0], 0.82, 0.036, 0.055, skin)
    pen.oval(0, 1.66, 0.1, 0.105, (55, 38, 28))
    pen.oval(0.022, 1.615, 0.078, 0.095, skin)


def car(pen: Pen, color: Color, plate: str) -> None:
    """From the front, in metres."""
    pen.oval(0, 0.05, 1.0, 0.13, (0, 0, 0, 130))
    for side in (-1, 1):
        pen.limb([(0.73 * side, 0.12), (0.73 * side, 0.4)], [0.13, 0.13], _DARK)
        pen.oval(0.92 * side, 1.02, 0.1, 0.055, shaded(color, 0.7))
    pen.mirrored([(0.4, 1.5), (0.6, 1.43), (0.8, 0.98), (0.9, 0.78), (0.9, 0.3), (0.8, 0.18)], shaded(color, 0.75))
    pen.mirrored([(0.4, 1.5), (0.58, 1.43), (0.55, 1.38)], shaded(color, 1.15))
    pen.mirrored([(0.54, 1.39), (0.72, 1.0)], (42, 56, 70))
    pen.shape([(-0.5, 1.39), (-0.1, 1.39), (-0.4, 1.0), (-0.68, 1.0)], (255, 255, 255, 35))
    pen.mirrored([(0.76, 0.98), (0.86, 0.78), (0.5, 0.7)], color)
    pen.mirrored([(0.42, 0.69), (0.36, 0.52)], _DARK)
    pen.mirrored([(0.62, 0.33), (0.7, 0.22)], _DARK)
    for side in (-1, 1):
        pen.shape([(x * side, y) for x, y in ((0.48, 0.68), (0.85, 0.75), (0.84, 0.6), (0.46, 0.57))], (235, 238, 240))
        pen.oval(0.68 * side, 0.655, 0.055, 0.05, (150, 160, 175))
    pen.mirrored([(0.29, 0.49), (0.29, 0.34)], _DARK)
    pen.mirrored([(0.28, 0.48), (0.28, 0.35)], (245, 245, 240))
    pen.shape([(-0.28, 0.48), (-0.235, 0.48), (-0.235, 0.35), (-0.28, 0.35)], (20, 60, 170))
    pen.text(0.022, 0.415, 0.105, plate)


def horse(pen: Pen, coat: Color) -> None:
    """From the side, in metres."""
    pen.oval(0, 0.03, 1.0, 0.08, (0, 0, 0, 60))
    pen.limb([(-0.75, 1.35), (-0.98, 1.15), (-1.02, 0.55)], [0.05, 0.09, 0.04], _DARK)
    for step, light in ((0.16, 0.65), (-0.04, 0.9)):
        hind = [(-0.55, 1.12), (-0.52 + step, 0.8), (-0.7 + step, 0.52), (-0.66 + step, 0.07)]
        pen.limb(hind, [0.24, 0.12, 0.06, 0.045], shaded(coat, light))
        fore = [(0.45, 1.05), (0.47 + step, 0.48), (0.44 + step, 0.07)]
        pen.limb(fore, [0.15, 0.055, 0.045], shaded(coat, light))
        for x, _ in (hind[-1], fore[-1]):
            pen.oval(x + 0.02, 0.04, 0.07, 0.05, _DARK)
    pen.limb([(-0.52, 1.2), (0, 1.1), (0.42, 1.15)], [0.3, 0.31, 0.3], coat)
    pen.limb([(0.35, 1.46), (0.68, 1.76), (0.92, 1.9)], [0.05, 0.08, 0.05], _DARK)
    pen.limb([(0.5, 1.28), (0.92, 1.77), (1.04, 1.68), (1.26, 1.42)], [0.25, 0.12, 0.13, 0.07], coat)
    pen.shape([(0.92, 1.86), (0.97, 2.03), (1.02, 1.84)], shaded(coat, 0.7))
    pen.oval(1.08, 1.72, 0.02, 0.02, _DARK)
    pen.oval(1.27, 1.41, 0.06, 0.06, shaded(coat, 0.45))
