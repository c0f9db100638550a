"""Anomaly maps: each cell's distance from what is usual, in multiples of the distance that counts as a defect."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Anomaly, Array, Decoder, Head, HeadRewrites, ModelError, PluginOptions, WarmUp, format_shapes

_STEEPNESS = 4


class AnomalyMap(Decoder):
    name = "anomaly"
    kind = Anomaly.kind
    defaults = MappingProxyType({"resize": "stretch", "color": "rgb"})
    rewrites = HeadRewrites(stride=None)

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        if len(head.shapes) != 1 or len(head.shapes[0]) != 3 or head.shapes[0][0] != 1:
            raise ModelError(f"family anomaly needs one output [1, rows, columns], not {format_shapes(*head.shapes)}")
        self._extent = np.array([0, 0, *head.input_size], np.float32)

    def decode(self, outputs: Sequence[Array], threshold: float) -> Anomaly:
        odds = outputs[0][0].astype(np.float64) ** _STEEPNESS
        return Anomaly((odds / (1 + odds)).astype(np.float32), self._extent)
