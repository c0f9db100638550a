"""Follows the tracks that are inside a polygon."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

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
    Polygon,
    Reading,
    Result,
    Seconds,
)
from edgeinfer_plugins.nodes.places import PlaceOptions, about_track, draw_anchors


class ZoneOptions(PlaceOptions):
    points: PerSource[Polygon] = Field(
        description="The zone's corners in order around it, as [x, y] in fractions of the frame."
    )
    loiter: Seconds = Field(
        default=60, description="An object that stays in the zone for this many seconds raises `loitering`."
    )


@dataclass(frozen=True, eq=False)
class Occupancy(Result):
    kind = "occupancy"

    by_class: dict[str, int]
    happened: Sequence[Event]
    options: ZoneOptions
    next_loitering: float
    boxes: Array

    def to_json(self) -> Json:
        return {"count": sum(self.by_class.values()), "by_class": self.by_class}

    def state(self) -> Json:
        return self.to_json()

    def events(self) -> Sequence[Event]:
        return self.happened

    def measures(self) -> Iterator[Measure]:
        for label, count in self.by_class.items():
            yield Measure(label, "occupancy", count, "level")
            yield Measure(label, "peak", count, "peak")
        for kind, about in self.happened:
            if kind == "left":
                yield Measure(about["label"], "dwell_s", about["dwell_s"], "mean")
            else:
                yield Measure(about["label"], kind, 1)

    def draw_on(self, canvas: Canvas) -> None:
        draw_anchors(canvas, self.options, self.boxes)

    def outline(self) -> Outline:
        return Outline(str(sum(self.by_class.values())), self.options.points, lit=bool(self.by_class))

    def good_until(self) -> float:
        return self.next_loitering


@dataclass(slots=True)
class _Stay:
    label: str
    since: float
    until: float
    loitering: bool = False


class Zone(Node):
    """An object that is hidden stays inside for as long as its track lasts."""

    name = "zone"
    Options = ZoneOptions
    accepts, produces = Detections.kind, Occupancy.kind
    stateful = raises_events = True
    tracks = "needs"
    event_types, measures = ("entered", "loitering", "left"), ("occupancy", "entered")
    readings = (Reading(("count",), "count"), Reading(("count",), "flag", "occupied"))

    def __init__(self, options: ZoneOptions) -> None:
        self._options, self.classifiers = options, options.classifiers
        self._stays: dict[int, _Stay] = {}

    def process(self, frame: Frame, given: Result | None) -> Occupancy:
        assert isinstance(given, Detections)
        given = self._options.relabelled(given)
        assert given.tracking
        assert given.track_ids is not None
        options, stays, now = self._options, self._stays, frame.clock
        polygon = (np.array(options.points) * frame.picture.size).astype(np.float32)
        happened = [self._leave(track) for track in sorted(stays.keys() - given.tracking.alive)]
        anchors, margins = options.anchors(given.boxes).tolist(), options.margins(given.boxes).tolist()
        for row, track in enumerate(given.track_ids.tolist()):
            if not options.takes(given.labels[row]):  # Its label may have changed since it came.
                happened += [self._leave(track)] if track in stays else []
                continue
            is_inside = cv2.pointPolygonTest(polygon, anchors[row], False) >= 0
            if (stay := stays.get(track)) is None:
                if is_inside:
                    stays[track] = _Stay(given.labels[row], now, now)
                    happened.append(Event("entered", about_track(given, row)))
                continue
            stay.label, stay.until = given.labels[row], now
            if not is_inside and -cv2.pointPolygonTest(polygon, anchors[row], True) > margins[row]:
                happened.append(self._leave(track, about_track(given, row)))
            elif not stay.loitering and now >= stay.since + options.loiter - 1e-6:
                stay.loitering = True
                happened.append(Event("loitering", about_track(given, row) | {"dwell_s": round(now - stay.since, 2)}))
        by_class = Counter(stay.label for stay in stays.values())
        earliest = min((stay.since for stay in stays.values() if not stay.loitering), default=math.inf)
        return Occupancy(dict(sorted(by_class.items())), happened, options, earliest + options.loiter, given.boxes)

    def outline(self) -> Outline:
        return Outline("", self._options.points)

    def _leave(self, track: int, about: Json | None = None) -> Event:
        stay = self._stays.pop(track)
        return Event(
            "left", (about or {"track_id": track, "label": stay.label}) | {"dwell_s": round(stay.until - stay.since, 2)}
        )
