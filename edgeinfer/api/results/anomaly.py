"""How far a picture is from the good ones that a model has learnt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from edgeinfer.api.errors import ModelError
from edgeinfer.api.results.canvas import Canvas
from edgeinfer.api.results.result import Json, Measure, Reading, Result, TableRow
from edgeinfer.api.results.selection import Postprocessing
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array

_ZOOM = 8
_PEAK_SHARE = 0.8
_HEAT = ((0.7, (255, 230, 0)), (1, (255, 120, 0)), (1.5, (255, 0, 0)))
"""Each colour begins at this multiple of the threshold."""
_GOOD, _BAD = (140, 240, 140), (255, 120, 110)
_MARGIN = 0.1


@dataclass(frozen=True, eq=False)
class Anomaly(Result):
    """A score of 0.5 is at the threshold that training chose."""

    kind: ClassVar[str] = "anomaly"
    default_threshold = 0.5
    state_readings = (Reading(("anomalous",), "alarm"),)
    detail_heading = "  x1   y1   x2   y2"

    heat: Array = field(repr=False)
    """float32 [rows, columns]: a score for each part of the picture."""
    extent: Array = field(repr=False)
    """x1, y1, x2, y2: the area that `heat` covers."""
    threshold: float = 0.5
    to_frame: Sequence[Transform] = field(default=(), repr=False)
    """The transforms that lead from the pixels of `extent` to the frame, in order."""

    @property
    def score(self) -> float:
        return float(self.heat.max())

    @property
    def anomalous(self) -> bool:
        return self.score >= self.threshold

    @property
    def box(self) -> tuple[float, ...]:
        """x1, y1, x2, y2 of the area around the highest score."""
        import cv2

        _, parts, stats, _ = cv2.connectedComponentsWithStats((self.heat >= _PEAK_SHARE * self.score).astype(np.uint8))
        left, top, width, height = stats[int(parts.flat[self.heat.argmax()]), :4]
        box = self._placed(np.array([[left, top], [left + width, top + height]])).ravel()
        for transform in self.to_frame:
            box = transform.boxes(box)[0]
        return tuple(box.tolist())

    def __repr__(self) -> str:
        return "Anomaly(anomalous={anomalous}, score={score}, box={box})".format_map(self.to_json())

    def to_json(self) -> Json:
        return {"anomalous": self.anomalous, "score": round(self.score, 4), "box": [round(x, 1) for x in self.box]}

    def state(self) -> Json:
        return {"anomalous": self.anomalous}

    def measures(self) -> list[Measure]:
        return [Measure("anomalous" if self.anomalous else "good", "share", 1, "level")]

    def postprocessed(self, steps: Postprocessing) -> Anomaly:
        if not np.isfinite(self.heat).all():
            raise ModelError("it gave a map that is not numbers; check normalize and precision")
        return replace(self, threshold=steps.wanted.threshold).transformed(steps.to_picture)

    def transformed(self, transform: Transform) -> Anomaly:
        return replace(self, to_frame=(*self.to_frame, transform))

    def table_rows(self) -> list[TableRow]:
        place = " ".join(f"{edge:4.0f}" for edge in self.box)
        return [TableRow("anomalous", self.score, place) if self.anomalous else TableRow("good", self.score)]

    def draw_on(self, canvas: Canvas) -> None:
        import cv2

        smooth = cv2.resize(self.heat, None, fx=_ZOOM, fy=_ZOOM, interpolation=cv2.INTER_CUBIC)
        for multiple, color in _HEAT:
            is_hot = smooth >= min(multiple * self.threshold, (1 + self.threshold) / 2)
            for outline in cv2.findContours(is_hot.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
                points = self._placed((np.resize(outline, (max(len(outline), 3), 2)) + 0.5) / _ZOOM)
                for transform in self.to_frame:
                    points = transform.points(points)
                canvas.fill(points, color, 0.22)
        canvas.caption(f"{self.table_rows()[0].label} {self.score:.2f}", _BAD if self.anomalous else _GOOD)

    def self_test_answer(self) -> Json:
        """The box is left out, since its place in a good picture is random."""
        return {"score": round(self.score, 4), "mean": round(float(self.heat.mean()), 4)}

    def difference_from(self, expected: Json) -> float:
        return float(max(abs(each - expected[key]) for key, each in self.self_test_answer().items()))

    def agreement_with(self, other: Anomaly, threshold: float, tolerance: float) -> Sequence[float]:
        is_same = (self.score >= threshold) == (other.score >= threshold)
        return [abs(self.score - other.score) <= (max(tolerance, _MARGIN) if is_same else _MARGIN / 2)]

    def _placed(self, cells: Array) -> Array:
        return np.asarray(self.extent[:2] + cells * (self.extent[2:] - self.extent[:2]) / self.heat.shape[::-1])
