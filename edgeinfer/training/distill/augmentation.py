"""Augmentations for what a few minutes of footage lack: objects of other colours, and objects that overlap."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Array
from edgeinfer.optimize.footage import evenly

_BACKGROUND_FRAMES, _FOREGROUND_LEVELS = 15, 30
_PART_REPAINTED = 0.7
_LEAST_SIDE = 4


def background_of(pictures: Sequence[Array]) -> Array:
    """A fixed camera's scene without whatever moves in it."""
    return np.asarray(np.median(evenly(pictures, _BACKGROUND_FRAMES), axis=0), np.uint8)


def repaint(crop: Array, background: Array, box: Array, random: np.random.Generator) -> None:
    """Recolours the foreground in a box, in place, since later objects may have colours that the footage lacks."""
    left, top, right, bottom = box.round().astype(int).tolist()
    waist = round(top + (bottom - top) * random.uniform(0.4, 0.7))
    for part in (np.s_[top:waist, left:right], np.s_[waist:bottom, left:right]):
        pixels = crop[part].astype(np.float32)
        change = np.abs(pixels - background[part]).max(axis=2, keepdims=True)
        weights = (change / _FOREGROUND_LEVELS - 0.5).clip(0, 1)
        if weights.any() and random.random() < _PART_REPAINTED:
            mean = (pixels * weights).sum(axis=(0, 1)) / weights.sum()
            colour = random.uniform(20, 235) + random.normal(0, 30, 3)
            crop[part] = (pixels + (colour - mean) * weights).clip(0, 255)


def add_neighbour(crop: Array, truths: Array, other: Array, truth: Array, random: np.random.Generator) -> Array:
    """Blends an object from `other` into `crop`, beside an existing one. Returns `truths`, plus its box if it fits."""
    left, top, right, bottom = truth[:4].round().astype(int).tolist()
    width, height, host = right - left, bottom - top, random.choice(truths)
    x = int(host[0] + random.choice([-1, 1]) * random.uniform(0.5, 1.1) * width)
    y = int(host[3] - random.uniform(0.75, 1) * height)
    if min(width, height) < _LEAST_SIDE or not (0 <= x <= crop.shape[1] - width and 0 <= y <= crop.shape[0] - height):
        return truths
    # It fades out at its sides, where a box holds mostly background.
    weights = np.minimum(1, 1.6 * np.hanning(width + 2)[1:-1, None] ** 0.5)
    place = np.s_[y : y + height, x : x + width]
    crop[place] = crop[place] * (1 - weights) + other[top:bottom, left:right] * weights
    return np.vstack([truths, np.array([x, y, x + width, y + height, *truth[4:]], np.float32)])
