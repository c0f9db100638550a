"""How detections are drawn."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from edgeinfer.api.results.canvas import Canvas, class_color
from edgeinfer.api.results.classes import Classes, ClassScore
from edgeinfer.api.results.text import Text

if TYPE_CHECKING:
    from edgeinfer.api.results.detections import Detection, Detections

_TRAIL_OPACITY = 0.745


def draw_boxes(detections: Detections, canvas: Canvas) -> None:
    """A box's tag and colour come from the classifiers of its crop, if any. The tag also shows any text read in it."""
    rotated = detections.rotated_boxes()
    for row, found in reversed(list(enumerate(detections))):  # The best is drawn last, so that it stays on top.
        answers: list[Detection | ClassScore] = []
        text = None
        inside = canvas.within(found.box) if found.results else canvas
        for attached in found.results.values():
            if isinstance(attached, Classes):
                answers += attached.top(1)
            elif isinstance(attached, Text) and attached.text and not text:
                text = attached  # As a caption, the text would cover the pixels that it was read from.
            else:
                attached.draw_on(inside)
        named = [found, *answers] if found.track_id is None or not answers else answers
        color = class_color(named[-1].class_id)
        for name, value in found.columns.items():
            detections.columns[name].draw_on(canvas, value, color)
        names = [text.text, *(each.label for each in answers)] if text else [each.label for each in named]
        detail = f"{(text or named[-1]).score:.2f}" if found.track_id is None else f"#{found.track_id}"
        # A rotated box has drawn itself, and gets only the tag, at its highest corner.
        box = found.box if rotated is None else np.tile(rotated[row, rotated[row, :, 1].argmin()], 2).tolist()
        captions = (detections.columns[name].caption(value) for name, value in found.columns.items())
        canvas.box(box, " ".join([" / ".join(names), detail, *filter(None, captions)]), color)


def draw_trails(tracks: Detections, canvas: Canvas, history: Sequence[Detections]) -> None:
    """Draw a line through the past positions of each track's bottom centre."""
    paths: dict[int | None, list[list[float]]] = {}
    for found in history:
        feet = np.stack([found.boxes[:, ::2].mean(axis=1), found.boxes[:, 3]], axis=1)
        for track, foot in zip(np.asarray(found.track_ids).tolist(), feet.tolist(), strict=True):
            paths.setdefault(track, []).append(foot)
    for each in tracks:
        canvas.line(paths[each.track_id], class_color(each.class_id), _TRAIL_OPACITY)
