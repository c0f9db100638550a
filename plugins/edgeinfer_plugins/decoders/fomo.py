"""Edge Impulse's FOMO: for each cell, a softmax over the background and the classes. It finds places, not sizes."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import cv2
import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, ModelError, PluginOptions, WarmUp
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import are_shares, softmax
from edgeinfer_plugins.decoders.corrections import with_background

_USUAL_STRIDE = 8
_STRIDES = (_USUAL_STRIDE, 2, 4, 16, 32)  # It depends on where the backbone was cut.
_LEAST_JOINED = 0.25
"""Weaker cells join no object. Otherwise the low thresholds of `eval` and of trackers would merge all into one."""


class Fomo(Decoder):
    name = "fomo"
    kind = Detections.kind
    defaults = MappingProxyType({"resize": "stretch", "color": "rgb", "normalize": "unit"})
    overlapping = False

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        if not (layout := _layout(head, _STRIDES)):
            raise heads.wrong_shape(self.name, "one output [1, rows, columns, 1+classes]", head)
        self._stride, self._class_axis = layout
        self._gives_logits = head.facts.get("activation") == "softmax"
        cells = self._cells(warm_up.outputs)
        if not are_shares(cells):
            raise ModelError(
                "it has the shape of a fomo, but a cell's scores don't add up to 1. Check the family; "
                "for a fomo that ends before its softmax, add `activation: softmax` to its card"
            )
        self.class_count = cells.shape[2]
        self.corrections = with_background(head, self.class_count)

    @classmethod
    def matches(cls, head: Head) -> bool:
        return _layout(head, [_USUAL_STRIDE]) is not None

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        cells = self._cells(outputs)
        present = heads.passing(cells[..., 1:].max(axis=(0, 1)), threshold) + 1
        found = [self._objects(np.ascontiguousarray(cells[..., each]), each, threshold) for each in present.tolist()]
        return Detections.join([Detections.empty(), *found])

    def _cells(self, outputs: Sequence[Array]) -> Array:
        cells = np.moveaxis(outputs[0], self._class_axis, 3)[0]
        return softmax(cells) if self._gives_logits else cells

    def _objects(self, scores: Array, class_id: int, threshold: float) -> Detections:
        """Adjacent cells, diagonal ones included, form one object, which takes their highest score."""
        is_peak = (scores == cv2.dilate(scores, np.ones((3, 3), np.uint8))) & (scores > 0)
        taken = ~(scores < threshold) & (~(scores < _LEAST_JOINED) | is_peak)
        count, owners, stats, _ = cv2.connectedComponentsWithStats(taken.astype(np.uint8), connectivity=8)
        best = np.zeros(count, np.float32)
        np.maximum.at(best, owners[taken], scores[taken])
        starts, sizes = stats[1:, :2], stats[1:, 2:4]
        boxes = np.concatenate([starts, starts + sizes], axis=1).astype(np.float32) * self._stride
        return Detections(boxes, best[1:], np.full(count - 1, class_id))


def _layout(head: Head, strides: Sequence[int]) -> tuple[int, int] | None:
    """The stride, and the axis of the classes."""
    shape = head.shapes[0]
    if len(head.shapes) == 1 and len(shape) == 4:
        for axis, cells in ((3, shape[1:3]), (1, shape[2:])):
            for stride, grid in zip(strides, heads.grids(head.input_size, strides), strict=True):
                if cells == grid[::-1] != (1, 1) and shape[axis] > 1:
                    return stride, axis
    return None
