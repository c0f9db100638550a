"""YOLO heads as `edgeinfer optimize` leaves them: for each stride, maps [1, rows, columns, channels] of logits.

Only the cells that pass the threshold are decoded, and no tensor mixes scores with pixels. Where weights
follow the maps, the box branch has been left for the decoder to run, and its input stands in place of the boxes.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, PluginOptions, WarmUp
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import logit, sigmoid, softmax
from edgeinfer_plugins.decoders.yolo.end_to_end import YoloEndToEnd
from edgeinfer_plugins.decoders.yolo.sparse_branch import SparseBranch
from edgeinfer_plugins.decoders.yolo.v8 import YoloV8
from edgeinfer_plugins.decoders.yolo.yolox import YoloX


class _Maps(Decoder):
    kind = Detections.kind
    overlapping = True

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        maps = [shape for shape in head.shapes if len(shape) == 4]
        levels = [maps[n : n + len(self.rewrites.maps)] for n in range(0, len(maps), len(self.rewrites.maps))]
        weights = warm_up.outputs[len(maps) :]
        wrong_shape = heads.wrong_shape(self.name, f"maps of {' and '.join(self.rewrites.maps)} for each stride", head)
        if not levels or len(weights) % len(levels) or any(each.ndim != 3 for each in weights):
            raise wrong_shape
        self.class_count = levels[0][-1][3]
        depth = len(weights) // len(levels)
        self._branches = [SparseBranch(level[0], weights[n * depth :][:depth]) for n, level in enumerate(levels)]
        for level, branch in zip(levels, self._branches, strict=True):
            aligned = [shape[:3] for shape in level] == [level[0][:3]] * len(self.rewrites.maps)
            if not aligned or branch.channels % 4 or level[-1][3] != self.class_count:
                raise wrong_shape
        self._strides = [2 ** round(math.log2(head.input_size.width / level[0][2])) for level in levels]

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        least_logit = logit(threshold)
        found = [Detections.empty()]
        for level, (stride, branch) in enumerate(zip(self._strides, self._branches, strict=True)):
            maps = outputs[level * len(self.rewrites.maps) : (level + 1) * len(self.rewrites.maps)]
            features, *logits = (each.reshape(-1, each.shape[3]) for each in maps)
            cells, scores, class_ids = self._strong_cells(logits, least_logit)
            if len(cells):
                places = np.stack(np.divmod(cells, maps[0].shape[2])[::-1], axis=1).astype(np.float32)
                found.append(Detections(self._corners(branch.at(features, cells), places) * stride, scores, class_ids))
        return Detections.join(found)

    def _strong_cells(self, logits: Sequence[Array], least: float) -> tuple[Array, Array, Array]:
        classes = logits[0]
        # One pass over the flat map is many times faster than a maximum for each cell.
        strong = np.zeros(len(classes), bool)
        strong[heads.passing(classes, least) // classes.shape[1]] = True
        rows = classes[strong]
        return np.flatnonzero(strong), sigmoid(rows.max(axis=1)), rows.argmax(axis=1)

    def _corners(self, boxes: Array, places: Array) -> Array:
        """In cells. Each side is a distance from the cell's centre, or a distribution over distances."""
        if (bins := boxes.shape[1] // 4) > 1:
            boxes = softmax(boxes.reshape(-1, 4, bins)) @ np.arange(bins, dtype=np.float32)
        return np.concatenate([places + 0.5 - boxes[:, :2], places + 0.5 + boxes[:, 2:]], axis=1)


class YoloV8Maps(_Maps):
    name = "yolov8-maps"
    rewrites = YoloV8.rewrites
    defaults = heads.ULTRALYTICS_FEED


class YoloEndToEndMaps(_Maps):
    name = "yolo-e2e-maps"
    rewrites = YoloEndToEnd.rewrites
    defaults = heads.ULTRALYTICS_FEED
    overlapping = False

    def _strong_cells(self, logits: Sequence[Array], least: float) -> tuple[Array, Array, Array]:
        """This head may give one cell several classes."""
        cells, class_ids = np.divmod(heads.passing(logits[0], least), logits[0].shape[1])
        return cells, sigmoid(logits[0][cells, class_ids]), class_ids


class YoloXMaps(_Maps):
    name = "yolox-maps"
    defaults = YoloX.defaults
    rewrites = YoloX.rewrites

    def _strong_cells(self, logits: Sequence[Array], least: float) -> tuple[Array, Array, Array]:
        objects, classes = logits
        cells = heads.passing(objects, least)  # A score is at most its objectness.
        return cells, sigmoid(objects[cells, 0]) * sigmoid(classes[cells].max(axis=1)), classes[cells].argmax(axis=1)

    def _corners(self, boxes: Array, places: Array) -> Array:
        return from_centers(boxes[:, :2] + places, np.exp(np.minimum(boxes[:, 2:], heads.LARGEST_LOG_SIZE)))
