"""What a detection may have besides its box, such as key points or a mask."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from edgeinfer.api import rotated
from edgeinfer.api.results.canvas import Canvas, Color
from edgeinfer.api.results.comparison import json_difference
from edgeinfer.api.results.result import Json
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array


@dataclass(frozen=True, eq=False)
class Column:
    """A value for each detection. The base class holds numbers or text that don't depend on position.

    A subclass says how one value is moved, written, drawn and compared. Selecting and joining are inherited.
    """

    values: Array
    """The first axis is the rows. With dtype object, a row holds any value, or None if it has none."""

    @classmethod
    def of(cls, values: Iterable[Any]) -> Column:
        """Build a column from values that may differ in shape."""
        return cls(_as_objects(values))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> Column:
        return replace(self, values=self.values[rows])

    @staticmethod
    def join(parts: Sequence[Column | int]) -> Column:
        """Concatenate columns. An integer part is that many empty rows, for a model that lacks this column."""
        first, *others = columns = [each for each in parts if isinstance(each, Column)]
        if any(type(each) is not type(first) for each in others):
            raise TypeError(f"columns of one name are of different types: {[type(each).__name__ for each in columns]}")
        filled = [each.values for each in columns if len(each)] or [first.values]
        if len({(each.shape[1:], each.dtype) for each in filled}) == 1 and not any(
            each for each in parts if not isinstance(each, Column)
        ):
            return replace(first, values=np.concatenate(filled))
        rows = (value for each in parts for value in (each.values if isinstance(each, Column) else [None] * each))
        return replace(first, values=_as_objects(rows))

    def transformed(self, transform: Transform) -> Column:
        return with_values(self, [None if value is None else self.move(value, transform) for value in self.values])

    def move(self, value: Any, transform: Transform) -> Any:
        return value

    def merge(self, value: Any, other: Any) -> Any:
        """Merge the values of one object's two pieces, cut by a seam between tiles. None keeps them apart."""
        return value if type(self).move is Column.move else None

    def to_json(self, name: str, value: Any) -> Json:
        """The keys that this value adds to its detection's JSON."""
        array = np.asarray(value)
        return {name: (array.astype(np.float64).round(4) if array.dtype.kind == "f" else array).tolist()}

    def rotated_boxes(self) -> Array | None:
        """[N, 4, 2], if the values are the objects' rotated boxes, which are then used to measure overlap."""
        return None

    def draw_on(self, canvas: Canvas, value: Any, color: Color) -> None:
        """Draw one value. `color` is the colour of its box."""

    def caption(self, value: Any) -> str:
        """Words to add to its box's tag."""
        return ""

    def difference_from(self, expected: Json, found: Json, size: float) -> float:
        """How far two `to_json` values differ, on the scale of a score. `size` is the box's longer side."""
        return json_difference(expected, found)


@dataclass(frozen=True, eq=False)
class Points(Column):
    """[N, points, 2 or more]: x and y in pixels, and then anything else, such as a score."""

    def __post_init__(self) -> None:
        if self.values.dtype != object and len(self) and (self.values.ndim < 3 or self.values.shape[-1] < 2):
            raise ValueError(f"Points need [boxes, points, 2 or more], and these are {list(self.values.shape)}")

    def move(self, value: Array, transform: Transform) -> Array:
        return np.concatenate([transform.points(value[..., :2]), value[..., 2:]], axis=-1, dtype=np.float32)

    def to_json(self, name: str, value: Array) -> Json:
        rounded = value.astype(np.float64).round(4)
        rounded[..., :2] = value[..., :2].astype(np.float64).round(1)
        return {name: rounded.tolist()}

    def difference_from(self, expected: Json, found: Json, size: float) -> float:
        """A point's move counts as a share of its box, wherever in the frame that is."""
        one, other = (np.array(list(each.values()), np.float64) for each in (expected, found))
        if one.shape != other.shape:
            return 1
        gaps = np.abs(one - other)
        gaps[..., :2] /= size
        return float(gaps.max(initial=0))


@dataclass(frozen=True, eq=False)
class Corners(Points):
    """[N, 4, 2], under the name `corners`: an oriented box or a region of text, clockwise from its own top left."""

    def merge(self, value: Array, other: Array) -> Array | None:
        """The merged box takes the angle of the larger piece, which is the more reliable."""
        smaller, larger = sorted((value, other), key=lambda each: float(rotated.areas(each)))
        return rotated.around(larger, smaller) if rotated.areas(larger) > 0 else None

    def rotated_boxes(self) -> Array | None:
        return None if any(each is None for each in self.values) else np.array([*self.values]).reshape(-1, 4, 2)

    def draw_on(self, canvas: Canvas, value: Array, color: Color) -> None:
        canvas.line(value[[0, 1, 2, 3, 0]], color)

    def difference_from(self, expected: Json, found: Json, size: float) -> float:
        """Near 45 degrees, the least change makes another corner the first."""
        turned = ({name: np.roll(each, turns, axis=0) for name, each in found.items()} for turns in range(4))
        return min(Points.difference_from(self, expected, each, size) for each in turned)


def with_values(column: Column, values: Sequence[Any]) -> Column:
    """The column with new values. A dense array stays dense if the values still share one shape."""
    is_dense = column.values.dtype != object and len({np.shape(each) for each in values}) == 1
    return replace(column, values=np.array(values) if is_dense else _as_objects(values)) if values else column


def take_rows(column: Any, rows: Array) -> Any:
    """Select rows from a per-row field of `Detections`, or from a mapping of such fields."""
    if isinstance(column, np.ndarray | Column):
        return column[rows]
    if isinstance(column, Mapping):
        return {name: take_rows(each, rows) for name, each in column.items()}
    return column if column is None else tuple([column[row] for row in rows.tolist()]) if len(column) else ()


def _as_objects(values: Iterable[Any]) -> Array:
    return np.fromiter(values, object)
