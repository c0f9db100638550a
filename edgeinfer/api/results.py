"""What models and nodes produce, and how each appears in a record."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from edgeinfer.api.tensors import Array

Json = dict[str, Any]

FRAME = "frame"
"""The kind of what a source gives. Every other kind is named by a `Result` class."""


class Event(NamedTuple):
    """Something that happened on one frame. The host adds the node, the source and the time."""

    type: str
    details: Json


class Outline(NamedTuple):
    """What a result draws on its frame. With no points, the text is a caption."""

    text: str
    points: Sequence[tuple[float, float]] = ()
    """Fractions of the frame. Two make a line, with an arrow across it, and more make a polygon."""
    lit: bool = False


class Result(ABC):
    """The output of one node for one frame. Results are shared between nodes, so they never change."""

    kind: ClassVar[str]

    @abstractmethod
    def to_json(self) -> Json:
        """Plain Python values only: NumPy's scalars and NaN are not JSON."""

    def state(self) -> Json | None:
        """The part that holds from frame to frame, such as counts. A change of it is news."""
        return None

    def events(self) -> Sequence[Event]:
        return ()

    def outline(self) -> Outline | None:
        return None

    def good_until(self) -> float:
        """By the frames' clock. From then on it can't be repeated, so gates pass a frame although nothing moves."""
        return math.inf


@dataclass(frozen=True)
class Gate(Result):
    """Stands for the frame itself. While it is shut, the nodes after it don't run and their last results repeat."""

    kind: ClassVar[str] = FRAME

    is_open: bool
    held_s: float
    """For how long it has been shut, in all, by the frames' clock."""

    def to_json(self) -> Json:
        return {"open": self.is_open}


class Detection(NamedTuple):
    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]
    results: Mapping[str, Result]
    track_id: int | None = None


class Tracking(NamedTuple):
    alive: frozenset[int]
    """Every track that may be seen again, the hidden ones too."""
    waiting: bool
    """Whether any is hidden, or not yet confirmed."""


@dataclass(frozen=True, eq=False)
class Detections(Result):
    """Boxes as parallel arrays, best first. Index with a mask or with positions; iterate for rows."""

    kind: ClassVar[str] = "detections"

    boxes: Array
    """float32 [N, 4]: x1, y1, x2, y2 in pixels."""
    scores: Array
    class_ids: Array
    labels: tuple[str, ...] = ()
    """One per box. A decoder leaves this empty, and the host fills it in."""
    attached: Mapping[str, tuple[Result | None, ...]] = field(default_factory=dict)
    """By node: what it made of each box's crop, or None for a box that it didn't look at."""
    track_ids: Array | None = None
    tracking: Tracking | None = None
    weak: Detections | None = None
    """Boxes below the model's threshold, which only a tracker reads."""

    @staticmethod
    def empty() -> Detections:
        return Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """All the boxes, in the order given."""
        weak = [part.weak for part in parts if part.weak]
        nodes = dict.fromkeys(node for part in parts for node in part.attached)
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
            tuple(label for part in parts for label in part.labels),
            {
                node: tuple(each for part in parts for each in part.attached.get(node, (None,) * len(part)))
                for node in nodes
            },
            weak=Detections.join(weak) if weak else None,
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, selection: Array | slice | list[int]) -> Detections:
        rows = np.arange(len(self))[selection]
        picked = rows.tolist()
        return Detections(
            self.boxes[rows],
            self.scores[rows],
            self.class_ids[rows],
            tuple(self.labels[row] for row in picked) if self.labels else (),
            {node: tuple(column[row] for row in picked) for node, column in self.attached.items()},
            None if self.track_ids is None else self.track_ids[rows],
            self.tracking,
        )

    def __iter__(self) -> Iterator[Detection]:
        columns = zip(self.class_ids.tolist(), self.scores.tolist(), self.boxes.tolist(), strict=True)
        for row, (class_id, score, box) in enumerate(columns):
            results = {node: found for node, all_ in self.attached.items() if (found := all_[row]) is not None}
            label = self.labels[row] if self.labels else str(class_id)
            yield Detection(
                label,
                class_id,
                score,
                tuple(box),
                results,
                None if self.track_ids is None else int(self.track_ids[row]),
            )

    def attach(self, columns: Mapping[str, tuple[Result | None, ...]]) -> Detections:
        return replace(self, attached={**self.attached, **columns})

    def to_json(self) -> Json:
        rows = []
        for found in self:
            row = _scored(found) | {"box": [round(edge, 1) for edge in found.box]}
            if found.track_id is not None:
                row["track_id"] = found.track_id
            if found.results:
                row["results"] = {node: result.to_json() for node, result in found.results.items()}
            rows.append(row)
        return {"detections": rows}

    def state(self) -> Json:
        return {"count": len(self), "by_class": dict(sorted(Counter(self.labels).items()))}

    def good_until(self) -> float:
        return -math.inf if self.tracking and self.tracking.waiting else math.inf


class ClassScore(NamedTuple):
    label: str
    class_id: int
    score: float


@dataclass(frozen=True, eq=False)
class Classes(Result):
    """A classifier's answers as parallel arrays, best first. Iterate for rows."""

    kind: ClassVar[str] = "classes"

    scores: Array
    class_ids: Array
    labels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[ClassScore]:
        for row, (class_id, score) in enumerate(zip(self.class_ids.tolist(), self.scores.tolist(), strict=True)):
            yield ClassScore(self.labels[row] if self.labels else str(class_id), class_id, score)

    def to_json(self) -> Json:
        return {"classes": [_scored(row) for row in self]}

    def state(self) -> Json:
        return {"label": next((row.label for row in self), None)}


@dataclass(frozen=True, eq=False)
class Embedding(Result):
    kind: ClassVar[str] = "embedding"

    vector: Array

    def to_json(self) -> Json:
        return {"embedding": [float(f"{value:.7g}") for value in self.vector.tolist()]}


def _scored(row: Detection | ClassScore) -> Json:
    return {"label": row.label, "class_id": row.class_id, "score": round(row.score, 4)}
