"""Key points. Each row ends in x and y for each point, and in most models a score as well."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array, Detections, Head, Keypoints, Metadata, ModelError, how_to_set
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.yolo.tasks.task import Sample, Task

_WANTED = "key points at the end of each row"


class _Layout(NamedTuple):
    points: int
    values: int
    """For each point: 2, or 3 with its score."""

    def points_in(self, rows: Array) -> Array:
        return rows[:, -self.points * self.values :].reshape(len(rows), *self)


class Pose(Task):
    name = "pose"

    def __init__(self, head: Head, sample: Sample, box_units: str) -> None:
        super().__init__(head, sample, box_units)
        self._layout = layout = self._find_layout(head, sample)
        self.extra_channels = layout.points * layout.values
        self._require_extras(head, sample, _WANTED)
        # Some TFLite exports have their boxes in fractions and their points in pixels.
        units = heads.units_of(layout.points_in(sample.rows)[..., :2]) or box_units
        self._point_scale = heads.box_scale(units, head.input_size)[:2]
        self.findings = {"keypoints": layout.points}
        names = head.facts.get("keypoints", layout.points)
        if names == len(Keypoints.COCO_NAMES):
            names = Keypoints.COCO_NAMES
            self.corrections = [Metadata("COCO's names for 17 points", {"keypoints": names})]
        names = () if isinstance(names, int) else tuple(names)
        if names == Keypoints.COCO_NAMES and "skeleton" not in head.facts:
            skeleton = tuple((names[one], names[other]) for one, other in Keypoints.COCO_SKELETON)
            self.corrections = [*self.corrections, Metadata("COCO's skeleton", {"skeleton": skeleton})]
        else:
            skeleton = head.facts.get("skeleton", ())
        pairs = tuple((_number(one, names, layout), _number(other, names, layout)) for one, other in skeleton)
        self._column = Keypoints(np.zeros((0, layout.points, 3), np.float32), names, pairs)

    def detections(self, boxes: Array, scores: Array, class_ids: Array, extras: Array) -> Detections:
        if not np.isfinite(extras).all():
            raise ModelError("it gave key points that are not numbers; check normalize and precision")
        given = self._layout.points_in(extras)
        points = np.ones((*given.shape[:2], 3), np.float32)  # A point's score is 1 if the model gives none.
        points[..., :2] = given[..., :2] * self._point_scale
        points[..., 2 : self._layout.values] = given[..., 2:].clip(0, 1)
        columns = {"keypoints": replace(self._column, values=points)}
        return Detections(boxes * self._box_scale, scores, class_ids, columns=columns)

    def _find_layout(self, head: Head, sample: Sample) -> _Layout:
        """A row's length may be divided in many ways among classes and points. Most are ruled out by its values."""
        stated = head.facts.get("keypoints")
        count = stated if stated is None or isinstance(stated, int) else len(stated)
        extras = sample.possible_extras()
        layouts = [_Layout(each // values, values) for each in extras for values in (3, 2) if each % values == 0]
        layouts = [each for each in layouts if count in (None, each.points) and _has_scores(sample, each)]
        if head.facts.get("keypoint_values"):
            layouts = [each for each in layouts if each.values == head.facts["keypoint_values"]]
        # If the number of labels fits no layout, the labels are wrong, and the host reports that later.
        layouts = [each for each in layouts if _classes(sample, each) == head.label_count] or layouts
        if len(layouts) > 1 and (rows := sample.more())[:, :4].any():
            layouts = [each for each in layouts if _follow_their_boxes(rows, each)]
            layouts = [each for each in layouts if heads.are_quiet(_class_scores(sample, each).T).all()]
        if not layouts:
            raise self._wrong_head(head, f"{count} {_WANTED}" if count else _WANTED)
        if len(layouts) > 1:
            counts = sorted({each.points for each in layouts}, reverse=True)
            fix = how_to_set("keypoints", "COUNT") if len(counts) > 1 else how_to_set("labels", "FILE")
            raise ModelError(
                f"its rows fit {' or '.join(map(str, counts[:4]))} key points, and it doesn't show how many it has, "
                f"or how many classes. {fix}"
            )
        return layouts[0]


def _classes(sample: Sample, layout: _Layout) -> int:
    return int(_class_scores(sample, layout).shape[1])


def _class_scores(sample: Sample, layout: _Layout) -> Array:
    return sample.rows[:, 4 : -layout.points * layout.values if sample.is_raw else 4]


def _has_scores(sample: Sample, layout: _Layout) -> bool:
    return heads.are_scores(_class_scores(sample, layout)) and heads.are_scores(layout.points_in(sample.rows)[..., 2:])


def _follow_their_boxes(rows: Array, layout: _Layout) -> bool:
    """Whether the points' positions correlate with their boxes', as they do even on an empty picture."""
    points = layout.points_in(rows)
    return all(heads.rises_with(each, rows[:, axis], 0.5) for axis in (0, 1) for each in points[..., axis].T)


def _number(point: int | str, names: tuple[str, ...], layout: _Layout) -> int:
    if point in names:
        return names.index(point)
    if isinstance(point, int) and point < layout.points:
        return point
    raise ModelError(
        f"skeleton has the point {point}, which the model lacks; "
        f"give names from `keypoints`, or numbers from 0 to {layout.points - 1}"
    )
