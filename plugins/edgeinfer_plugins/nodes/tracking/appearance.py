"""What a box looks like: the mean colours of four bands across it. That tells neighbours apart, and needs no model."""

from __future__ import annotations

import cv2
import numpy as np

from edgeinfer.api import Array, Picture, Size

_LONGER_SIDE = 640  # What most detectors take, so a picture has often been reduced to it already.
_BANDS, _ROWS_A_BAND = 4, 3
# Where a box is sampled, in shares of it. Its sides are mostly background.
_DOWN = 0.05 + 0.9 * (np.arange(_BANDS * _ROWS_A_BAND) + 0.5) / (_BANDS * _ROWS_A_BAND)
_ACROSS = np.linspace(0.25, 0.75, 6)
# The root evens out dark and bright. Hue weighs four times as much as brightness, which changes with pose and shade.
_LEVELS = np.sqrt(np.arange(256, dtype=np.float32) / 255)
_STRESS_HUE = (4 * np.eye(3) - 1).astype(np.float32)
_DARKEST = 0.1

LENGTH = _BANDS * 3


class Looks:
    """Computes the appearance vectors ("looks") of boxes in one picture."""

    def __init__(self, picture: Picture) -> None:
        size = picture.size
        scale = min(1, _LONGER_SIDE / max(size))
        self._rgb = picture.reduced(Size(*(max(1, round(side * scale / 2)) * 2 for side in size)))
        self._scale = self._rgb.shape[1] / size.width, self._rgb.shape[0] / size.height
        sample = self._rgb[:: self._rgb.shape[0] // 16 + 1, :: self._rgb.shape[1] // 16 + 1]
        self.light = max(float(_LEVELS[sample].mean()), _DARKEST)
        """The picture's brightness. Appearance vectors scale with it when the exposure changes."""
        self.is_blank = bool((sample == sample[0, 0]).all())

    def of(self, boxes: Array) -> Array:
        """[N, LENGTH]."""
        if not len(boxes):
            return np.zeros((0, LENGTH), np.float32)
        samples = self._samples(boxes).reshape(len(boxes) * _BANDS, -1, 3)
        bands = cv2.reduce(cv2.LUT(samples, _LEVELS), 1, cv2.REDUCE_AVG).reshape(-1, 3)
        return np.asarray(bands @ _STRESS_HUE).reshape(-1, LENGTH)

    def _samples(self, boxes: Array) -> Array:
        (height, width), (x, y) = self._rgb.shape[:2], self._scale
        columns = ((boxes[:, :1] * (1 - _ACROSS) + boxes[:, 2:3] * _ACROSS) * x).clip(0, width - 1).astype(np.intp)
        rows = ((boxes[:, 1:2] * (1 - _DOWN) + boxes[:, 3:] * _DOWN) * y).clip(0, height - 1).astype(np.intp)
        if self._rgb.flags.c_contiguous:  # Several times as fast.
            return np.asarray(self._rgb.reshape(-1, 3).take(rows[:, :, None] * width + columns[:, None], axis=0))
        return np.asarray(self._rgb[rows[:, :, None], columns[:, None]])


def difference(first: Array, second: Array) -> Array:
    """Two views of one object are mostly within 0.15, and two objects are mostly over 0.2 apart."""
    apart = first - second
    return np.asarray(np.sqrt(np.einsum("...i,...i", apart, apart) / LENGTH))
