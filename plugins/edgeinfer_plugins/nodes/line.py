"""Counts the tracks that cross a line, in each direction."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np
from pydantic import Field, field_validator

from edgeinfer.api import (
    Array,
    Canvas,
    Detections,
    Event,
    Frame,
    Json,
    Measure,
    Node,
    Outline,
    PerSource,
    Point,
    Reading,
    Result,
)
from edgeinfer_plugins.nodes.places import PlaceOptions, about_track, draw_anchors

_NONE_YET = {"in": 0, "out": 0}


class LineOptions(PlaceOptions):
    points: PerSource[list[Point]] = Field(
        description="The line's two ends, as [x, y] in fractions of the frame. For a line drawn from top to bottom, a"
        " crossing from left to right is `in`."
    )
    reset: str | None = Field(
        default=None,
        description="When the counts return to zero: `daily` for midnight, or a local time such as 04:00. Default: "
        "never.",
    )

    @field_validator("points")
    @classmethod
    def _check_ends(cls, points: list[Point]) -> list[Point]:
        if len(points) > 2:
            raise ValueError(
                f"a line is straight and takes only its two ends, but this has {len(points)} points; "
                "keep two, give each part a line of its own, or use `type: zone` for an area"
            )
        if len(points) < 2 or points[0] == points[1]:
            raise ValueError("a line needs two different points, as in [[0.5, 0], [0.5, 1]]")
        return points

    @field_validator("reset")
    @classmethod
    def _check_time(cls, reset: str | None) -> str | None:
        if reset and not re.fullmatch(r"daily|([01]?\d|2[0-3]):[0-5]\d", reset):
            raise ValueError("expected daily, or a time of day such as 04:00")
        return "00:00" if reset == "daily" else reset


@dataclass(frozen=True, eq=False)
class Crossings(Result):
    kind = "crossings"

    by_class: dict[str, dict[str, int]]
    crossed: Sequence[Event]
    options: LineOptions
    withheld: int = 0
    """How many crossings weren't counted, since the tracker doubted that it was one object on both sides."""
    boxes: Array = field(default_factory=lambda: np.zeros((0, 4)))

    def to_json(self) -> Json:
        return {
            "counts": {way: sum(each[way] for each in self.by_class.values()) for way in _NONE_YET},
            "by_class": self.by_class,
        } | ({"withheld": self.withheld} if self.withheld else {})

    def state(self) -> Json:
        return self.to_json()

    def events(self) -> Sequence[Event]:
        return self.crossed

    def measures(self) -> Sequence[Measure]:
        """Only the speeds. The crossings are recorded through the node's memory, together with the counts."""
        timed = (about for _, about in self.crossed if "speed_kmh" in about)
        return [Measure(about["label"], f"{about['direction']}_kmh", about["speed_kmh"], "mean") for about in timed]

    def draw_on(self, canvas: Canvas) -> None:
        draw_anchors(canvas, self.options, self.boxes)

    def outline(self) -> Outline:
        caption = "in {in}, out {out}".format_map(self.to_json()["counts"])
        return Outline(
            caption + f", {self.withheld} withheld" * bool(self.withheld), self.options.points, lit=bool(self.crossed)
        )


@dataclass(slots=True)
class _Walker:
    label: str
    across: float
    along: float
    is_in: bool
    """Whether the track was last clearly on the `in` side."""
    went_through: bool = False
    """Whether it last changed sides between the line's ends."""
    is_doubtful: bool = False
    """Whether it last changed sides in a step that the tracker doubted."""


