"""Average precision by COCO's rules: ten IoU thresholds and 101 recall levels."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array

IOU_THRESHOLDS = np.linspace(0.5, 0.95, 10)

_RECALL_LEVELS = np.linspace(0, 1, 101)
_CELLS_AT_ONCE = 1 << 22
HIT, MISS, IGNORED = 1, 0, -1


def overlap_ratios(shared: Array, found_areas: Array, true_areas: Array, crowd: Array) -> Array:
    """[found, true]: intersection over union. Against a crowd, it is the share of what was found that lies inside."""
    return np.asarray(shared / np.maximum(found_areas[:, None] + np.where(crowd, 0, true_areas - shared), 1e-12))


def match_detections(fit: Array, crowd: Array, ignored: Array) -> Array:
    """[thresholds, found] of HIT, MISS and IGNORED. `fit` is [found, true] for one class, with the best found first."""
    verdicts = np.full((len(IOU_THRESHOLDS), len(fit)), MISS, np.int8)
    free = np.ones((len(IOU_THRESHOLDS), len(crowd)), bool)
    levels = np.arange(len(IOU_THRESHOLDS))
    for row in np.flatnonzero(fit.max(axis=1, initial=0) >= IOU_THRESHOLDS[0]):
        able = free & (fit[row] >= IOU_THRESHOLDS[:, None])
        # A true box that counts is matched in preference to an ignored one.
        best = np.where(able, fit[row] + ~ignored, -1).argmax(axis=1)
        matched = able.any(axis=1)
        verdicts[matched, row] = np.where(ignored[best], IGNORED, HIT)[matched]
        free[levels[matched], best[matched]] = crowd[best[matched]]
    return verdicts


class Curve(NamedTuple):
    """Precision and recall at IoU 0.5, with each detection's score in turn as the threshold, highest first."""

    scores: Array
    precision: Array
    recall: Array


@dataclass
class ClassTally:
    boxes: int = 0
    _scores: list[Array] = field(default_factory=list)
    _verdicts: list[Array] = field(default_factory=list)
    _pictures: list[int] = field(default_factory=list)
    _true_boxes: list[int] = field(default_factory=list)

    def add(self, scores: Array, verdicts: Array, true_boxes: int, picture: int = 0) -> None:
        self.boxes += true_boxes
        self._scores.append(scores)
        self._verdicts.append(verdicts)
        self._pictures.append(picture)
        self._true_boxes.append(true_boxes)

    def curve(self) -> Curve:
        scores, verdicts = np.concatenate(self._scores), np.concatenate(self._verdicts, axis=1)[0]
        order = np.argsort(-scores, kind="stable")
        order = order[verdicts[order] != IGNORED]
        hits = np.cumsum(verdicts[order])
        return Curve(scores[order], hits / np.arange(1, len(hits) + 1), hits / self.boxes)

    def average_precisions(self) -> Array:
        """The average precision at each of `IOU_THRESHOLDS`. The class must have true boxes."""
        return np.asarray(self._averages(np.ones((1, len(self._pictures))))[0])

    def resampled(self, weights: Array) -> tuple[Array, Array]:
        """For each resample: the AP averaged over the IoU thresholds, and whether the class has any true box.

        `weights` is [resamples, pictures]: how many times each picture is drawn.
        """
        own = weights[:, self._pictures]
        at_once = max(_CELLS_AT_ONCE // max(sum(map(len, self._scores)), 1), 1)
        averages = [self._averages(own[start : start + at_once]) for start in range(0, len(own), at_once)]
        return np.concatenate(averages).mean(axis=1), own @ self._true_boxes > 0

    def _averages(self, weights: Array) -> Array:
        """The AP as [resamples, thresholds]. `weights` is [resamples, calls of `add`]."""
        order = np.argsort(-np.concatenate(self._scores), kind="stable")
        drawn = weights[:, np.repeat(np.arange(len(self._scores)), list(map(len, self._scores)))[order]]
        true_boxes = np.maximum(weights @ self._true_boxes, 1)
        averages = np.zeros((len(weights), len(IOU_THRESHOLDS)))
        for level, verdicts in enumerate(np.concatenate(self._verdicts, axis=1)[:, order]):
            # Precision peaks only at a hit.
            hits = drawn[:, verdicts == HIT].cumsum(axis=1)
            given = (drawn * (verdicts != IGNORED)).cumsum(axis=1)[:, verdicts == HIT]
            best_from_here = np.maximum.accumulate((hits / np.maximum(given, 1))[:, ::-1], axis=1)[:, ::-1]
            for row, (best, recall) in enumerate(zip(best_from_here, hits / true_boxes[:, None], strict=True)):
                averages[row, level] = np.append(best, 0)[np.searchsorted(recall, _RECALL_LEVELS)].mean()
        return averages


def best_threshold(curves: Iterable[Curve]) -> float:
    """The threshold with the highest mean F1 over the classes. Of several equals, the middle one."""
    thresholds = np.arange(5, 96) / 100
    totals = np.zeros(len(thresholds))
    for scores, precision, recall in curves:
        f1 = np.append(0, 2 * precision * recall / np.maximum(precision + recall, 1e-12))
        totals += f1[np.searchsorted(-scores, -thresholds, side="right")]
    best = thresholds[totals >= totals.max() - 1e-9]
    return float(best[len(best) // 2])
