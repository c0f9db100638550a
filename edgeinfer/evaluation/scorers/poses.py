"""Scoring poses: mean average precision by COCO's object keypoint similarity (OKS)."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from edgeinfer.api import Array, Detections, Keypoints, ModelError, Size
from edgeinfer.datasets.dataset import Box, Boxes
from edgeinfer.datasets.shapes import KEYPOINTS, Pose
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR
from edgeinfer.evaluation.scorers.shapes import ShapeScorer
from edgeinfer.vision.canvas import ImageCanvas

_COCO_SIGMAS = (0.026, *np.repeat([0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089], 2))
"""The nose, and then the left and the right of each part."""
_SHARE_OF_BOX = 0.53
"""The share of its box that an object is assumed to cover if no area is stated, as in Ultralytics."""


class PoseScorer(ShapeScorer):
    description = "key points"
    metric = "pose_map"
    titles: ClassVar[Mapping[str, str]] = {
        **ShapeScorer.titles,
        "pose_map50": "pose mAP50",
        "pose_map": "pose mAP50-95",
    }
    most_detections = 20

    def counts(self, row: Box) -> bool:
        return super().counts(row) and bool(_pose(row).points[:, 2].any())

    def _fit_shapes(self, found: Detections, truth: Boxes, size: Size) -> Array:
        given, scale = found.columns[KEYPOINTS], truth.scale_to(size)
        labels = zip(truth.rows, truth.in_pixels(size), strict=True)
        names = given.names if isinstance(given, Keypoints) else ()
        return np.column_stack([_similarity(given.values[..., :2], names, row, box, scale) for row, box in labels])

    def _draw_shape(self, canvas: ImageCanvas, row: Box, scale: Array) -> None:
        points = _in_order(_pose(row), Keypoints.COCO_NAMES) * (*scale, 1)
        skeleton = Keypoints.COCO_SKELETON if len(points) == len(Keypoints.COCO_NAMES) else ()
        Keypoints(points[None], skeleton=skeleton).draw_on(canvas, points, TRUTH_COLOR)


def _similarity(given: Array, names: Sequence[str], row: Box, box: Array, scale: Array) -> Array:
    """The OKS, from 0 to 1, of each pose in `given` ([N, points, 2]) with one label."""
    pose, count, sides = _pose(row), given.shape[1], box[2:] - box[:2]
    points = _in_order(pose, names)
    labelled = points[:, 2] > 0
    if labelled.any() and len(points) != count:
        raise ModelError(
            f"the model gives {count} key points, and {row.origin} has {len(points)}; use labels of the model's points"
        )
    if labelled.any():
        gaps = given - points[:, :2] * scale
    else:  # With no labelled point, COCO ignores any pose that lies near the box.
        gaps, labelled = given - np.clip(given, box[:2] - sides, box[2:] + sides), np.ones(count, bool)
    area = pose.area * scale.prod() if pose.area else sides.prod() * _SHARE_OF_BOX
    sigmas = np.array(pose.sigmas or (_COCO_SIGMAS if count == len(_COCO_SIGMAS) else 1 / count))
    errors = (gaps**2).sum(axis=2) / (8 * sigmas**2 * max(area, 1e-12))
    return np.asarray(np.exp(-errors[:, labelled]).mean(axis=1))


def _in_order(pose: Pose, names: Sequence[str]) -> Array:
    """Points are paired by name where both sides have the same names, and otherwise by index."""
    own, wanted = ([re.sub(r"[\W_]", "", name.casefold()) for name in each] for each in (pose.names, names))
    same_names = own and sorted(own) == sorted(set(wanted)) == sorted(wanted)
    return pose.points[list(map(own.index, wanted))] if same_names else pose.points


def _pose(row: Box) -> Pose:
    assert isinstance(row.shape, Pose)
    return row.shape
