"""Scoring a detector: mean average precision over its boxes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from PIL import Image

from edgeinfer.api import Array, Detections, Json, Result, Size
from edgeinfer.api.boxes import areas, intersections
from edgeinfer.datasets.dataset import Box, Boxes, Sample
from edgeinfer.evaluation.average_precision import HIT, MISS, ClassTally, Curve, match_detections, overlap_ratios
from edgeinfer.evaluation.class_matching import ClassMatch
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR, Resampled, Scorer, share
from edgeinfer.vision.canvas import ImageCanvas


class BoxScorer(Scorer):
    description = "boxes"
    metric = "map"
    titles: ClassVar[Mapping[str, str]] = {"map50": "mAP50", "map": "mAP50-95"}
    summary_keys = ("map", "map50")
    unit = "boxes"
    lowest_threshold = 0.01  # Average precision needs the weak boxes too.
    most_detections: ClassVar[int | None] = 100
    """The most detections that are scored for one class in one picture. None means no limit."""

    def __init__(self, match: ClassMatch, threshold: float = Detections.default_threshold) -> None:
        super().__init__(match, threshold)
        self._tallies: dict[str, ClassTally] = defaultdict(ClassTally)
        self._pictures = 0

    def counts(self, row: Box) -> bool:
        """Whether this label is scored. Finding or missing an unscored label changes nothing."""
        return not (row.crowd or row.difficult)

    def add(self, sample: Sample, result: Result, size: Size) -> float:
        assert isinstance(result, Detections)
        assert isinstance(sample.truth, Boxes)
        sample.truth.scale_to(size)  # Raises for labels of the wrong aspect ratio, even if none is matched below.
        true_names = np.array([self._match.from_data.get(each) for each in sample.truth.class_ids], object)
        found_names = np.array([self._match.from_model.get(each) for each in result.class_ids.tolist()], object)
        mistakes = 0
        for name in {*true_names, *found_names} - {None}:
            truth = sample.truth.only(true_names == name)
            found = result[np.flatnonzero(found_names == name)[: self.most_detections]]
            counted = np.array(list(map(self.counts, truth.rows)), bool)
            verdicts = match_detections(self._fit(found, truth, size), truth.crowds, ~counted)
            self._tallies[name].add(found.scores, verdicts, int(counted.sum()), self._pictures)
            shown = verdicts[0, found.scores >= self._threshold]
            mistakes += int(counted.sum() - (shown == HIT).sum() + (shown == MISS).sum())
        self._pictures += 1
        return mistakes

    def _fit(self, found: Detections, truth: Boxes, size: Size) -> Array:
        """[found, true]: how well each detection fits each label, from 0 to 1."""
        given, true = found.boxes.astype(np.float64), truth.in_pixels(size)
        return overlap_ratios(intersections(given, true), areas(given), areas(true), truth.crowds)

    def resampled(self, weights: Array) -> dict[str, Resampled]:
        return {name: Resampled(*each.resampled(weights)) for name, each in self._tallies.items() if each.boxes}

    def curves(self) -> dict[str, Curve]:
        names = dict.fromkeys(self._match.from_data.values())
        return {name: self._tallies[name].curve() for name in names if self._tallies[name].boxes}

    def report(self) -> Json:
        names = [name for name in dict.fromkeys(self._match.from_data.values()) if self._tallies[name].boxes]
        averages = {name: self._tallies[name].average_precisions() for name in names}
        over_all, at_half = self.metric, f"{self.metric}50"
        return {
            over_all: share(sum(each.mean() for each in averages.values()), len(names)),
            at_half: share(sum(each[0] for each in averages.values()), len(names)),
            "per_class": {
                name: {"boxes": self._tallies[name].boxes, over_all: share(each.mean(), 1), at_half: share(each[0], 1)}
                for name, each in averages.items()
            },
        }

    def draw_mistake(self, sample: Sample, result: Result, names: Sequence[str], threshold: float) -> Image.Image:
        assert isinstance(result, Detections)
        assert isinstance(sample.truth, Boxes)
        canvas = ImageCanvas(sample.read())
        self._draw_truth(canvas, sample.truth, names)
        result[result.scores >= threshold].draw_on(canvas)
        return canvas.image

    def _draw_truth(self, canvas: ImageCanvas, truth: Boxes, names: Sequence[str]) -> None:
        for row, box in zip(truth.rows, truth.in_pixels(Size(*canvas.image.size)), strict=True):
            canvas.box(box, names[row.class_id], TRUTH_COLOR, below=True)
