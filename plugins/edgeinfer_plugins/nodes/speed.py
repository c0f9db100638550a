"""Gives each track its speed over the ground."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass, field, replace
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field, field_validator

from edgeinfer.api import (
    Array,
    Column,
    Detections,
    Frame,
    Json,
    Node,
    Outline,
    PerSource,
    PluginOptions,
    Point,
    Polygon,
    Result,
)

SPEED = "speed_kmh"

_KMH = 3.6
_WINDOW_SECONDS, _LEAST_SECONDS, _FEWEST_STEPS = 1.5, 0.4, 3
_EDGE = 0.004
_JITTER = 0.001
"""The minimum error assumed for a box's edge, as a fraction of the frame's height."""
_MOST_ERROR_KMH, _MOST_ERROR_SHARE = 1.5, 0.04
_STANDING_KMH, _SLOWEST_SHOWN_KMH = 1, 2

Metres = Annotated[float, Field(gt=0, le=10_000)]


class SpeedOptions(PluginOptions):
    points: PerSource[Polygon] = Field(description="The four corners of a rectangle on the ground, in order around it.")
    metres: PerSource[list[Metres]] = Field(
        description="The rectangle's real size in metres, as [width, length]. The width runs from the first corner to"
        " the second, and the length from the second to the third."
    )

    @field_validator("points")
    @classmethod
    def _check_corners(cls, points: list[Point]) -> list[Point]:
        if len(points) != 4:
            raise ValueError(f"a rectangle has four corners, but this has {len(points)} points; give each once")
        if not cv2.isContourConvex(np.array(points, np.float32)):
            raise ValueError("one corner is pointing inward, which no view of a rectangle has; check the points")
        return points

    @field_validator("metres")
    @classmethod
    def _check_sides(cls, metres: list[float]) -> list[float]:
        if len(metres) != 2:
            raise ValueError("expected the rectangle's width and length, as in [7, 25]")
        return metres


@dataclass(frozen=True, eq=False)
class Speeds(Column):
    def to_json(self, name: str, value: float) -> Json:
        return {name: round(value, 1)}

    def caption(self, value: float) -> str:
        return f"at {value:.0f} km/h" if value > _SLOWEST_SHOWN_KMH else ""


@dataclass
class _Path:
    steps: deque[tuple[float, float, float, float]] = field(default_factory=deque)
    """The clock, x and y on the ground, and how far those may be wrong."""
    kmh: float | None = None

    def add(self, clock: float, x: float, y: float, error: float) -> None:
        self.steps.append((clock, x, y, error))
        while len(self.steps) > _FEWEST_STEPS and clock - self.steps[0][0] > _WINDOW_SECONDS:
            self.steps.popleft()
        if len(self.steps) >= _FEWEST_STEPS and clock - self.steps[0][0] >= _LEAST_SECONDS - 1e-6:
            kmh, doubt = _fitted(np.array(self.steps))
            if doubt <= max(_MOST_ERROR_KMH, _MOST_ERROR_SHARE * kmh):
                self.kmh = kmh


class Speed(Node):
    """It follows the middle of each box's bottom edge. A track has no speed until one is fairly certain."""

    name = "speed"
    Options = SpeedOptions
    accepts = produces = Detections.kind
    stateful = True
    tracks = "needs"
    columns = (SPEED,)

    def __init__(self, options: SpeedOptions) -> None:
        self._points, (width, length) = options.points, options.metres
        ground = [[0, 0], [width, 0], [width, length], [0, length]]
        matrix = cv2.getPerspectiveTransform(np.array(options.points, np.float32), np.array(ground, np.float32))
        self._to_ground = matrix * np.sign(matrix[2] @ [*options.points[0], 1])
        self._paths: dict[int, _Path] = {}

    def outline(self) -> Outline:
        return Outline("", self._points)

    def process(self, frame: Frame, given: Result | None) -> Detections:
        assert isinstance(given, Detections)
        assert given.tracking
        assert given.track_ids is not None
        kept = given.tracking.alive - given.tracking.doubtful
        self._paths = {track: path for track, path in self._paths.items() if track in kept}
        speeds = []
        boxes = (given.boxes / (*frame.picture.size, *frame.picture.size)).tolist()
        for track, (left, _, right, bottom) in zip(given.track_ids.tolist(), boxes, strict=True):
            path = self._paths.setdefault(track, _Path())
            # A box that the frame cuts shrinks or grows, and its middle moves at half the object's speed.
            is_whole = left > _EDGE and max(right, bottom) < 1 - _EDGE
            here, beside = (self._on_the_ground((left + right) / 2, bottom + each) for each in (0, _JITTER))
            if is_whole and here and beside:
                path.add(frame.clock, *here, math.dist(here, beside))
            speeds.append(path.kmh)
        # Keep frames coming, or a gate would repeat the speed of an object that has just stopped.
        waiting = given.tracking.waiting or any(each and each > _STANDING_KMH for each in speeds)
        columns = {**given.columns, SPEED: Speeds.of(speeds)}
        return replace(given, columns=columns, tracking=given.tracking._replace(waiting=waiting))

    def _on_the_ground(self, x: float, y: float) -> tuple[float, float] | None:
        """The position on the ground in metres, or None above the horizon."""
        across, along, depth = (self._to_ground @ (x, y, 1)).tolist()
        return (across / depth, along / depth) if depth > 0 else None


def _fitted(steps: Array) -> tuple[float, float]:
    """The speed of the straight run that fits best, and its standard error. Distant places count for less."""
    weights = 1 / np.maximum(steps[:, 3], 1e-9) ** 2
    centred = steps[:, :3] - weights @ steps[:, :3] / weights.sum()
    times, places = centred[:, 0], centred[:, 1:]
    spread = weights @ times**2
    velocity = (weights * times) @ places / spread
    scatter = weights @ ((places - np.outer(times, velocity)) ** 2).sum(axis=1) / (2 * (len(steps) - 2))
    return math.hypot(*velocity) * _KMH, math.sqrt(max(scatter, 1) / spread) * _KMH
