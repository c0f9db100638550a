"""Augmenting the calibration frames, since a minute of one camera shows no night, glare or close objects."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from edgeinfer.api import Array
from edgeinfer.vision.pictures import stock_photo

_CLOSEST_ZOOM = 4
_STOCK_PHOTO_EVERY = 4


def with_variety(frames: Sequence[Array]) -> list[Array]:
    """The frames, and half as many again that are zoomed and lit differently. Some of those show a stock photo."""
    random, photo = np.random.default_rng(0), stock_photo()
    return [
        *frames,
        *(
            _varied(frame if n % _STOCK_PHOTO_EVERY else photo, frame.shape, random)
            for n, frame in enumerate(frames[::2])
        ),
    ]


def _varied(picture: Array, shape: tuple[int, ...], random: np.random.Generator) -> Array:
    scale = min(np.divide(picture.shape[:2], shape[:2])) / _CLOSEST_ZOOM ** random.random()
    height, width = (max(1, int(side * scale)) for side in shape[:2])
    top, left = (int(random.triangular(0, 0.5, 1) * room) for room in np.subtract(picture.shape[:2], (height, width)))
    part = cv2.resize(picture[top : top + height, left : left + width], shape[1::-1]).astype(np.float32)
    grey = part.mean(axis=2, keepdims=True)
    part = grey + (part - grey)[..., random.permutation(3)] * random.uniform(0, 2.5)
    part = (part - part.mean()) * random.uniform(0.6, 2.2) + random.uniform(60, 170)
    return np.asarray(part.clip(0, 255), np.uint8)
