"""A detector's result."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, overload

import numpy as np

from edgeinfer.api.boxes import areas
from edgeinfer.api.errors import ModelError
from edgeinfer.api.results import box_comparison, box_drawing, seams
from edgeinfer.api.results.canvas import Canvas
from edgeinfer.api.results.classes import ROWS_SHOWN, listed, scored
from edgeinfer.api.results.columns import Column, Corners, take_rows
from edgeinfer.api.results.result import Json, Measure, Reading, Result, TableRow
from edgeinfer.api.results.selection import Postprocessing
from edgeinfer.api.results.transform import Transform, Warp, corners_of
from edgeinfer.api.tensors import Array, Size

MAX_CANDIDATES = 5000
"""Only this many of the strongest boxes enter NMS, whose cost grows with their square."""

_PER_ROW = ("boxes", "scores", "class_ids", "labels", "attached", "track_ids", "columns")


class _SixValues(NamedTuple):
    label: str
    class_id: int
    score: float
    box: tuple[float, float, float, float]
    results: Mapping[str, Result]
    track_id: int | None = None


class Detection(_SixValues):
    """One row. It unpacks to six values, whatever columns it has."""

    columns: Mapping[str, Any] = MappingProxyType({})
    """By column name: this row's value, for the columns in which it has one."""

    @property
    def mask(self) -> Any:
        """`mask`, `keypoints` and `corners` are None if the model doesn't give them."""
        return self.columns.get("mask")

    @property
    def keypoints(self) -> Array | None:
        return self.columns.get("keypoints")

    @property
    def corners(self) -> Array | None:
        return self.columns.get("corners")


class Tracking(NamedTuple):
    alive: frozenset[int]
    """Every track that may be seen again, the hidden ones too."""
    waiting: bool
    """Whether any track is hidden, not yet confirmed, or otherwise in need of the next frame."""
    doubtful: frozenset[int] = frozenset()
    """The tracks that may have passed from one object to another since they were last seen."""
    first_boxes: Mapping[int, Array] = MappingProxyType({})
    """For the tracks that have just got their ids: where each was first seen."""
    unshown: Callable[[], Detections] | None = None
    """Returns the boxes that the tracker received but doesn't pass on, such as a new object's first box."""


