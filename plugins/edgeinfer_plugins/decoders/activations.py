"""Logits to probabilities, without overflow."""

from __future__ import annotations

import math

import numpy as np

from edgeinfer.api import Array


def sigmoid(logits: Array) -> Array:
    probabilities: Array = 0.5 + 0.5 * np.tanh(0.5 * logits)
    return probabilities


def logit(threshold: float) -> float:
    """The inverse of `sigmoid`, lowered slightly so that rounding never drops a score that is at the threshold."""
    return math.log(max(threshold, 1e-30) / max(1 - threshold, 1e-30)) - 1e-4


def softmax(logits: Array) -> Array:
    """Over the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    probabilities: Array = weights / weights.sum(axis=-1, keepdims=True)
    return probabilities


def are_shares(values: Array) -> bool:
    """Whether the last axis has been through a softmax. In 8 bits, each value may have been rounded by 1/512."""
    slack = min(0.02 + values.shape[-1] / 512, 0.5)
    return bool(values.min() >= -0.01 and np.abs(values.sum(axis=-1) - 1).max() <= slack)
