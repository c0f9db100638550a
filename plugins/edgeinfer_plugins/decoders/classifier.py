"""Classifiers: one probability or logit for each class."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import chain
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Classes, Decoder, Head, ModelError, PluginOptions, WarmUp, format_shapes
from edgeinfer_plugins.decoders.activations import sigmoid, softmax

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"softmax": softmax, "sigmoid": sigmoid, "none": np.copy}
_ROUNDING = 0.01


class Classifier(Decoder):
    name = "classifier"
    kind = Classes.kind
    defaults = MappingProxyType({"resize": "center-crop", "color": "rgb"})

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        shape = head.shapes[0]
        self.class_count = math.prod(shape)
        if len(head.shapes) > 1 or self.class_count not in shape:
            raise ModelError(
                f"family classifier needs one output [1, classes], but this model gives "
                f"{format_shapes(*head.shapes)}. Check the family, or leave it out to have it worked out"
            )
        if head.dtypes[0] in (np.int32, np.int64):
            raise ModelError("its output is a class's number and not scores; export it without the final ArgMax")
        activation = head.facts.get("activation") or _read_activation(warm_up)
        self.findings = {"activation": activation}
        self._activate = _ACTIVATIONS[activation]
        self._class_ids = np.arange(self.class_count)

    @classmethod
    def matches(cls, head: Head) -> bool:
        shape = head.shapes[0]
        return len(head.shapes) == 1 and len(shape) > 1 and shape[0] == 1 and shape[2:] in ((), (1, 1))

    def decode(self, outputs: Sequence[Array], threshold: float) -> Classes:
        return Classes(self._activate(outputs[0].reshape(-1)), self._class_ids)


def _read_activation(warm_up: WarmUp) -> str:
    """Logits can stay within 0 and 1 for one picture, but hardly for several very different ones."""
    for outputs in chain([warm_up.outputs], warm_up.more()):
        values = outputs[0]
        if values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING:
            return "softmax" if values.size > 1 else "sigmoid"
        if values.size > 1 and abs(values.sum() - 1) < 1e-4:
            break
    return "none"
