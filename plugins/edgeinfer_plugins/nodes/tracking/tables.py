"""What the tracker knows of a frame's boxes and of its tracks, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from edgeinfer.api import Array, Detections, Size
from edgeinfer_plugins.nodes.tracking.appearance import Looks
from edgeinfer_plugins.nodes.tracking.kalman import Motions

UNCONFIRMED = 0

_EDGE = 0.01

Table = TypeVar("Table")


@dataclass
class Sightings:
    boxes: Array
    scores: Array
    labels: Array
    """Classes are compared by name, since two joined models each count their ids from 0."""
    looks: Array
    is_strong: Array
    """Whether it passed the model's threshold."""
    is_cut: Array
    """[N, 2]: whether the frame's edge cuts its width, and its height."""

    @staticmethod
    def of(found: Detections, strong: int, looks: Looks, size: Size) -> Sightings:
        """The first `strong` boxes passed the threshold."""
        boxes = found.boxes.astype(np.float32)
        is_cut = (boxes[:, :2] < _EDGE * max(size)) | (boxes[:, 2:] > np.subtract(size, _EDGE * max(size)))
        labels, is_strong = np.array(found.labels, object), np.arange(len(found)) < strong
        return Sightings(boxes, found.scores, labels, looks.of(boxes), is_strong, is_cut)


@dataclass
class Tracks:
    ids: Array
    labels: Array
    class_ids: Array
    conviction: Array
    """By how much its class has outscored all others."""
    hits: Array
    misses: Array
    sure_steps: Array
    """The number of consecutive matches in which the track's identity was not in doubt."""
    seen_at: Array
    first_boxes: Array
    looks: Array
    """A running mean."""
    last: Sightings
    motions: Motions

    @staticmethod
    def starting_with(seen: Sightings, class_ids: Array, clock: float) -> Tracks:
        zeros = np.zeros(len(class_ids), np.int64)
        return Tracks(
            ids=zeros + UNCONFIRMED,
            labels=seen.labels.copy(),
            class_ids=class_ids.astype(np.int64),
            conviction=seen.scores.astype(float),
            hits=zeros + 1,
            misses=zeros.copy(),
            sure_steps=zeros.copy(),
            seen_at=zeros + float(clock),
            first_boxes=seen.boxes.copy(),
            looks=seen.looks.copy(),
            last=seen,
            motions=Motions.starting_at(seen.boxes),
        )


def joined(first: Table, second: Table) -> Table:
    pairs = zip(vars(first).values(), vars(second).values(), strict=True)
    return type(first)(*(np.concatenate(pair) if isinstance(pair[0], np.ndarray) else joined(*pair) for pair in pairs))


def taken(table: Table, rows: Array) -> Table:
    columns: Any = vars(table).values()
    return type(table)(*(each.take(rows, 0) if isinstance(each, np.ndarray) else taken(each, rows) for each in columns))