@dataclass(frozen=True, eq=False)
class Detections(Result):
    """Boxes as parallel arrays, best first. Index by mask, slice or list for a subset, and by integer for a row.

    Add to it with `columns`, and not with a subclass: selecting and joining give plain `Detections`.
    """

    kind: ClassVar[str] = "detections"
    default_threshold = 0.25
    takes_labels = can_be_joined = stays_drawn = True
    state_readings = (Reading(("count",), "count"),)
    detail_heading = "  x1   y1   x2   y2"

    boxes: Array
    """float32 [N, 4]: x1, y1, x2, y2 in pixels."""
    scores: Array
    class_ids: Array
    labels: tuple[str, ...] = ()
    """One per box. A decoder leaves this empty, and the host fills it in."""
    attached: Mapping[str, tuple[Result | None, ...]] = field(default_factory=dict)
    """By node: its result for each box's crop, or None for a box that it didn't run on."""
    track_ids: Array | None = None
    tracking: Tracking | None = None
    weak: Detections | None = None
    """Boxes below the model's threshold, which only a tracker reads."""
    columns: Mapping[str, Column] = field(default_factory=dict, kw_only=True)
    """By name: extra values for each box, such as masks. They stay with their box through every node."""
    answered_by: str | None = field(default=None, kw_only=True)
    """For a bundle that `distill` made: `student` or `teacher`."""

    def __post_init__(self) -> None:
        for name, column in self.columns.items():
            if not isinstance(column, Column):
                raise TypeError(f"the column {name} is a {type(column).__name__}; wrap it in Column or Points")
            if len(column) != len(self):
                raise ValueError(f"the column {name} has {len(column)} rows, and there are {len(self)} boxes")

    @staticmethod
    def empty() -> Detections:
        return Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @staticmethod
    def join(parts: Sequence[Detections]) -> Detections:
        """All the boxes, in the order given. Track ids are dropped, since two trackers' would clash."""
        weak = [part.weak for part in parts if part.weak]
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
            tuple(label for part in parts for label in part.labels),
            {
                node: tuple(each for part in parts for each in part.attached.get(node, (None,) * len(part)))
                for node in dict.fromkeys(node for part in parts for node in part.attached)
            },
            weak=Detections.join(weak) if weak else None,
            columns={
                name: Column.join([part.columns.get(name, len(part)) for part in parts])
                for name in dict.fromkeys(name for part in parts for name in part.columns)
            },
            answered_by=min(filter(None, (part.answered_by for part in parts)), default=None),
        )

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, selection: int) -> Detection: ...
    @overload
    def __getitem__(self, selection: Array | slice | list[int]) -> Detections: ...
    def __getitem__(self, selection: int | Array | slice | list[int]) -> Detection | Detections:
        rows = np.arange(len(self))[selection]
        if rows.ndim == 0:
            return next(iter(self[[int(rows)]]))
        taken = {name: take_rows(getattr(self, name), rows) for name in _PER_ROW}
        return Detections(**taken, tracking=self.tracking, answered_by=self.answered_by)

    def __iter__(self) -> Iterator[Detection]:
        tracks = [None] * len(self) if self.track_ids is None else list(map(int, self.track_ids.tolist()))
        columns = {name: column.values for name, column in self.columns.items()}
        rows = zip(self.class_ids.tolist(), self.scores.tolist(), self.boxes.tolist(), tracks, strict=True)
        for row, (class_id, score, box, track) in enumerate(rows):
            label = self.labels[row] if self.labels else str(class_id)
            found = Detection(label, class_id, score, tuple(box), _present(self.attached, row), track)
            if columns:
                found.columns = _present(columns, row)
            yield found

    def __repr__(self) -> str:
        rows = (
            f"{each.label}{f' #{each.track_id}' * (each.track_id is not None)} {each.score:.2f} "
            f"at {[round(edge) for edge in each.box]}"
            for each in self[:ROWS_SHOWN]
        )
        return listed(" with ".join(["Detections", *self.columns, *self.attached]), rows, len(self))

    @property
    def masks(self) -> Array | None:
        """A `Mask` for each row. `masks`, `keypoints` and `corners` are None if the model doesn't give them."""
        return self._values_of("mask")

    @property
    def keypoints(self) -> Array | None:
        """float32 [N, points, 3]: x, y and score."""
        return self._values_of("keypoints")

    @property
    def corners(self) -> Array | None:
        """float32 [N, 4, 2]."""
        return self._values_of("corners")

    def _values_of(self, name: str) -> Array | None:
        return self.columns[name].values if name in self.columns else None

    def rotated_boxes(self) -> Array | None:
        """[N, 4, 2], if a column such as `corners` has one for every row. `boxes` are then only their bounds."""
        return next((boxes for each in self.columns.values() if (boxes := each.rotated_boxes()) is not None), None)

    def corners_by_row(self) -> Sequence[Array | None]:
        """[4, 2] for each oriented box, and None for each upright one."""
        column = self.columns.get("corners")
        return list(column.values) if isinstance(column, Corners) else [None] * len(self)

    def attach(self, columns: Mapping[str, tuple[Result | None, ...]]) -> Detections:
        return replace(self, attached={**self.attached, **columns})

    def to_json(self) -> Json:
        rows = []
        for found in self:
            row = scored(*found[:3]) | {"box": [round(edge, 1) for edge in found.box]}
            for name, value in found.columns.items():
                row |= self.columns[name].to_json(name, value)
            if found.track_id is not None:
                row["track_id"] = found.track_id
            if found.results:
                row["results"] = {node: result.to_json() for node, result in found.results.items()}
            rows.append(row)
        return {"detections": rows, "answered_by": self.answered_by} if self.answered_by else {"detections": rows}

    def state(self) -> Json:
        return {"count": len(self), "by_class": dict(sorted(Counter(self.labels).items()))}

    def measures(self) -> Iterator[Measure]:
        for label, count in Counter(self.labels).items():
            yield Measure(label, "count", count, "level")
            yield Measure(label, "peak", count, "peak")

    def good_until(self) -> float:
        return -math.inf if self.tracking and self.tracking.waiting else math.inf

    def without_attached(self, nodes: Collection[str]) -> Detections:
        if not self.attached:
            return self
        attached = {
            node: tuple(None if each is None else each.without_attached(nodes) for each in results)
            for node, results in self.attached.items()
            if node not in nodes
        }
        return replace(self, attached=attached)

    def postprocessed(self, steps: Postprocessing) -> Detections:
        found = self[steps.ranked(self.scores, self.class_ids)[:MAX_CANDIDATES]]
        if not np.isfinite(found.boxes).all():
            raise ModelError("it gave boxes that are not numbers; check normalize and precision")
        rows = np.arange(len(found))[steps.suppress_overlaps(found, steps.wanted)]
        # A box that lies wholly in the padding will be clipped to nothing.
        rows = rows[areas(steps.to_picture.boxes(found.boxes[rows])) > 0][: steps.wanted.max_detections]
        found = steps.finish_rows(found[rows]).transformed(steps.to_picture)
        return replace(found, scores=np.clip(found.scores, 0, 1), labels=steps.labels_of(found.class_ids))

    def transformed(self, transform: Transform) -> Detections:
        columns = self.columns
        if isinstance(transform, Warp):  # Bounds alone would lose how each box is turned.
            corners = corners_of(self.boxes)
            for row, own in enumerate(self.corners_by_row()):
                corners[row] = corners[row] if own is None else own[:, :2]
            boxes, columns = transform.bounds_of(corners), {**columns, "corners": Corners(corners)}
        else:
            boxes = transform.boxes(self.boxes)
        return replace(
            self,
            boxes=boxes,
            attached={
                node: tuple(None if each is None else each.transformed(transform) for each in results)
                for node, results in self.attached.items()
            },
            weak=None if self.weak is None else self.weak.transformed(transform),
            columns={name: column.transformed(transform) for name, column in columns.items()},
        )

    def merged_with_tiles(
        self, parts: Sequence[Detections], tiles: Array, area: Size, steps: Postprocessing
    ) -> Detections:
        return seams.merge_tiles(self, parts, tiles, area, steps)

    def table_rows(self) -> list[TableRow]:
        return [TableRow(each.label, each.score, " ".join(f"{edge:4.0f}" for edge in each.box)) for each in self]

    def draw_on(self, canvas: Canvas) -> None:
        box_drawing.draw_boxes(self, canvas)

    def leaves_trails(self) -> bool:
        return self.tracking is not None

    def draw_trails_on(self, canvas: Canvas, history: Sequence[Detections]) -> None:
        box_drawing.draw_trails(self, canvas, history)

    def self_test_answer(self) -> Json:
        return box_comparison.self_test_answer(self)

    def difference_from(self, expected: Json) -> float:
        return box_comparison.difference(expected, self)

    def strongest_score(self) -> float:
        return float(self.scores.max(initial=0))

    def agreement_with(self, other: Detections, threshold: float, tolerance: float) -> Sequence[float]:
        return box_comparison.agreement(self, other, threshold, tolerance)


def _present(columns: Mapping[str, Any], row: int) -> dict[str, Any]:
    return {name: value for name, column in columns.items() if (value := column[row]) is not None} if columns else {}
