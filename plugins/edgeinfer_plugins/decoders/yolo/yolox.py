"""YOLOX and YOLOv6: [1, N, 5+C] with one row to a cell, and boxes relative to that cell or already decoded."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, HeadRewrites, ModelError, PluginOptions, WarmUp, how_to_set
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import are_shares
from edgeinfer_plugins.decoders.corrections import as_relative
from edgeinfer_plugins.decoders.yolo.nas import YoloNas

_YOLOV6_FEED = {"resize": "letterbox", "color": "rgb", "normalize": "unit"}


class YoloX(Decoder):
    name = "yolox"
    kind = Detections.kind
    defaults = MappingProxyType({"resize": "letterbox-corner", "color": "bgr", "normalize": "raw"})
    overlapping = True
    rewrites = HeadRewrites(cut_family="yolox-maps", maps=("boxes", "objects", "classes"), class_map="classes")

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        rows, channels = heads.table_shape(head) or (0, 0)
        strides = heads.strides_for(head.input_size, rows)
        if strides is None or channels <= 5:
            raise heads.wrong_shape(self.name, "an output [1, cells, 5+classes]", head)
        heads.refuse_other_outputs(head)
        self.class_count = channels - 5
        cells = [np.indices(grid[::-1])[::-1].reshape(2, -1).T for grid in heads.grids(head.input_size, strides)]
        self._cells = np.concatenate(cells).astype(np.float32)
        self._strides = np.repeat(np.array(strides, np.float32), [len(each) for each in cells])[:, None]
        table = warm_up.outputs[0][0]
        if strides == (16, 32) and channels > 15 and heads.are_scores(table) and are_shares(table[:, 15:]):
            raise ModelError(
                f"its shape is that of yolox, but it is a Yolo-FastestV2. {how_to_set('family', 'fastestv2')}"
            )
        self._scale = None
        if is_yolov6 := bool((np.abs(table[:, 4] - 1) < 0.01).all()):
            self.corrections = as_relative(head, "for YOLOv6, whose objectness is always 1", **_YOLOV6_FEED)
        if is_yolov6 or heads.rises_with(table[:, 0], self._cells[:, 0] * self._strides[:, 0]):
            if not (is_yolov6 or head.label_count == self.class_count or _has_objectness(table)):
                raise ModelError(
                    "its shape is that of yolox, but its boxes are already decoded and it shows no objectness, as in a "
                    "transposed YOLOv8. Export it with its maker's default settings, or for a YOLOX give its labels"
                )
            units = heads.read_box_units(head, table[:, :4])
            self.findings = {"box_units": units}
            self._scale = heads.box_scale(units, head.input_size)
        heads.require_scores(table[:, 4:], self.name)

    @classmethod
    def matches(cls, head: Head) -> bool:
        rows, channels = heads.table_shape(head) or (0, 0)
        return channels > 5 and heads.strides_for(head.input_size, rows) is not None and not YoloNas.matches(head)

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        table = outputs[0][0]
        rows, scores, class_ids = heads.score_rows(table, threshold)
        if self._scale is not None:
            return Detections(from_centers(table[rows, :2], table[rows, 2:4]) * self._scale, scores, class_ids)
        centers = (table[rows, :2] + self._cells[rows]) * self._strides[rows]
        sizes = np.exp(np.minimum(table[rows, 2:4], heads.LARGEST_LOG_SIZE)) * self._strides[rows]
        return Detections(from_centers(centers, sizes), scores, class_ids)


def _has_objectness(table: Array) -> bool:
    """YOLOX learns its classes only on objects, so they add up to about 1 even where its objectness is 0."""
    return bool(np.median(table[:, 4]) < 0.01 and np.percentile(table[:, 5:].sum(axis=1), 10) > 0.1)
