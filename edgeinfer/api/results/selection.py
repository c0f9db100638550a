"""Filtering and ranking a decoder's candidates by the user's options."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from edgeinfer.api import rotated
from edgeinfer.api.boxes import suppress
from edgeinfer.api.errors import ModelError
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array

if TYPE_CHECKING:
    from edgeinfer.api.results.detections import Detections

_SCORE_SLACK = 0.05  # Quantisation can carry a score a little past its bounds.


@dataclass(frozen=True)
class Selection:
    """The options of a model that choose among its answers."""

    threshold: float
    iou: float = 0.65
    agnostic_nms: bool = False
    max_detections: int = 300
    top_k: int = 5
    class_ids: frozenset[int] | None = None


EVERYTHING = Selection(threshold=0.001, top_k=1000)
"""The selection for comparing results, so that an answer near the user's threshold can't cause a mismatch."""


def non_maximum_suppression(found: Detections, wanted: Selection) -> Array:
    groups = None if wanted.agnostic_nms else found.class_ids
    if (corners := found.rotated_boxes()) is not None:
        return rotated.suppress(corners, found.scores, wanted.iou, groups)
    return suppress(found.boxes, found.scores, wanted.iou, groups)


@dataclass(frozen=True)
class Postprocessing:
    """The settings and steps that turn a decoded result into the final one."""

    wanted: Selection
    labels: Sequence[str] | None = None
    to_picture: Transform = field(default_factory=Transform)
    suppress_overlaps: Callable[[Detections, Selection], Array | slice] = non_maximum_suppression
    finish_rows: Callable[[Detections], Detections] = lambda found: found
    """`suppress_overlaps` and `finish_rows` come from the decoder."""

    def ranked(self, scores: Array, class_ids: Array) -> Array:
        """The positions of the wanted answers, best first. Raises `ModelError` if the scores aren't probabilities."""
        if len(scores) and not (scores.min() >= -_SCORE_SLACK and scores.max() <= 1 + _SCORE_SLACK):
            raise ModelError(
                f"it gave scores from {scores.min():.3g} to {scores.max():.3g}, which are not probabilities; "
                "check family and normalize, and for a classifier set `activation: softmax`"
            )
        kept = scores >= self.wanted.threshold
        if self.wanted.class_ids is not None:
            kept &= np.isin(class_ids, list(self.wanted.class_ids))
        rows = np.flatnonzero(kept)
        return rows[np.argsort(-scores[rows], kind="stable")]

    def labels_of(self, class_ids: Array) -> tuple[str, ...]:
        ids, labels = class_ids.tolist(), self.labels
        if labels is None:
            return tuple(map(str, ids))
        if stray := [each for each in ids if not 0 <= each < len(labels)]:
            raise ModelError(
                f"it gave class {stray[0]}, but has only {len(labels)} labels; check labels and label_offset"
            )
        return tuple(labels[each] for each in ids)
