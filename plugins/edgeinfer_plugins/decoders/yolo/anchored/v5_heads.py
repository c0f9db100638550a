"""YOLOv5 and v7 exported without the grid: for each stride, [1, anchors, rows, columns, 5+C] of logits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, Shape, Size, WarmUp
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import logit, sigmoid
from edgeinfer_plugins.decoders.yolo.anchored.grid import ANCHORS_PER_CELL, AnchorOptions, choose_anchors, corners

_STRIDES = (4, 8, 16, 32, 64)
_USUAL_ANCHORS: dict[tuple[int, ...], list[tuple[float, float]]] = {
    (8, 16, 32): [(10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326)],
    (8, 16, 32, 64): [
        *((19, 27), (44, 40), (38, 94), (96, 68), (86, 152), (180, 137)),
        *((140, 301), (303, 264), (238, 542), (436, 615), (739, 380), (925, 792)),
    ],
}


class _Level(NamedTuple):
    stride: int
    output: int
    shape: Shape
    """The output's shape, with the anchors on an axis of their own."""
    axes: tuple[int, int, int, int]
    """The axes of `shape` that hold the anchors, rows, columns and channels."""

    def cells(self, outputs: Sequence[Array]) -> Array:
        return outputs[self.output].reshape(self.shape).transpose(self.axes)


class YoloV5Heads(Decoder):
    name = "yolov5-heads"
    Options = AnchorOptions
    kind = Detections.kind
    defaults = heads.ULTRALYTICS_FEED
    overlapping = True

    def __init__(self, head: Head, warm_up: WarmUp, options: AnchorOptions) -> None:
        self._levels = _levels(head)
        if not self._levels:
            raise heads.wrong_shape(self.name, "an output [1, anchors, rows, columns, 5+classes] for each stride", head)
        per_cell, _, _, channels = self._levels[0].cells(warm_up.outputs).shape
        self.class_count = channels - 5
        usual = _USUAL_ANCHORS.get(tuple(level.stride for level in self._levels), [])
        self._anchors, self.corrections = choose_anchors(options, usual, "YOLOv5", len(self._levels), per_cell)
        # Exports for some accelerators keep the sigmoid.
        self._gives_logits = not all(map(heads.are_scores, warm_up.outputs))

    @classmethod
    def matches(cls, head: Head) -> bool:
        """Maps of four dimensions may as well be YOLOv3's or v4's, whose boxes are decoded otherwise."""
        return all(len(shape) == 5 for shape in head.shapes) and bool(_levels(head))

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        least = logit(threshold) if self._gives_logits else threshold
        found = []
        for level, anchors in zip(self._levels, self._anchors, strict=True):
            cells = level.cells(outputs)
            # A score is at most its objectness.
            anchor, y, x = np.unravel_index(heads.passing(cells[..., 4], least), cells.shape[:3])
            table = sigmoid(cells[anchor, y, x]) if self._gives_logits else cells[anchor, y, x]
            if self.class_count == 1:  # A single class's score is never trained.
                table[:, 5] = 1
            rows, scores, class_ids = heads.score_rows(table, threshold)
            boxes = corners(table[rows, :4], x[rows], y[rows], anchors[anchor[rows]], level.stride)
            found.append(Detections(boxes, scores, class_ids))
        return Detections.join(found)


def _levels(head: Head) -> list[_Level]:
    """From the finest stride on. Empty unless every output is a grid of its own, with the same channels."""
    found = (_level(output, shape, head.input_size) for output, shape in enumerate(head.shapes))
    levels = sorted(filter(None, found))
    depths = {(level.shape[level.axes[0]], level.shape[level.axes[3]]) for level in levels}
    is_whole = len({level.stride for level in levels}) == len(head.shapes) > 1
    return levels if is_whole and len(depths) == 1 and min(depths)[1] > 5 else []


def _level(output: int, shape: Shape, size: Size) -> _Level | None:
    for stride, grid in zip(_STRIDES, heads.grids(size, _STRIDES), strict=True):
        cells = grid[::-1]
        if len(shape) == 5 and shape[2:4] == cells:
            return _Level(stride, output, shape[1:], (0, 1, 2, 3))
        if len(shape) == 4 and shape[2:] == cells and shape[1] % ANCHORS_PER_CELL == 0:
            return _Level(stride, output, (ANCHORS_PER_CELL, shape[1] // ANCHORS_PER_CELL, *cells), (0, 2, 3, 1))
        if len(shape) == 4 and shape[1:3] == cells and shape[3] % ANCHORS_PER_CELL == 0:
            return _Level(stride, output, (*cells, ANCHORS_PER_CELL, shape[3] // ANCHORS_PER_CELL), (2, 0, 1, 3))
    return None