class Line(Node):
    name = "line"
    Options = LineOptions
    accepts, produces = Detections.kind, Crossings.kind
    stateful = counts = raises_events = True
    tracks = "needs"
    event_types, measures = ("crossed",), ("in", "out")
    readings = (Reading(("counts", "in"), "total", "in"), Reading(("counts", "out"), "total", "out"))

    def __init__(self, options: LineOptions) -> None:
        self._options, self.classifiers = options, options.classifiers
        self._walkers: dict[int, _Walker] = {}

    def process(self, frame: Frame, given: Result | None) -> Crossings:
        assert isinstance(given, Detections)
        given = self._options.relabelled(given)
        assert given.tracking
        assert given.track_ids is not None
        tracks, first_boxes = given.track_ids.tolist(), given.tracking.first_boxes
        if first_boxes:  # At a low rate, an object may be across by the time that it has an id.
            starts = self._places(np.array(list(first_boxes.values())), frame)
            for track, (across, along) in zip(first_boxes, starts, strict=True):
                if track in tracks:
                    self._walkers[track] = _Walker("", across, along, across > 0)
        passed: list[tuple[_Walker, Json]] = []
        for row, (track, (across, along), margin) in enumerate(
            zip(tracks, self._places(given.boxes, frame), self._options.margins(given.boxes).tolist(), strict=True)
        ):
            if (walker := self._walkers.get(track)) is None:
                self._walkers[track] = _Walker(given.labels[row], across, along, across > 0)
                continue
            walker.label = given.labels[row]
            if (across > 0) != (walker.across > 0):
                walker.is_doubtful = track in given.tracking.doubtful
            if _has_crossed(walker, across, along, margin):
                passed.append((walker, about_track(given, row)))
        for track in sorted(self._walkers.keys() - given.tracking.alive):
            # In a doorway, people vanish as soon as they are across.
            if _has_crossed(walker := self._walkers.pop(track), walker.across, walker.along, margin=0):
                passed.append((walker, {"track_id": track, "label": walker.label}))
        passed = [(walker, about) for walker, about in passed if self._options.takes(walker.label)]
        crossed = [
            Event("crossed", {"direction": "in" if walker.is_in else "out", **about})
            for walker, about in passed
            if not walker.is_doubtful
        ]
        kept = self.memory.update(
            partial(_counted, crossed, len(passed) - len(crossed), self._day_of(frame)),
            [Measure(about["label"], about["direction"], 1) for _, about in crossed],
            frame.moment,
        )
        return Crossings(kept.get("by_class", {}), crossed, self._options, kept.get("withheld", 0), given.boxes)

    def outline(self) -> Outline:
        return self._remembered().outline()

    def remembered_state(self) -> Json:
        return self._remembered().state()

    def _remembered(self) -> Crossings:
        return Crossings(self.memory.value.get("by_class", {}), (), self._options, self.memory.value.get("withheld", 0))

    def _places(self, boxes: Array, frame: Frame) -> Iterator[tuple[float, float]]:
        """For each anchor: its signed distance from the line in pixels, and its position along it, from 0 to 1."""
        width, height = frame.picture.size
        (left, top), (right, bottom) = ((x * width, y * height) for x, y in self._options.points)
        x, y, length = right - left, bottom - top, math.hypot(right - left, bottom - top)
        xs, ys = (self._options.anchors(boxes) - (left, top)).T
        return zip(((xs * y - ys * x) / length).tolist(), ((xs * x + ys * y) / length**2).tolist(), strict=True)

    def _day_of(self, frame: Frame) -> date | None:
        if not self._options.reset:
            return None
        hours, minutes = map(int, self._options.reset.split(":"))
        return (datetime.fromtimestamp(frame.time) - timedelta(hours=hours, minutes=minutes)).date()


def _has_crossed(walker: _Walker, across: float, along: float, margin: float) -> bool:
    if (across > 0) != (walker.across > 0):
        met_at = walker.along + (along - walker.along) * walker.across / (walker.across - across)
        walker.went_through = -1e-6 <= met_at <= 1 + 1e-6  # A box that the frame clips stands exactly on its edge.
    walker.across, walker.along = across, along
    if (across > 0) == walker.is_in or abs(across) < margin:
        return False
    walker.is_in = across > 0
    return walker.went_through


def _counted(crossed: Sequence[Event], withheld: int, today: date | None, kept: Json) -> Json:
    since = date.fromisoformat(kept["day"]) if "day" in kept else None
    if today and since and today > since:
        kept = {}
    # The stored day never moves back, so a wrong clock (a boot with no network) and its correction reset nothing.
    if today and "day" not in kept:
        kept = kept | {"day": today.isoformat()}
    if withheld:
        kept = kept | {"withheld": kept.get("withheld", 0) + withheld}
    for _, about in crossed:
        by_class = kept.get("by_class", {})
        own = by_class.get(about["label"], _NONE_YET)
        kept = kept | {"by_class": by_class | {about["label"]: own | {about["direction"]: own[about["direction"]] + 1}}}
    return kept
