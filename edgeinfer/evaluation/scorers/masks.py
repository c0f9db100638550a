"""Scoring a segmenter: mean average precision by the pixels that masks share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from edgeinfer.api import Array, Detections, Size
from edgeinfer.api.boxes import intersections
from edgeinfer.datasets.dataset import Box, Boxes
from edgeinfer.datasets.shapes import MASK, Polygons, RunLengths
from edgeinfer.evaluation.average_precision import overlap_ratios
from edgeinfer.evaluation.scorers.scorer import TRUTH_COLOR
from edgeinfer.evaluation.scorers.shapes import ShapeScorer
from edgeinfer.vision.canvas import ImageCanvas

Patch = tuple[Array, tuple[int, int]]
"""A mask's pixels and their top left corner, as `Mask.cropped` returns them."""


class MaskScorer(ShapeScorer):
    description = "masks"
    metric = "mask_map"
    titles: ClassVar[Mapping[str, str]] = {
        **ShapeScorer.titles,
        "mask_map50": "mask mAP50",
        "mask_map": "mask mAP50-95",
    }

    def _fit_shapes(self, found: Detections, truth: Boxes, size: Size) -> Array:
        scale = truth.scale_to(size)
        given = [mask.cropped() for mask in found.columns[MASK].values]
        true = [_shape(row).mask(scale, size).cropped() for row in truth.rows]
        shared = np.zeros((len(given), len(true)))
        for row, column in np.argwhere(intersections(_bounds(given), _bounds(true))):
            shared[row, column] = _shared_pixels(given[row], true[column])
        return overlap_ratios(shared, _areas(given), _areas(true), truth.crowds)

    def _draw_shape(self, canvas: ImageCanvas, row: Box, scale: Array) -> None:
        for outline in _shape(row).mask(scale, Size(*canvas.image.size)).polygons:
            canvas.line([*outline, outline[0]], TRUTH_COLOR)


def _shape(row: Box) -> Polygons | RunLengths:
    assert isinstance(row.shape, Polygons | RunLengths)
    return row.shape


def _bounds(patches: list[Patch]) -> Array:
    return np.array([(x, y, x + pixels.shape[1], y + pixels.shape[0]) for pixels, (x, y) in patches])


def _areas(patches: list[Patch]) -> Array:
    return np.array([np.count_nonzero(pixels) for pixels, _ in patches])


def _shared_pixels(*pair: Patch) -> int:
    bounds = _bounds(list(pair))
    (left, top), (right, bottom) = bounds[:, :2].max(axis=0), bounds[:, 2:].min(axis=0)
    one, other = (pixels[top - y : bottom - y, left - x : right - x] for pixels, (x, y) in pair)
    return int(np.count_nonzero(one & other))
