"""What the kinds of result share when they compare one answer with another."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from edgeinfer.api.tensors import Array

STRONGEST = 5
"""A self-test holds this many of the best answers."""
SLACK = 0.15
"""A score may cross the threshold, or two classes change places, by this much without counting as a change."""


def json_difference(expected: Any, found: Any, key: str = "") -> float:
    """The largest difference between numbers: absolute up to 1, and relative above. Any other change counts as 1."""
    if isinstance(expected, Mapping) and isinstance(found, Mapping) and expected.keys() == found.keys():
        return max((json_difference(expected[name], found[name], str(name)) for name in expected), default=0)
    if isinstance(expected, list | tuple) and isinstance(found, list | tuple) and len(expected) == len(found):
        return max((json_difference(one, other, key) for one, other in zip(expected, found, strict=True)), default=0)
    if _is_number(expected) and _is_number(found) and key.rpartition("_")[2] not in ("id", "ids"):
        return float(abs(expected - found) / max(abs(expected), abs(found), 1))
    return float(expected != found)


def score_difference(expected: Array, found: Array, same: Array) -> float:
    """The largest change in a score. `same` is [expected, found]: whether the two are one answer."""
    gaps = np.where(same, np.abs(expected[:, None] - found), np.inf)
    moved = np.minimum(gaps.min(axis=1, initial=np.inf), expected)  # One that is missing has lost all its score.
    # An unexpected answer may have ranked just below the weakest expected one, so only its excess over that counts.
    weakest = expected.min() if len(expected) >= STRONGEST else 0
    appeared = found[~same.any(axis=0)] - weakest
    return float(max(moved.max(initial=0), appeared.max(initial=0)))


def self_test_row(label: str, class_id: int, score: float) -> dict[str, Any]:
    """The score keeps four significant figures, since a model may give only tiny scores for a stock photo."""
    return {"class_id": class_id, "label": label, "score": float(f"{score:.4g}")}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
