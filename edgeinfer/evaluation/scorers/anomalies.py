"""Scoring an anomaly model: the area under its ROC curve, and its misses and false alarms at its threshold."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from PIL import Image

from edgeinfer.api import Anomaly, Array, Json, Result, Size
from edgeinfer.datasets import Sample
from edgeinfer.datasets.defects import is_good
from edgeinfer.evaluation.average_precision import Curve
from edgeinfer.evaluation.class_matching import ClassMatch
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR, Resampled, Scorer, share
from edgeinfer.vision.canvas import ImageCanvas


class AnomalyScorer(Scorer):
    description = "good pictures and defects"
    metric = "auroc"
    titles: ClassVar[Mapping[str, str]] = {"auroc": "AUROC", "right": "right at its threshold"}
    summary_keys = ("auroc", "misses", "false_alarms")
    unit = "pictures"
    nothing_to_score = "it needs both good pictures and defects"
    draws_thumbnails = True

    def __init__(self, match: ClassMatch, threshold: float = Anomaly.default_threshold) -> None:
        super().__init__(match, threshold)
        self._names: list[str] = []
        self._scores: list[float] = []

    def add(self, sample: Sample, result: Result, size: Size) -> float:
        assert isinstance(result, Anomaly)
        self._names.append(name := self._match.from_data[sample.class_ids[0]])
        self._scores.append(result.score)
        return abs(result.score - self._threshold) + 1e-6 if (result.score >= self._threshold) == is_good(name) else 0

    def report(self) -> Json:
        names, is_bad = np.array(self._names, object), self._is_bad
        is_right = (np.array(self._scores) >= self._threshold) == is_bad
        areas = self.resampled(np.ones((1, len(names))))
        per_class = {
            name: {
                "pictures": int((names == name).sum()),
                "auroc": share(areas[name].totals[0], areas[name].counts[0]) if name in areas else None,
                "right": share(is_right[names == name].mean(), 1),
            }
            for name in dict.fromkeys(self._names)
        }
        return {
            "auroc": share(*(sum(each[part][0] for each in areas.values()) for part in range(2))),
            "right": share(is_right.sum(), len(names)),
            "misses": int((is_bad & ~is_right).sum()),
            "defects": int(is_bad.sum()),
            "false_alarms": int((~is_bad & ~is_right).sum()),
            "good": int((~is_bad).sum()),
            "per_class": per_class,
        }

    def resampled(self, weights: Array) -> dict[str, Resampled]:
        """AUROC by kind of defect: the share of (defect, good picture) pairs in which the defect scores higher."""
        scores, good = np.array(self._scores), np.flatnonzero(~self._is_bad)
        good = good[np.argsort(scores[good])]
        below = np.pad(weights[:, good].cumsum(axis=1), ((0, 0), (1, 0)))
        beaten = (
            below[:, scores[good].searchsorted(scores)] + below[:, scores[good].searchsorted(scores, "right")]
        ) / 2
        masks = {name: np.array(self._names, object) == name for name in set(self._names) if not is_good(name)}
        return {
            name: Resampled((weights * beaten)[:, own].sum(axis=1), weights[:, own].sum(axis=1) * below[:, -1])
            for name, own in masks.items()
        }

    def curves(self) -> dict[str, Curve]:
        order = np.argsort(self._scores)[::-1]
        hits = np.cumsum(self._is_bad[order])
        return {"defect": Curve(np.array(self._scores)[order], hits / np.arange(1, len(hits) + 1), hits / hits[-1])}

    def draw_mistake(self, sample: Sample, result: Result, names: Sequence[str], threshold: float) -> Image.Image:
        assert isinstance(result, Anomaly)
        canvas = ImageCanvas(sample.read())
        canvas.caption(f"true: {names[sample.class_ids[0]]}", TRUTH_COLOR)
        replace(result, threshold=threshold).draw_on(canvas)
        return canvas.image

    @property
    def _is_bad(self) -> Array:
        return np.array([not is_good(each) for each in self._names], bool)
