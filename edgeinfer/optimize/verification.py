"""Comparing a rewritten model with its original: on the footage, on labelled data, and for speed."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import numpy as np

from edgeinfer.api import Array, Result
from edgeinfer.api.results.comparison import SLACK
from edgeinfer.datasets import Dataset
from edgeinfer.evaluation.evaluate import score
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.model import Model

_USUAL_TOLERANCE = 0.1
_TIMING_ROUNDS = 15


def answers_of(model: Model, pictures: Sequence[Array]) -> list[Result]:
    """The model's results at a lowered threshold, so that an answer whose score dips slightly can still be matched."""
    lowest = max(model.selection.threshold - SLACK, 0.01) if model.result_type.default_threshold else 0
    return [model.infer(each, replace(model.selection, threshold=lowest, top_k=20)) for each in pictures]


def agreement(
    original: Sequence[Result], rewritten: Sequence[Result], threshold: float, tolerance: float = _USUAL_TOLERANCE
) -> float | None:
    """The share of each model's confident answers that the other gives too. None if neither has any."""
    pairs = zip(original, rewritten, strict=True)
    kept = [each for one, other in pairs for each in one.agreement_with(other, threshold, tolerance)]
    return round(float(np.mean(kept)), 6) if kept else None


def accuracy(model: Model, data: Dataset, split: str) -> float:
    return score(model, data, split, usable_cores())


def milliseconds(models: Sequence[Model], pictures: Sequence[Array], rounds: int = _TIMING_ROUNDS) -> list[float]:
    """Each model's median time from picture to result. Models take turns, so that a busy moment slows all alike."""

    def once(model: Model, picture: Array) -> float:
        started = time.perf_counter()
        model.infer(picture)
        return (time.perf_counter() - started) * 1000

    turns = [[once(model, pictures[n % len(pictures)]) for model in models] for n in range(rounds)]
    return [round(median(times), 2) for times in zip(*turns, strict=True)]
