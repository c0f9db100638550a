"""A conveyor belt of garments, drawn for any frame from its seed alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from edgeinfer.api import Array, Size
from edgeinfer.vision import read_picture

KINDS = ("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")
SIZE = Size(640, 360)
GARMENT_SIDE = 28
SHEET = Path(__file__).with_name("garments.png")
"""Fashion-MNIST's test pictures, with a row for each kind."""

_LANES = 3
_PIXELS_A_FRAME = 8
_FRAMES_APART, _JITTER_FRAMES = 18, 3
_FIRST_CROSSINGS = (6, 11, 8)
"""By lane. No garment starts on the middle line, where its count would be ambiguous."""
_SPRITE_SIDE = 112
_SLAT_PIXELS = 64
_TINTS = ((255, 255, 255), (255, 170, 150), (150, 205, 255), (170, 240, 170), (255, 225, 130), (235, 175, 255))


class Garment(NamedTuple):
    kind: int
    colours: Array
    """Already multiplied by its opacity, and cut to its box."""
    clearness: Array
    crosses_at: int
    """The first frame in which its centre is past the middle."""
    centre_y: int

    def box(self, frame: int) -> tuple[int, int, int, int]:
        height, width = self.colours.shape[:2]
        left = round((SIZE.width - width) / 2 + (frame - self.crosses_at + 0.5) * _PIXELS_A_FRAME)
        return left, self.centre_y - height // 2, left + width, self.centre_y - height // 2 + height


def packed_garments() -> tuple[Array, Array]:
    rows = read_picture(SHEET)[..., 0].reshape(len(KINDS), GARMENT_SIDE, -1, GARMENT_SIDE).transpose(0, 2, 1, 3)
    return rows.reshape(-1, GARMENT_SIDE, GARMENT_SIDE), np.arange(len(KINDS)).repeat(rows.shape[1])


class BeltScene:
    def __init__(self, pictures: Array, kinds: Sequence[int] | Array, seed: int) -> None:
        """`pictures` are grey on black. None comes again before all have passed."""
        self._pictures, self._kinds, self._seed = pictures, kinds, seed
        self._order = np.random.default_rng(seed).permutation(len(pictures))
        self._belt = _empty_belt(np.random.default_rng(seed))
        self.garment = lru_cache(maxsize=64)(self._garment)

    def in_view(self, frame: int) -> Iterator[Garment]:
        reach = (SIZE.width + _SPRITE_SIDE) // 2 // _PIXELS_A_FRAME
        for number in self._numbers(frame - reach, frame + reach):
            left, _, right, _ = (garment := self.garment(number)).box(frame)
            if right > 0 and left < SIZE.width:
                yield garment

    def draw(self, frame: int) -> Array:
        start = -frame * _PIXELS_A_FRAME % _SLAT_PIXELS
        rgb = self._belt[:, start : start + SIZE.width].copy()
        for garment in self.in_view(frame):
            left, top, right, bottom = garment.box(frame)
            seen = np.s_[:, max(0, -left) : SIZE.width - left]
            under = rgb[top:bottom, max(0, left) : right]
            under[:] = cv2.add(cv2.multiply(under, garment.clearness[seen], scale=1 / 255), garment.colours[seen])
        return rgb

    def crossed(self, frames: int) -> Counter[str]:
        """The truth: what has passed the middle within this many frames."""
        passed = (number for number in self._numbers(0, frames) if 0 < self._crossing(number) < frames)
        return Counter(KINDS[self._kinds[self._order[number % len(self._order)]]] for number in passed)

    def _numbers(self, first_frame: int, last_frame: int) -> range:
        return range((first_frame // _FRAMES_APART - 1) * _LANES, (last_frame // _FRAMES_APART + 1) * _LANES)

    def _crossing(self, number: int) -> int:
        row, lane = divmod(number, _LANES)
        return _FIRST_CROSSINGS[lane] + row * _FRAMES_APART + int(self._random(number).integers(_JITTER_FRAMES + 1))

    def _random(self, number: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, number % (1 << 32)])

    def _garment(self, number: int) -> Garment:
        index, random = self._order[number % len(self._order)], self._random(~number)
        middle = (GARMENT_SIDE - 1) / 2
        turn = cv2.getRotationMatrix2D((middle, middle), random.uniform(-10, 10), random.uniform(2.7, 3.2))
        turn[:, 2] = turn[:, 2] + (_SPRITE_SIDE / 2 - middle)
        grey = cv2.warpAffine(
            np.ascontiguousarray(self._pictures[index]), turn, (_SPRITE_SIDE,) * 2, flags=cv2.INTER_CUBIC
        )
        left, top, width, height = cv2.boundingRect((grey > 24).astype(np.uint8))
        shade = grey[top : top + height, left : left + width, None] / np.float32(255)
        opacity = (shade * 5).clip(0, 1)
        colours = opacity * (0.25 + 0.75 * shade) * _TINTS[random.integers(len(_TINTS))]
        centre_y = round((number % _LANES + 0.5) * SIZE.height / _LANES + random.uniform(-3, 3))
        clearness = np.rint(255 * (1 - opacity)).astype(np.uint8).repeat(3, axis=2)
        return Garment(
            int(self._kinds[index]), np.rint(colours).astype(np.uint8), clearness, self._crossing(number), centre_y
        )


def _empty_belt(random: np.random.Generator) -> Array:
    slat = np.full((SIZE.height, _SLAT_PIXELS, 3), (34, 37, 43)) + random.integers(
        -3, 4, (SIZE.height, _SLAT_PIXELS, 1)
    )
    slat[:, :2] -= 12
    for edge in range(0, SIZE.height + 1, SIZE.height // _LANES):
        slat[max(0, edge - 2) : edge + 2] = 62, 66, 74
    return np.tile(slat.astype(np.uint8), (1, SIZE.width // _SLAT_PIXELS + 1, 1))
