"""What lines and zones share: the point of a box that they test, and how their events name a track."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from edgeinfer.api import Array, Canvas, ClassNames, Detections, Json, PluginOptions, Result

_ANCHORS = {"bottom": (0.5, 1), "center": (0.5, 0.5), "top": (0.5, 0), "left": (0, 0.5), "right": (1, 0.5)}
_ANCHOR_COLOR = (120, 210, 255)


class AnchorOptions(PluginOptions):
    anchor: Literal["bottom", "center", "top", "left", "right"] = Field(
        default="bottom",
        description="The point of a box that gives the object's position: the middle of one side, or the centre.",
    )

    def anchors(self, boxes: Array) -> Array:
        """[N, 2] in pixels."""
        x, y = _ANCHORS[self.anchor]
        # In this form a box that the frame clips stands exactly on its edge, and so in a zone that reaches it.
        points: Array = boxes[:, :2] * (1 - x, 1 - y) + boxes[:, 2:] * (x, y)
        return points


class PlaceOptions(AnchorOptions):
    margin: float = Field(
        default=0.25,
        ge=0,
        le=2,
        description="How far an object must get past the line, or out of the zone, to count as having crossed or "
        "left. In multiples of its box's shorter side.",
    )
    classes: ClassNames = Field(
        default=None, description="Count only these classes. With `by`, name the classifier's classes. Default: all."
    )
    by: str | None = Field(
        default=None,
        description="The name of a classifier node that runs on the objects' crops. Objects are counted under its "
        "labels instead of the detector's.",
    )

    @property
    def classifiers(self) -> dict[str, str]:
        return {"by": self.by} if self.by else {}

    def takes(self, label: str) -> bool:
        return self.classes is None or label in self.classes

    def relabelled(self, tracks: Detections) -> Detections:
        """An object that the classifier has no answer for keeps its own label."""
        if self.by is None or self.by not in tracks.attached:
            return tracks
        answers = [_state_of(each).get("label") for each in tracks.attached[self.by]]
        return replace(tracks, labels=tuple(answer or own for answer, own in zip(answers, tracks.labels, strict=True)))

    def margins(self, boxes: Array) -> Array:
        return np.asarray(np.minimum(boxes[:, 2] - boxes[:, 0], boxes[:, 3] - boxes[:, 1]) * self.margin)


def about_track(tracks: Detections, row: int) -> Json:
    box = [round(edge, 1) for edge in tracks.boxes[row].tolist()]
    about: Json = {"track_id": int(np.asarray(tracks.track_ids)[row]), "label": tracks.labels[row], "box": box}
    states = {node: _state_of(column[row]) for node, column in tracks.attached.items()}
    if votes := {node: state["label"] for node, state in states.items() if "label" in state}:
        about["labels"] = votes
    if texts := {node: state["text"] for node, state in states.items() if state.get("text")}:
        about["texts"] = texts
    if (speeds := tracks.columns.get("speed_kmh")) and speeds.values[row] is not None:
        about |= speeds.to_json("speed_kmh", speeds.values[row])
    return about


def draw_anchors(canvas: Canvas, options: PlaceOptions, boxes: Array) -> None:
    """Draws a dot on each box's anchor, so that a user can see why a line that the anchors miss counts nothing."""
    diamond = np.array([[-1, 0], [0, -1], [1, 0], [0, 1]])
    for anchor, size in zip(options.anchors(boxes), (boxes[:, 2:] - boxes[:, :2]).max(axis=1, initial=0), strict=True):
        canvas.fill(anchor + diamond * np.clip(size / 16, 4, 14), _ANCHOR_COLOR)


def _state_of(result: Result | None) -> Json:
    return {} if result is None else result.state() or {}
