"""YOLOv10, 26 and exports with NMS inside: [1, K, 6] of corners, score and class, and then a task's own channels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from edgeinfer.api import (
    Array,
    Detections,
    Head,
    HeadRewrites,
    ModelError,
    PluginOptions,
    WarmUp,
    format_shapes,
    how_to_set,
)
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.yolo.tasks.decoder import TaskDecoder, task_of
from edgeinfer_plugins.decoders.yolo.tasks.task import Sample, Task

_CHANNELS = 6
_USUAL_ROWS = 300
_ID_SLACK = 0.01
"""An integer output has one scale for all its channels, so its class ids aren't quite whole."""


class YoloEndToEnd(TaskDecoder):
    name = "yolo-e2e"
    overlapping = False
    rewrites = HeadRewrites(
        cut_family="yolo-e2e-maps", maps=("boxes", "classes"), class_map="classes", deferred_map="boxes"
    )

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        heads.refuse_other_outputs(head, takes_masks=True)
        _, channels = heads.table_shape(head) or (0, 0)
        self._table_at, task = heads.table_at(head), task_of(head)
        table = warm_up.outputs[self._table_at][0] if channels else np.zeros((0, 0))
        has_ids = _are_ids(table[:, 5:6], head.dtypes[self._table_at])
        if task is Task and channels > _CHANNELS and self.matches(head):
            if has_ids:
                raise heads.unstated_task("obb" if channels == _CHANNELS + 1 else "pose")
            raise ModelError(
                f"its output {format_shapes(*head.shapes)} has a few wide rows, as Ultralytics' RT-DETR has. "
                + how_to_set("family", "detr")
            )
        is_wide_enough = channels == _CHANNELS if task is Task else channels >= _CHANNELS
        if not is_wide_enough or (_is_raw(head) and len(table) > _USUAL_ROWS):
            raise heads.wrong_shape(self.name, "an output [1, 300, 6] of finished boxes", head)
        if len(table):
            heads.require_scores(table[:, 4], self.name)
            sizes = table[:, 2:4] if task.boxes_are_centred else table[:, 2:4] - table[:, :2]
            if not has_ids or np.mean((sizes < 0).any(axis=1)) > 0.25:
                raise ModelError(
                    "its rows are not corners, score and class, as yolo-e2e needs. If it is quantised, "
                    "export it with a float output; if it is an RT-DETR, its family is detr"
                )
        # With NMS inside, a blank picture gives no boxes to infer the units from. Ultralytics' units are known.
        from_onnx2tf = head.facts["format"] == "tflite" and head.facts["layout"] == "nhwc"
        usual = ("normalized" if from_onnx2tf else "pixels") if head.facts.get("is_ultralytics") else None
        sample = Sample.of(warm_up, lambda outputs: outputs[self._table_at][0], is_raw=False)
        self._set_up_task(head, sample, heads.read_box_units(head, table[:, :4], usual))

    @classmethod
    def matches(cls, head: Head) -> bool:
        rows, channels = heads.table_shape(head) or (0, 0)
        if heads.explain_separate_boxes(head):
            return False
        # At some input sizes a raw head has 300 rows as well, and then both families match.
        return (rows, channels) == (_USUAL_ROWS, _CHANNELS) or (
            not _is_raw(head) and (channels == _CHANNELS or _CHANNELS < channels < rows <= _USUAL_ROWS)
        )

    @classmethod
    def explain_mismatch(cls, head: Head) -> str | None:
        return heads.explain_separate_boxes(head)

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        table = outputs[self._table_at][0]
        rows = table[heads.passing(table[:, 4], threshold)]
        boxes = from_centers(rows[:, :2], rows[:, 2:4]) if self._task.boxes_are_centred else rows[:, :4]
        return self._task.detections(boxes, rows[:, 4], np.rint(rows[:, 5]).astype(np.int64), rows[:, _CHANNELS:])


def _is_raw(head: Head) -> bool:
    rows, channels = heads.table_shape(head) or (0, 0)
    return any(heads.strides_for(head.input_size, *count) for count in ((rows, 1), (rows, 3), (channels, 1)))


def _are_ids(values: Array, stored_as: np.dtype[Any]) -> bool:
    return bool((np.abs(values - np.rint(values)) < (1e-6 if stored_as.kind == "f" else _ID_SLACK)).all())
