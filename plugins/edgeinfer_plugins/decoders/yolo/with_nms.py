"""YOLOv6, v7 and YOLO-NAS with NMS inside: a list [N, 7], or a count with boxes, scores and classes."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, ModelError, PluginOptions, WarmUp
from edgeinfer_plugins.decoders import heads

_NOT_A_LIST = (
    "its rows are not picture, corners, class and score, as yolo-nms needs. "
    "Export it with its maker's own script, or without NMS"
)


class YoloWithNms(Decoder):
    name = "yolo-nms"
    kind = Detections.kind
    defaults = heads.ULTRALYTICS_FEED
    overlapping = False

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        if not (_is_list(head) or _is_counted(head)):
            raise heads.wrong_shape(self.name, "an output [N, 7], or a count, boxes, scores and classes", head)
        # PINTO's exports have the class before the box, and a blank picture gives no rows to show that.
        if any(name.startswith("batchno_classid") for name in head.facts.get("output_names", ())):
            raise ModelError(_NOT_A_LIST)
        self._columns = _of_list if _is_list(head) else _of_counted
        boxes, scores, _ = self._columns(warm_up.outputs)
        if len(scores):
            heads.require_scores(scores, self.name)
        self._scale = heads.box_scale(heads.read_box_units(head, boxes, "pixels"), head.input_size)

    @classmethod
    def matches(cls, head: Head) -> bool:
        """A list of one row is a classifier's output. TensorFlow's detectors give their classes as floats."""
        return (_is_list(head) and head.shapes[0][0] != 1) or (_is_counted(head) and head.dtypes[3].kind == "i")

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        boxes, scores, class_ids = self._columns(outputs)
        rows = heads.passing(scores, threshold)
        return Detections(boxes[rows] * self._scale, scores[rows], class_ids[rows].astype(np.int64))


def _is_list(head: Head) -> bool:
    return len(head.shapes) == 1 and head.shapes[0][1:] == (7,)


def _is_counted(head: Head) -> bool:
    if len(head.shapes) != 4:
        return False
    count, boxes, scores, classes = head.shapes
    return math.prod(count) == 1 and len(scores) == 2 and scores == classes and boxes == (*scores, 4)


def _of_list(outputs: Sequence[Array]) -> tuple[Array, Array, Array]:
    """YOLOv7 ends a row with class and score, and YOLO-NAS with score and class. Only real rows show which."""
    table = outputs[0][outputs[0][:, 0] == 0]
    for class_ids, scores in ((table[:, 5], table[:, 6]), (table[:, 6], table[:, 5])):
        if not len(table) or (heads.are_ids(class_ids) and heads.are_scores(scores) and scores.any()):
            return table[:, 1:5], scores, class_ids
    if table[:, 5:].any():
        raise ModelError(_NOT_A_LIST)
    return table[:0, 1:5], table[:0, 6], table[:0, 5]  # Some pad an empty list with zeros.


def _of_counted(outputs: Sequence[Array]) -> tuple[Array, Array, Array]:
    count, boxes, scores, class_ids = outputs
    valid = max(int(count.item()), 0)
    return boxes[0, :valid], scores[0, :valid], class_ids[0, :valid]
