"""Scoring a text reader: the share of whole strings that are right."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from typing import ClassVar

import cv2
from PIL import Image

from edgeinfer.api import Array, Json, Result, Size, Text, class_color
from edgeinfer.datasets import Sample
from edgeinfer.datasets.dataset import Transcript
from edgeinfer.evaluation.class_matching import ClassMatch
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR, Resampled, Scorer, share
from edgeinfer.vision.canvas import ImageCanvas
from edgeinfer.vision.placement import enlarged, shrink_to

_SIDE = 480
_CAPTION_ROOM = 40


class TextScorer(Scorer):
    description = "a text for each picture"
    metric = "accuracy"
    titles: ClassVar[Mapping[str, str]] = {"accuracy": "accuracy", "exact_accuracy": "with case and punctuation"}
    summary_keys = ("accuracy",)
    unit = "pictures"
    draws_thumbnails = True

    def __init__(self, match: ClassMatch, threshold: float = 0) -> None:
        super().__init__(match, threshold)
        self._are_right: list[bool] = []
        self._exact = 0

    def add(self, sample: Sample, result: Result, size: Size) -> float:
        assert isinstance(result, Text)
        assert isinstance(sample.truth, Transcript)
        read, truth = (unicodedata.normalize("NFKC", each.text) for each in (result, sample.truth))
        is_right = _letters_and_digits(read) == _letters_and_digits(truth)
        self._are_right.append(is_right)
        self._exact += read == truth
        return 0 if is_right else max(result.score, 1e-6)

    def report(self) -> Json:
        count = len(self._are_right)
        scores = {"accuracy": share(sum(self._are_right), count), "exact_accuracy": share(self._exact, count)}
        return scores | {"per_class": {Text.kind: {"pictures": count, **scores}} if count else {}}

    def resampled(self, weights: Array) -> dict[str, Resampled]:
        return {Text.kind: Resampled(weights @ self._are_right, weights.sum(axis=1))}

    def draw_mistake(self, sample: Sample, result: Result, names: Sequence[str], threshold: float) -> Image.Image:
        assert isinstance(result, Text)
        assert isinstance(sample.truth, Transcript)
        pixels = enlarged(shrink_to(sample.read(), _SIDE), _SIDE)
        canvas = ImageCanvas(cv2.copyMakeBorder(pixels, _CAPTION_ROOM, 0, 0, 0, cv2.BORDER_CONSTANT))
        canvas.caption(f"true: {sample.truth.text}", TRUTH_COLOR)
        canvas.caption(f"read: {result.text} {result.score:.2f}", class_color(0))
        return canvas.image


def _letters_and_digits(text: str) -> str:
    """In upper case. Many scripts write their vowels as marks. A text of nothing but signs is compared as it is."""
    return "".join(each for each in text.upper() if unicodedata.category(each)[0] in "LMN") or text
