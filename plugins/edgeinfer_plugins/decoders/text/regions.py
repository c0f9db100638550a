"""Text detectors that give a map of probabilities, such as PP-OCR's.

They are trained on lines that were shrunk, so each blob is grown again (Liao and others, "Real-time Scene Text
Detection with Differentiable Binarization", 2020).
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import MappingProxyType

import cv2
import numpy as np
from pydantic import Field

from edgeinfer.api import (
    Array,
    Corners,
    Decoder,
    Detections,
    Head,
    HeadRewrites,
    ModelError,
    PluginOptions,
    Size,
    WarmUp,
    format_shapes,
)
from edgeinfer_plugins.decoders.activations import sigmoid
from edgeinfer_plugins.decoders.text.characters import are_probabilities

_STRIDES = (1, 2, 4)
_THINNEST = 3
"""Cells of the map. A thinner blob is noise."""
_MOST_BLOBS = 3000
_LINE_ASPECT = 1.5
"""A shorter blob, such as a single character, doesn't show which way it runs."""
_STEEPEST_LINE = math.radians(80)
"""A steeper line is read downwards."""
_UNIT_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


class RegionOptions(PluginOptions):
    pixel_threshold: float = Field(
        default=0.3, gt=0, lt=1, description="A pixel whose probability is above this counts as text."
    )
    unclip: float = Field(
        default=1.6,
        ge=0,
        le=10,
        description="How much each text region is enlarged: each side moves out by this times area / perimeter.",
    )


class TextRegions(Decoder):
    name = "text-regions"
    kind = Detections.kind
    Options = RegionOptions
    defaults = MappingProxyType(
        {"resize": "own-size", "input_size": Size(960, 960), "color": "bgr", "normalize": "signed", "threshold": 0.5}
    )
    overlapping = False
    rewrites = HeadRewrites(stride=None)
    class_count, default_labels = 1, ("text",)

    def __init__(self, head: Head, warm_up: WarmUp, options: RegionOptions) -> None:
        sides = [length for length in head.shapes[0] if length > 1]
        self._stride = round(max(head.input_size) / max(sides, default=1))
        if len(sides) != 2 or self._stride not in _STRIDES or not _is_map_of(head.input_size, sides, self._stride):
            raise ModelError(
                f"family text-regions needs a map [1, 1, height, width] of its {head.input_size} input, but this "
                f"model gives {format_shapes(*head.shapes)}. Check the family"
            )
        activation = head.facts.get("activation") or ("none" if are_probabilities(warm_up.outputs[0]) else "sigmoid")
        if activation == "softmax":
            raise ModelError("it has one map, whose softmax is always 1; set `activation` to sigmoid or none")
        self._options, self._gives_logits = options, activation == "sigmoid"
        self.findings = {"activation": activation}

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        chances = sigmoid(outputs[0].squeeze()) if self._gives_logits else outputs[0].squeeze()
        if np.isnan(chances[0, 0]):
            raise ModelError("it gave a map that is not numbers; check normalize and precision")
        is_text = (chances > self._options.pixel_threshold).view(np.uint8)
        # A line inside a ring of text has an outline of its own, and a hole has a parent.
        outlines, family_tree = cv2.findContours(is_text, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        blobs = [outline for n, outline in enumerate(outlines) if family_tree[0, n, 3] < 0]
        scores, shapes = [], []
        for blob in sorted(blobs, key=cv2.contourArea, reverse=True)[:_MOST_BLOBS]:
            centre, sides, degrees = cv2.minAreaRect(blob)
            if min(sides) >= _THINNEST and (score := _mean_inside(blob, chances)) >= threshold:
                scores.append(score)
                shapes.append(self._grown(centre, sides, math.radians(degrees)))
        corners = np.array(shapes, np.float32).reshape(-1, 4, 2)
        boxes = np.concatenate([corners.min(axis=1), corners.max(axis=1)], axis=1)
        class_ids = np.zeros(len(scores), np.int64)
        return Detections(boxes, np.array(scores, np.float32), class_ids, columns={"corners": Corners(corners)})

    def _grown(self, centre: Sequence[float], sides: Sequence[float], angle: float) -> Array:
        """[4, 2] in pixels of the input, clockwise from the text's own top left."""
        length, height = sides
        is_line = max(sides) >= _LINE_ASPECT * min(sides)
        if height > length if is_line else abs(math.sin(angle)) > abs(math.cos(angle)):
            length, height, angle = height, length, angle + math.pi / 2
        angle = (angle + _STEEPEST_LINE) % math.pi - _STEEPEST_LINE
        growth = self._options.unclip * length * height / (length + height)
        axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        corners: Array = (_UNIT_CORNERS * (length + growth, height + growth)) @ axes + centre
        return (corners + 0.5) * self._stride  # An outline runs through the centres of its cells.


def _is_map_of(size: Size, sides: Sequence[int], stride: int) -> bool:
    """An open input is fed at the nearest multiple of 32."""
    return all(abs(side * stride - own) <= 32 for side, own in zip(sides, size[::-1], strict=True))


def _mean_inside(outline: Array, chances: Array) -> float:
    left, top, width, height = cv2.boundingRect(outline)
    inside = cv2.fillPoly(np.zeros((height, width), np.uint8), [outline], (1,), offset=(-left, -top))
    return float(chances[top : top + height, left : left + width][inside > 0].mean())
