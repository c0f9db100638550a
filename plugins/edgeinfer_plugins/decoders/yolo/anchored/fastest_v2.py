"""Yolo-FastestV2. At strides 16 and 32, a cell has 3 boxes, their 3 objectness scores and one set of classes."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, ModelError, Shape, Size, WarmUp, how_to_set
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import are_shares, sigmoid, softmax
from edgeinfer_plugins.decoders.yolo.anchored.grid import ANCHORS_PER_CELL, AnchorOptions, choose_anchors, corners

_STRIDES = (16, 32)
_USUAL_ANCHORS = [(12.64, 19.39), (37.88, 51.48), (55.71, 138.31), (126.91, 78.23), (131.57, 214.55), (279.92, 258.87)]
_BOX_CHANNELS = 4 * ANCHORS_PER_CELL
_BEFORE_CLASSES = 5 * ANCHORS_PER_CELL

Table = Callable[[Sequence[Array]], Array]
"""Takes [cells, channels] out of a model's outputs."""


class FastestV2(Decoder):
    name = "fastestv2"
    Options = AnchorOptions
    kind = Detections.kind
    defaults = MappingProxyType(
        {"input_size": Size(352, 352), "resize": "stretch", "color": "bgr", "normalize": "unit"}
    )
    overlapping = True
    default_iou = 0.4

    def __init__(self, head: Head, warm_up: WarmUp, options: AnchorOptions) -> None:
        self._levels = _separate(head) or _joined(head)
        if not self._levels:
            wanted = "boxes [1,12,H,W], objectness [1,3,H,W] and classes for the strides 16 and 32, or those joined"
            raise heads.wrong_shape(self.name, wanted, head)
        boxes, objectness, classes = (table(warm_up.outputs) for table in self._levels[0])
        if len(head.shapes) < 6 and "family" in head.assumed and not are_shares(classes):
            raise ModelError(
                "it has the shape of a fastestv2, but its classes don't add up to 1, so it may be a tiny YOLOv3 or v4, "
                f"which edgeinfer doesn't decode. If it is a fastestv2: {how_to_set('family', self.name)}"
            )
        self.class_count = classes.shape[1]
        self._anchors, self.corrections = choose_anchors(options, _USUAL_ANCHORS, "Yolo-FastestV2", 2, ANCHORS_PER_CELL)
        self._grids = heads.grids(head.input_size, _STRIDES)
        # Exports apply all, some or none of the activations.
        self._of_boxes, self._of_objectness = (
            np.asarray if heads.are_scores(each) else sigmoid for each in (boxes, objectness)
        )
        self._of_classes = np.asarray if self.class_count > 1 and are_shares(classes) else softmax

    @classmethod
    def matches(cls, head: Head) -> bool:
        """One table [1, cells, channels] is left to YOLOX, which has that shape."""
        return bool(_separate(head) or (len(head.shapes[0]) != 3 and _joined(head)))

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        found = []
        for tables, anchors, grid, stride in zip(self._levels, self._anchors, self._grids, _STRIDES, strict=True):
            boxes, objectness, classes = (table(outputs) for table in tables)
            objectness = self._of_objectness(objectness)
            cells, anchor = np.divmod(heads.passing(objectness, threshold), ANCHORS_PER_CELL)
            scores = self._of_classes(classes[cells]) * objectness[cells, anchor, None]
            kept = heads.passing(scores.max(axis=1), threshold)
            cells, anchor, scores = cells[kept], anchor[kept], scores[kept]
            own = self._of_boxes(boxes[cells[:, None], 4 * anchor[:, None] + np.arange(4)])
            y, x = np.divmod(cells, grid.width)
            found.append(
                Detections(corners(own, x, y, anchors[anchor], stride), scores.max(axis=1), scores.argmax(axis=1))
            )
        return Detections.join(found)


def _separate(head: Head) -> list[list[Table]]:
    """For each stride, the tables of boxes, objectness and classes, from six outputs."""
    if len(head.shapes) != 6:
        return []
    levels = []
    for grid in heads.grids(head.input_size, _STRIDES):
        maps = _maps_on(grid, head.shapes)
        widths = [channels for channels, _ in maps]
        if widths[:2] != [_BOX_CHANNELS, ANCHORS_PER_CELL]:
            # A converter has changed the order. With 3 or 12 classes, nothing then shows which output has them.
            if len(set(widths)) != len(widths):
                return []
            maps.sort(key=lambda each: (each[0] != _BOX_CHANNELS, each[0] != ANCHORS_PER_CELL))
        levels.append(maps)
    first, second = ([channels for channels, _ in maps] for maps in levels)
    if first != second or first[:-1] != [_BOX_CHANNELS, ANCHORS_PER_CELL]:
        return []
    return [[table for _, table in maps] for maps in levels]


def _joined(head: Head) -> list[list[Table]]:
    """Like `_separate`, but from one output for each stride, or from one table of all cells."""
    grids, shape = heads.grids(head.input_size, _STRIDES), head.shapes[0]
    fine, coarse = map(math.prod, grids)
    if len(head.shapes) == 1 and shape[:-1] in ((fine + coarse,), (1, fine + coarse)):
        maps = [(shape[-1], _rows(slice(fine))), (shape[-1], _rows(slice(fine, None)))]
    elif len(head.shapes) == 2 and all(len(_maps_on(grid, head.shapes)) == 1 for grid in grids):
        maps = [_maps_on(grid, head.shapes)[0] for grid in grids]
    else:
        return []
    if not _BEFORE_CLASSES < maps[0][0] == maps[1][0]:
        return []
    parts = slice(_BOX_CHANNELS), slice(_BOX_CHANNELS, _BEFORE_CLASSES), slice(_BEFORE_CLASSES, None)
    return [[_channels(table, part) for part in parts] for _, table in maps]


def _maps_on(grid: Size, shapes: Sequence[Shape]) -> list[tuple[int, Table]]:
    """The outputs with these cells, each with its number of channels, which may come first or last."""
    maps = []
    for output, shape in enumerate(shapes):
        if len(shape) == 4 and grid[::-1] in (shape[2:], shape[1:3]):
            axis = 1 if shape[2:] == grid[::-1] else 3
            maps.append((shape[axis], _map(output, axis)))
    return maps


def _map(output: int, axis: int) -> Table:
    return lambda outputs: np.moveaxis(outputs[output], axis, 3).reshape(-1, outputs[output].shape[axis])


def _rows(rows: slice) -> Table:
    return lambda outputs: outputs[0].reshape(-1, outputs[0].shape[-1])[rows]


def _channels(table: Table, channels: slice) -> Table:
    return lambda outputs: table(outputs)[:, channels]
