"""Keeps the detections that meet every stated condition."""

from __future__ import annotations

from collections.abc import Iterator

import cv2
import numpy as np
from pydantic import Field, model_validator

from edgeinfer.api import (
    Array,
    ClassNames,
    Detections,
    Fraction,
    Frame,
    Input,
    Node,
    Outline,
    PerSource,
    Polygon,
    Result,
)
from edgeinfer.vision import areas, intersections
from edgeinfer_plugins.nodes.nesting import levels_of
from edgeinfer_plugins.nodes.places import AnchorOptions
from edgeinfer_plugins.nodes.speed import SPEED


class FilterOptions(AnchorOptions):
    classes: ClassNames = Field(default=None, description="Keep only boxes of these classes. Default: all.")
    min_score: Fraction = Field(default=0, description="Keep only boxes with at least this score.")
    min_area: Fraction = Field(default=0, description="Keep only boxes that cover at least this fraction of the frame.")
    max_area: Fraction = Field(default=1, description="Keep only boxes that cover at most this fraction of the frame.")
    with_: ClassNames = Field(
        default=None,
        alias="with",
        description="Keep a box only if it contains a box of each of these classes. A box is contained if over half "
        "of it lies inside.",
    )
    without: ClassNames = Field(
        default=None,
        description="Drop a box if it contains a box of any of these classes. A box is contained if over half of it "
        "lies inside.",
    )
    inside: PerSource[Polygon | None] = Field(
        default=None, description="Keep only boxes whose `anchor` point lies inside this polygon."
    )
    min_speed: float | None = Field(
        default=None,
        ge=0,
        description="Keep only objects that move at least this fast, in km/h. Needs a `speed` node before the filter.",
    )

    @model_validator(mode="after")
    def _check_areas(self) -> FilterOptions:
        if self.min_area > self.max_area:
            raise ValueError("min_area is above max_area, so no box would be kept; swap them")
        return self


class Filter(Node):
    name = "filter"
    Options = FilterOptions
    accepts = produces = Detections.kind

    def __init__(self, options: FilterOptions) -> None:
        self._options, self.keeps = options, options.classes

    def check_input(self, given: Input) -> Iterator[tuple[str, str]]:
        if self._options.min_speed is not None and SPEED not in given.columns:
            yield "min_speed", f"{given.name} gives no speeds; put a `type: speed` node before this one"

    def outline(self) -> Outline | None:
        return Outline("", self._options.inside) if self._options.inside else None

    def process(self, frame: Frame, given: Result | None) -> Detections:
        assert isinstance(given, Detections)
        limits = self._options
        share = areas(given.boxes) / np.prod(frame.picture.size)
        is_kept = (given.scores >= limits.min_score) & (share >= limits.min_area) & (share <= limits.max_area)
        if limits.classes:
            is_kept &= np.array([label in limits.classes for label in given.labels], bool)
        if limits.inside:
            corners = (np.array(limits.inside) * frame.picture.size).astype(np.float32)
            anchors = limits.anchors(given.boxes).tolist()
            is_kept &= np.array([cv2.pointPolygonTest(corners, each, False) >= 0 for each in anchors], bool)
        for label in limits.with_ or ():
            is_kept &= _holds(given, label)
        for label in limits.without or ():
            is_kept &= ~_holds(given, label)
        if limits.min_speed is not None:
            speeds = given.columns[SPEED].values if SPEED in given.columns else [None] * len(given)
            is_kept &= np.array([each is not None and each >= limits.min_speed for each in speeds], bool)
        return given[is_kept]


def _holds(found: Detections, label: str) -> Array:
    """For each box, whether over half of another box with this label lies inside it. A cascade's boxes count too."""
    holds = np.zeros(len(found), bool)
    for level in levels_of(found):
        rows = [row for row, each in enumerate(level.labels) if each == label]
        is_inside = intersections(found.boxes, level.boxes[rows]) > areas(level.boxes[rows]) / 2
        if level is found:
            is_inside[rows, range(len(rows))] = False
        holds |= is_inside.any(axis=1)
    return holds
