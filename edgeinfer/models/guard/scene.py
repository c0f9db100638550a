"""A thumbnail of a frame, which shows changes that the student's boxes don't explain."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from edgeinfer.api import Array, Picture, Size

_GRID, _SAMPLES = Size(64, 48), Size(128, 96)
_NOTABLE_LEVELS = 20
_MARGIN = 0.25  # Of a box's sides, for its shadow and for what it carries.
_OTHER_LIGHT = 1.6
_SAME_SCENE = 0.7  # A correlation.


class Scene(NamedTuple):
    cells: Array
    boxes: Array
    """In cells."""

    @staticmethod
    def of(picture: Picture, boxes: Array) -> Scene:
        cells = cv2.resize(cv2.resize(picture.brightness(_SAMPLES), _SAMPLES), _GRID, interpolation=cv2.INTER_AREA)
        (width, height), (columns, rows) = picture.size, _GRID
        return Scene(cells, boxes * (columns / width, rows / height, columns / width, rows / height))

    def unexplained_change(self, before: Scene) -> float:
        """The share of the frame that has changed, outside the boxes of both."""
        changed = cv2.absdiff(self.cells, before.cells) > _NOTABLE_LEVELS
        boxes = np.concatenate([self.boxes, before.boxes])
        margins = (boxes[:, 2:] - boxes[:, :2]) * _MARGIN + 1
        for left, top, right, bottom in (
            np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + margins + 1]).clip(0).astype(int).tolist()
        ):
            changed[top:bottom, left:right] = False
        return np.count_nonzero(changed) / changed.size

    def difference_from(self, learnt: Scene) -> str | None:
        """A description of how this scene clearly differs from the learnt one, or None."""
        light = (float(self.cells.mean()) + 1) / (float(learnt.cells.mean()) + 1)
        if not 1 / _OTHER_LIGHT < light < _OTHER_LIGHT:
            return f"the scene is much {'darker' if light < 1 else 'brighter'} than the one that the student learnt"
        if not cv2.matchTemplate(self.cells, learnt.cells, cv2.TM_CCOEFF_NORMED).item() >= _SAME_SCENE:
            return "the camera has moved, or shows another scene than the one that the student learnt"
        return None
