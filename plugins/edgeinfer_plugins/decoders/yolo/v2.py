"""YOLOv2: one grid, with tx, ty, tw, th, objectness and class logits for each anchor of each cell."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
from pydantic import Field, PositiveFloat

from edgeinfer.api import Array, Decoder, Detections, Head, Metadata, PluginOptions, Size, WarmUp
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import sigmoid, softmax

log = logging.getLogger(__name__)

_STRIDE = 32
_PASCAL_VOC = (
    "aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
).split()


class YoloV2Options(PluginOptions):
    anchors: list[tuple[PositiveFloat, PositiveFloat]] = Field(
        default=[(1.08, 1.19), (3.42, 4.41), (6.63, 11.38), (9.42, 5.11), (16.62, 10.52)],
        min_length=1,
        description="Width and height of each anchor, in cells. The default is Tiny YOLOv2's.",
    )


class YoloV2(Decoder):
    name = "yolov2"
    Options = YoloV2Options
    kind = Detections.kind
    defaults = MappingProxyType({"input_size": Size(416, 416), "resize": "stretch", "color": "rgb", "normalize": "raw"})
    overlapping = True

    def __init__(self, head: Head, warm_up: WarmUp, options: YoloV2Options) -> None:
        if (own := head.facts.get("anchors")) and "anchors" not in options.model_fields_set:
            if "self_test_rows" in head.facts:  # Its self-test holds only for the anchors that it was packed with.
                log.warning(
                    "this bundle lacks its model's own anchors, so its boxes are misshapen; pack the file again"
                )
            else:
                options = YoloV2Options(anchors=own)
                self.corrections = [Metadata("the file's metadata", {"decoder_options": {"anchors": own}})]
        self._anchors = np.array(options.anchors, np.float32)
        self._grid = heads.grids(head.input_size, [_STRIDE])[0]
        shape, cells = head.shapes[0], self._grid[::-1]
        self._channels_last = len(shape) == 4 and shape[1:3] == cells
        channels = shape[3] if self._channels_last else shape[1] if shape[2:] == cells else 0
        per_anchor, spare = divmod(channels, len(self._anchors))
        if spare or per_anchor <= 5:
            wanted = f"an output [1, {len(self._anchors)} anchors x (5+classes), {cells[0]}, {cells[1]}]"
            raise heads.wrong_shape(self.name, wanted, head)
        self.class_count = per_anchor - 5
        if self.class_count == len(_PASCAL_VOC) and options.anchors == YoloV2Options().anchors:
            self.default_labels = _PASCAL_VOC

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        grid = outputs[0][0] if self._channels_last else outputs[0][0].transpose(1, 2, 0)
        table = grid.reshape(self._grid.width * self._grid.height * len(self._anchors), -1)
        objectness = sigmoid(table[:, 4])
        rows = heads.passing(objectness, threshold)
        scores = softmax(table[rows, 5:]) * objectness[rows, None]
        kept = heads.passing(scores.max(axis=1), threshold)
        rows, scores = rows[kept], scores[kept]
        y, x, anchor = np.unravel_index(rows, (*self._grid[::-1], len(self._anchors)))
        centers = (np.stack([x, y], axis=1) + sigmoid(table[rows, :2])) * _STRIDE
        sizes = np.exp(np.minimum(table[rows, 2:4], heads.LARGEST_LOG_SIZE)) * self._anchors[anchor] * _STRIDE
        return Detections(from_centers(centers, sizes), scores.max(axis=1), scores.argmax(axis=1))
