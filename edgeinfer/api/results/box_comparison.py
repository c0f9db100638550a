"""Whether two sets of detections for one picture say the same."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from edgeinfer.api.boxes import overlaps
from edgeinfer.api.results.comparison import SLACK, STRONGEST, score_difference, self_test_row
from edgeinfer.api.results.result import Json
from edgeinfer.api.tensors import Array

if TYPE_CHECKING:
    from edgeinfer.api.results.detections import Detection, Detections

_SAME_BOX_IOU = 0.6
_ROUNDING_PIXELS = 0.06


def self_test_answer(found: Detections) -> Json:
    rows = list(found[:STRONGEST])
    answer = {"answers": [self_test_row(*row[:3]) | {"box": [round(edge, 1) for edge in row.box]} for row in rows]}
    return answer | ({"columns": [_columns_of(row, found) for row in rows]} if found.columns else {})


def difference(expected: Json, found: Detections) -> float:
    if (rows := expected.get("answers")) is None or not all("box" in row for row in rows):
        return 1
    scores, class_ids, boxes = (np.array([row[key] for row in rows]) for key in ("score", "class_id", "box"))
    fit = _fit(boxes.reshape(-1, 4), class_ids, found.boxes, found.class_ids)
    gaps = [score_difference(scores, found.scores, fit > 0)]
    for row, columns in enumerate(expected.get("columns", ())):
        if fit[row].any():
            (twin,) = found[[int(fit[row].argmax())]]
            gaps.append(_column_difference(columns, twin, found))
    return max(gaps)


def agreement(one: Detections, other: Detections, threshold: float, tolerance: float) -> list[float]:
    """Classes are matched by label, since a model that was narrowed to some classes renumbers them."""
    fit = _fit(one.boxes, np.array(one.labels, object), other.boxes, np.array(other.labels, object))
    paired = np.zeros(len(one), bool), np.zeros(len(other), bool)
    twins = list(other)
    for row, found in enumerate(one if twins else ()):  # One to one, or a duplicate would count as agreeing.
        column = int(fit[row].argmax())
        if fit[row, column] and _column_difference(_columns_of(found, one), twins[column], other) <= tolerance:
            paired[0][row] = paired[1][column] = True
            fit[:, column] = 0
    confident = threshold + SLACK
    return [*paired[0][one.scores >= confident], *paired[1][other.scores >= confident]]


def _fit(boxes: Array, classes: Array, other_boxes: Array, other_classes: Array) -> Array:
    """[len(boxes), len(other_boxes)]: the IoU of each pair that is the same answer, and otherwise 0."""
    iou = overlaps(boxes, other_boxes)
    # A self-test's boxes are rounded, so a very thin box may not overlap its own rounded copy.
    iou[np.abs(boxes[:, None] - other_boxes).max(axis=2) <= _ROUNDING_PIXELS] = 1
    return np.where((iou >= _SAME_BOX_IOU) & (classes[:, None] == other_classes), iou, 0)


def _columns_of(row: Detection, found: Detections) -> Json:
    return {name: found.columns[name].to_json(name, value) for name, value in row.columns.items()}


def _column_difference(expected: Json, row: Detection, found: Detections) -> float:
    own, (left, top, right, bottom) = _columns_of(row, found), row.box
    if own.keys() != expected.keys():
        return 1
    size = max(right - left, bottom - top, 1)
    return max((found.columns[name].difference_from(expected[name], own[name], size) for name in own), default=0)
