"""The scorer for each `task` of a data set. A new one is a file in this folder and a line in `SCORERS`."""

from __future__ import annotations

from edgeinfer.api import Anomaly, Classes, Detections, Embedding, Text
from edgeinfer.datasets.shapes import CORNERS, KEYPOINTS, MASK
from edgeinfer.evaluation.scorers.anomalies import AnomalyScorer
from edgeinfer.evaluation.scorers.boxes import BoxScorer
from edgeinfer.evaluation.scorers.classes import ClassScorer
from edgeinfer.evaluation.scorers.masks import MaskScorer
from edgeinfer.evaluation.scorers.oriented_boxes import OrientedBoxScorer
from edgeinfer.evaluation.scorers.poses import PoseScorer
from edgeinfer.evaluation.scorers.scorer import Scorer
from edgeinfer.evaluation.scorers.text import TextScorer

SCORERS: dict[str, type[Scorer]] = {
    MASK: MaskScorer,
    KEYPOINTS: PoseScorer,
    CORNERS: OrientedBoxScorer,
    Classes.kind: ClassScorer,
    Detections.kind: BoxScorer,
    Text.kind: TextScorer,
    Anomaly.kind: AnomalyScorer,
}

TITLES = {key: title for each in SCORERS.values() for key, title in each.titles.items()} | {"agreement": "agreement"}
"""The title for each score's key. Agreement with another model stands in for a score where there are no labels."""

_DESCRIPTIONS = {Embedding.kind: "embeddings"} | {kind: each.description for kind, each in SCORERS.items()}


def metric_of(kind: str) -> str:
    """The key of the score by which models of this kind are compared, such as `top1`."""
    return SCORERS[kind].metric


def describe_kind(kind: str) -> str:
    return _DESCRIPTIONS.get(kind, kind)
