"""Pictures of a model's worst mistakes, with the truth in white."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import cv2
from PIL import Image

from edgeinfer.api import Detections, Size
from edgeinfer.datasets import Boxes
from edgeinfer.evaluation.evaluate import Mistake
from edgeinfer.models.selection import DEFAULT_THRESHOLD
from edgeinfer.vision.drawing import Canvas

_WHITE = (255, 255, 255)
_SMALLEST_SIDE = 320


def save_mistakes(mistakes: Sequence[Mistake], names: Sequence[str], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for rank, mistake in enumerate(mistakes, 1):
        draw_mistake(mistake, names).save(folder / f"{rank:02}-{Path(mistake.sample.name).stem[:200]}.jpg", quality=90)


def draw_mistake(mistake: Mistake, names: Sequence[str]) -> Image.Image:
    rgb, truth, result = mistake.sample.read(), mistake.sample.truth, mistake.result
    if isinstance(truth, Boxes) and isinstance(result, Detections):
        canvas = Canvas(rgb)
        for row, box in zip(truth.rows, truth.in_pixels(Size(*canvas.image.size)), strict=True):
            canvas.box(box, names[row.class_id], _WHITE, below=True)
        canvas.result(result[result.scores >= DEFAULT_THRESHOLD])
        return canvas.image
    assert isinstance(truth, int)
    zoom = -(-_SMALLEST_SIDE // max(rgb.shape[:2]))  # A thumbnail has no room for captions.
    canvas = Canvas(cv2.resize(rgb, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST))
    canvas.caption(f"true: {names[truth]}", _WHITE)
    canvas.result(result)
    return canvas.image
