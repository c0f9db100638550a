"""What the scorers of masks, poses and oriented boxes share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Array, Detections, Json, Result, Size
from edgeinfer.datasets.dataset import Box, Boxes, Sample
from edgeinfer.evaluation.class_matching import ClassMatch
from edgeinfer.evaluation.scorers.boxes import BoxScorer
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR
from edgeinfer.vision.canvas import ImageCanvas


class ShapeScorer(BoxScorer):
    """Matches detections to labels by shape. A label with no shape is matched by its box, and isn't scored.

    If the scorer's metric isn't `map`, the report also has `map` for the upright boxes.
    """

    def __init__(self, match: ClassMatch, threshold: float = Detections.default_threshold) -> None:
        super().__init__(match, threshold)
        self._boxes = BoxScorer(match) if self.metric != BoxScorer.metric else None

    @abstractmethod
    def _fit_shapes(self, found: Detections, truth: Boxes, size: Size) -> Array:
        """As `_fit`, where neither side is empty and every label has a shape."""

    @abstractmethod
    def _draw_shape(self, canvas: ImageCanvas, row: Box, scale: Array) -> None: ...

    def leave_out_boxes(self) -> None:
        """Omits the box scores, for a model that is run on crops of the labelled boxes."""
        self._boxes = None

    def add(self, sample: Sample, result: Result, size: Size) -> float:
        if self._boxes:
            self._boxes.add(sample, result, size)
        return super().add(sample, result, size)

    def report(self) -> Json:
        own = super().report()
        if not self._boxes:
            return own
        boxes, unscored = self._boxes.report(), dict.fromkeys(self.titles)
        per_class = {
            name: unscored | own["per_class"].get(name, {}) | each for name, each in boxes["per_class"].items()
        }
        return boxes | own | {"per_class": per_class}

    def counts(self, row: Box) -> bool:
        return super().counts(row) and row.shape is not None

    def _fit(self, found: Detections, truth: Boxes, size: Size) -> Array:
        fit = super()._fit(found, truth, size)
        shaped = np.array([row.shape is not None for row in truth.rows], bool)
        if len(found) and shaped.any():
            fit[:, shaped] = self._fit_shapes(found, truth.only(shaped), size)
        return fit

    def _draw_truth(self, canvas: ImageCanvas, truth: Boxes, names: Sequence[str]) -> None:
        """Boxes are left out where there are shapes, which they would hide."""
        size = Size(*canvas.image.size)
        for row, box in zip(truth.rows, truth.in_pixels(size), strict=True):
            if self.counts(row):
                self._draw_shape(canvas, row, truth.scale_to(size))
            else:
                canvas.box(box, f"{names[row.class_id]}, not scored", TRUTH_COLOR, below=True)
