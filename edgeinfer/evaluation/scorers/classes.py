"""Scoring a classifier: top-1, top-5 and the confusion matrix."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from PIL import Image

from edgeinfer.api import Array, Classes, Json, Result, Size
from edgeinfer.datasets import Sample
from edgeinfer.evaluation.class_matching import ClassMatch
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR, Resampled, Scorer, share
from edgeinfer.vision.canvas import ImageCanvas
from edgeinfer.vision.placement import enlarged, shrink_to

OTHER = "(other)"

_SIDE = 224
_ANSWERS_SHOWN = 2


class ClassScorer(Scorer):
    description = "a class for each picture"
    metric = "top1"
    titles: ClassVar[Mapping[str, str]] = {"top1": "top-1", "top5": "top-5"}
    summary_keys = ("top1",)
    unit = "pictures"
    draws_thumbnails = True

    def __init__(self, match: ClassMatch, threshold: float = 0) -> None:
        super().__init__(match, threshold)
        self._confusion: dict[str, Counter[str]] = defaultdict(Counter)
        self._in_top5: Counter[str] = Counter()
        self._outcomes: list[tuple[str, bool]] = []

    def can_score(self, sample: Sample) -> bool:
        return sample.truth in self._match.from_data

    def add(self, sample: Sample, result: Result, size: Size) -> float:
        assert isinstance(result, Classes)
        assert isinstance(sample.truth, int)
        truth = self._match.from_data[sample.truth]
        answers = [self._match.from_model.get(row.class_id, OTHER) for row in result] or [OTHER]
        self._confusion[truth][answers[0]] += 1
        self._in_top5[truth] += truth in answers[:5]
        self._outcomes.append((truth, answers[0] == truth))
        return 0 if answers[0] == truth else float(result.scores.max(initial=1e-6))

    def report(self) -> Json:
        names = list(dict.fromkeys(self._match.from_data.values()))
        counts = {name: self._confusion[name].total() for name in names if name in self._confusion}
        right = {name: self._confusion[name][name] for name in counts}
        total = sum(counts.values())
        return {
            "top1": share(sum(right.values()), total),
            "top5": share(self._in_top5.total(), total),
            "per_class": {
                name: {
                    "pictures": count,
                    "top1": share(right[name], count),
                    "top5": share(self._in_top5[name], count),
                }
                for name, count in counts.items()
            },
            "confusion": {
                "true": list(counts),
                "predicted": [*names, OTHER],
                "counts": [[self._confusion[truth][answer] for answer in [*names, OTHER]] for truth in counts],
            },
        }

    def resampled(self, weights: Array) -> dict[str, Resampled]:
        truths, is_right = (
            np.array([each[0] for each in self._outcomes], object),
            np.array([each[1] for each in self._outcomes]),
        )
        places = {name: np.flatnonzero(truths == name) for name in self._confusion}
        return {
            name: Resampled(weights[:, at] @ is_right[at], weights[:, at].sum(axis=1)) for name, at in places.items()
        }

    def draw_mistake(self, sample: Sample, result: Result, names: Sequence[str], threshold: float) -> Image.Image:
        assert isinstance(sample.truth, int)
        canvas = ImageCanvas(
            enlarged(shrink_to(sample.read(), _SIDE), _SIDE)
        )  # A tiny picture has no room for captions.
        canvas.caption(f"true: {names[sample.truth]}", TRUTH_COLOR)
        assert isinstance(result, Classes)
        result.top(_ANSWERS_SHOWN).draw_on(canvas)
        return canvas.image
