"""The DetectionOutput layer of Caffe and the Open Model Zoo: [1, 1, N, 7] of picture, class, score and corners."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Decoder, Detections, Head, ModelError, PluginOptions, WarmUp
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.corrections import with_background

_CHANNELS = 7


class DetectionOutput(Decoder):
    name = "detection-output"
    kind = Detections.kind
    defaults = MappingProxyType({"resize": "stretch", "color": "bgr", "normalize": "raw"})
    overlapping = False

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        if not self.matches(head):
            raise heads.wrong_shape(self.name, "one output [1, 1, N, 7]", head)
        rows = _valid_rows(warm_up.outputs)
        if len(rows) and not (heads.are_scores(rows[:, 2]) and heads.are_ids(rows[:, 1])):
            raise ModelError(
                f"its rows are not picture, class, score and corners, as {self.name} needs; check the family"
            )
        units = heads.read_box_units(head, rows[rows[:, 2] > 0, 3:], "normalized")
        self.findings = {"box_units": units}
        self._scale = heads.box_scale(units, head.input_size)
        # Most count their classes from 1, but the newer ones have the background last.
        if (count := head.facts.get("class_count")) and 0 <= head.facts.get("background_id", -1) < count:
            self.corrections = with_background(head, count, head.facts["background_id"])

    @classmethod
    def matches(cls, head: Head) -> bool:
        shape = head.shapes[0]
        return len(head.shapes) == 1 and len(shape) == 4 and (shape[1], shape[3]) == (1, _CHANNELS)

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        rows = _valid_rows(outputs)
        rows = rows[heads.passing(rows[:, 2], threshold)]
        return Detections(rows[:, 3:] * self._scale, rows[:, 2], rows[:, 1].astype(np.int64))


def _valid_rows(outputs: Sequence[Array]) -> Array:
    """The first picture's rows. A picture index of -1 ends the list, and later rows are uninitialised memory."""
    table: Array = outputs[0][0, 0]
    others = np.flatnonzero(table[:, 0] != 0)
    return table[: others[0]] if len(others) else table
