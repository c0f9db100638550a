"""Classifiers: one probability or logit for each class. A binary model may give only that of its second class."""

from __future__ import annotations

import logging
import math
from collections.abc import Callable, Sequence
from itertools import chain
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Classes, Decoder, Head, Metadata, ModelError, PluginOptions, WarmUp, format_shapes
from edgeinfer_plugins.decoders.activations import sigmoid, softmax

log = logging.getLogger(__name__)

_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"softmax": softmax, "sigmoid": sigmoid, "none": np.copy}
_ROUNDING = 0.01
_ASSUMED_SOFTMAX = "assumed for logits; a multi-label model needs `activation: sigmoid` in its card"


class Classifier(Decoder):
    name = "classifier"
    kind = Classes.kind
    defaults = MappingProxyType({"resize": "center-crop", "color": "rgb"})

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        shape = head.shapes[0]
        self.class_count = math.prod(shape)
        if len(head.shapes) > 1 or self.class_count not in (1, *shape):
            raise ModelError(
                f"family classifier needs one output [1, classes], but this model gives "
                f"{format_shapes(*head.shapes)}. Check the family, or leave it out to have it worked out"
            )
        if head.dtypes[0] in (np.int32, np.int64):
            raise ModelError("its output is a class's number and not scores; export it without the final ArgMax")
        activation = head.facts.get("activation") or _read_activation(warm_up)
        self.corrections = _in_own_order(head)
        if activation == "softmax" and "activation" not in head.facts:
            evidence = _ASSUMED_SOFTMAX
            if head.facts.get("is_multi_label"):
                activation, evidence = "sigmoid", "the metadata, which calls it multi-label"
            self.corrections.append(Metadata(evidence, {"activation": activation}))
        self._is_binary = self.class_count == 1 and not self._keeps_one_class(head)
        if self._is_binary:
            self.class_count = 2
            if activation == "softmax":
                raise ModelError("it has one output, whose softmax is always 1; set `activation: sigmoid` in its card")
            # A single logit may well stay within 0 and 1 for every picture of the warm-up.
            if "activation" not in head.facts and head.facts.get("ends_in_linear_layer"):
                activation = "sigmoid"
                self.corrections.append(Metadata("the graph, which ends before a sigmoid", {"activation": activation}))
        self.findings = {"activation": activation}
        self._activate = _ACTIVATIONS[activation]
        self._class_ids = np.arange(self.class_count)

    @classmethod
    def matches(cls, head: Head) -> bool:
        shape = head.shapes[0]
        is_squeezed = math.prod(shape) == 1 and head.label_count == 2
        return len(head.shapes) == 1 and (
            is_squeezed or (len(shape) > 1 and shape[0] == 1 and shape[2:] in ((), (1, 1)))
        )

    def decode(self, outputs: Sequence[Array], threshold: float) -> Classes:
        scores = self._activate(outputs[0].reshape(-1))
        return Classes(np.concatenate([1 - scores, scores]) if self._is_binary else scores, self._class_ids)

    def _keeps_one_class(self, head: Head) -> bool:
        """Whether a single output is the score of a single class: it has one label, or was packed that way."""
        if head.label_count is None and head.facts.get("self_test_rows") == 1:
            self.default_labels = ("0",)
        elif head.label_count != 1:
            return False
        log.log(
            logging.DEBUG if head.facts.get("is_self_test") else logging.WARNING,
            "this model has one output and one class, which is therefore the answer for every picture, however low "
            "its score. If it tells two classes apart, give both labels and a label_offset of 0",
        )
        return True


def _in_own_order(head: Head) -> list[Metadata]:
    """If the model names its own scores, that order overrides a label file with the same names in another order."""
    own, given = (tuple(head.facts.get(key, ())) for key in ("score_names", "labels"))
    if given == own or sorted(given) != sorted(own) or head.facts.get("label_offset"):
        return []
    log.warning("the labels given are the model's own in another order, so its own order is used")
    return [Metadata("in the order of the model's own names", {"labels": own})]


def _read_activation(warm_up: WarmUp) -> str:
    """Logits can stay within 0 and 1 for one picture, but hardly for several very different ones."""
    for outputs in chain([warm_up.outputs], warm_up.more()):
        values = outputs[0]
        if values.min() < -_ROUNDING or values.max() > 1 + _ROUNDING:
            return "softmax" if values.size > 1 else "sigmoid"
        if values.size > 1 and abs(values.sum() - 1) < 1e-4:
            break
    return "none"
