"""Holds back the frames in which nothing has changed."""

from __future__ import annotations

import math
import threading
from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from edgeinfer.api import (
    FRAME,
    Array,
    Fraction,
    Frame,
    Gate,
    Json,
    Node,
    PerSource,
    Picture,
    PluginOptions,
    Polygon,
    Result,
    Seconds,
    Size,
    Stillness,
)

_CELLS = 160 * 90
_NOISE_MULTIPLE = 7.5  # Times the median change, this is five standard deviations.
_GRADUAL_GAIN = 1.25


class MotionOptions(PluginOptions):
    threshold: int = Field(
        default=25,
        ge=1,
        le=255,
        description="How much a pixel's brightness must change to count as motion, on a scale of 0 to 255.",
    )
    min_area: Fraction = Field(
        default=0.0005, description="The fraction of the frame that must change to count as motion."
    )
    mask: PerSource[list[Polygon]] = Field(
        default=[], description="Polygons in which motion is ignored, such as around a clock or a tree."
    )
    interval: Seconds = Field(
        default=30, description="After this many seconds with no frame passed, one frame passes even without motion."
    )
    hold: float = Field(default=0, ge=0, description="Seconds for which frames keep passing after a change.")
    idle: Literal["all", "keyframes"] = Field(
        default="all",
        description="Which frames of a video are decoded while nothing moves. Decoding only key frames saves CPU time.",
    )
    longest_idle: Seconds = Field(
        default=3,
        description="With `idle: keyframes`, a video whose key frames are more than this many seconds apart is "
        "decoded in full.",
    )


@dataclass(frozen=True)
class Movement(Gate):
    seen: bool

    def to_json(self) -> Json:
        return {"motion": self.seen}


class Motion(Node, Stillness):
    """Compares each frame with the last that passed, and not with the one before, so that slow movement adds up."""

    name = "motion"
    Options = MotionOptions
    accepts = produces = FRAME
    stateful = True

    def __init__(self, options: MotionOptions) -> None:
        self._options = options
        self._size = Size(0, 0)
        self._file: str | None = None
        self._clock = self._passed_at = self._moved_at = -math.inf
        self._is_still, self._lock = False, threading.Lock()
        self.stillness, self.longest_idle = self if options.idle == "keyframes" else None, options.longest_idle

    def process(self, frame: Frame, given: Result | None) -> Movement:
        with self._lock:
            return self._process(frame)

    def wake(self) -> None:
        self._passed_at = -math.inf

    def is_still(self) -> bool:
        return self._is_still

    def shows_change(self, picture: Picture) -> bool:
        with self._lock:
            return picture.size != self._size or self._differs(self._cells_of(picture))

    def _process(self, frame: Frame) -> Movement:
        options, clock = self._options, frame.clock
        is_first = frame.picture.size != self._size or frame.video != self._file or clock < self._clock
        if is_first:
            self._start(frame.picture.size, frame.video)
        cells = self._cells_of(frame.picture)
        seen = is_first or self._differs(cells)
        if seen:
            self._moved_at = clock
        self._is_still = not (seen or clock - self._moved_at < options.hold or self._passed_at == -math.inf)
        if is_open := not self._is_still or clock - self._passed_at >= options.interval:
            self._reference, self._passed_at = cells, clock
        # Kept in the node's memory, since a tracker's clock would jump if a reload lost this value.
        if held_s := frame.idle_s if is_open else clock - self._clock:
            self.memory.update(lambda kept: {"held_s": kept.get("held_s", 0) + held_s})
        self._clock = clock
        return Movement(is_open, self.memory.value.get("held_s", 0), seen)

    def _start(self, size: Size, video: str | None) -> None:
        self._size, self._file = size, video
        scale = min(math.sqrt(_CELLS / (size.width * size.height)), 0.5)
        self._grid = Size(*(max(1, round(side * scale)) for side in size))
        self._watched = np.full(self._grid[::-1], 255, np.uint8)
        for polygon in self._options.mask:
            cv2.fillPoly(self._watched, [np.rint(np.array(polygon) * self._grid - 0.5).astype(np.int32)], 0)
        watched = np.flatnonzero(self._watched)
        self._sample = watched[:: max(1, len(watched) // 400)]

    def _cells_of(self, picture: Picture) -> Array:
        """A brightness grid. Each cell averages 16 pixels, which quarters the noise and skips most of a large frame."""
        twice = Size(self._grid.width * 2, self._grid.height * 2)
        return cv2.resize(cv2.resize(picture.brightness(twice), twice), self._grid, interpolation=cv2.INTER_AREA)

    def _differs(self, cells: Array) -> bool:
        if not len(self._sample):
            return False
        now, before = (each.take(self._sample).astype(np.float32) for each in (cells, self._reference))
        # Light changes all of the picture by one factor. Medians ignore the part of it in which something moved.
        gain = min(max(_median((now + 1) / (before + 1)), 1 / _GRADUAL_GAIN), _GRADUAL_GAIN)
        noise = _median(np.abs(now - before * gain))
        limit = min(max(self._options.threshold, noise * _NOISE_MULTIPLE), self._options.threshold * 2)
        change = cv2.absdiff(cells, cv2.convertScaleAbs(self._reference, alpha=gain))
        changed = int(np.count_nonzero(cv2.min(change, self._watched) > limit))
        return changed > 0 and changed >= self._options.min_area * cells.size


def _median(values: Array) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])  # NumPy's own takes five times as long.
