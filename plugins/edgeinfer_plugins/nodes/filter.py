"""Keeps the detections that meet every stated condition."""

from __future__ import annotations

import numpy as np
from pydantic import Field

from edgeinfer.api import Detections, Fraction, Frame, Node, PluginOptions, Result
from edgeinfer.vision import areas


class FilterOptions(PluginOptions):
    min_score: Fraction = Field(default=0, description="A weaker box goes.")
    min_area: Fraction = Field(default=0, description="As a fraction of the frame.")
    max_area: Fraction = Field(default=1, description="As a fraction of the frame.")


class Filter(Node):
    name = "filter"
    Options = FilterOptions
    accepts = produces = Detections.kind

    def __init__(self, options: FilterOptions) -> None:
        self._options = options

    def process(self, frame: Frame, given: Result | None) -> Detections:
        assert isinstance(given, Detections)
        limits = self._options
        share = areas(given.boxes) / np.prod(frame.picture.size)
        return given[(given.scores >= limits.min_score) & (share >= limits.min_area) & (share <= limits.max_area)]
