"""SSD and EfficientDet-Lite, with TensorFlow's post-processing inside: boxes, classes, scores and a count."""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from itertools import chain
from types import MappingProxyType
from typing import Literal

import numpy as np
from pydantic import Field, field_validator

from edgeinfer.api import Array, Decoder, Detections, Head, ModelError, PluginOptions, Shape, WarmUp, how_to_set
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.ssd import tensorflow_labels
from edgeinfer_plugins.decoders.yolo.with_nms import YoloWithNms

log = logging.getLogger(__name__)

Role = Literal["boxes", "classes", "scores", "count"]

_TF1: tuple[Role, ...] = ("boxes", "classes", "scores", "count")
_TF2: tuple[Role, ...] = ("scores", "boxes", "count", "classes")
_HOW_TO_ORDER = (
    "Give their order in the model's card or node, as in `decoder_options: {outputs: [boxes, scores, classes, count]}`"
)
_ROLES_BY_NAME: dict[str, Role] = {
    "detection_boxes": "boxes",
    "detection_classes": "classes",
    "detection_scores": "scores",
    "num_detections": "count",
}
_ROLES_IN_METADATA: dict[str, Role] = {
    "location": "boxes",
    "category": "classes",
    "score": "scores",
    "number of detections": "count",
}


class SsdOptions(PluginOptions):
    outputs: list[Role] | None = Field(
        default=None,
        description="The role of each of the model's four outputs, in order. Default: worked out from the model.",
    )

    @field_validator("outputs")
    @classmethod
    def _each_once(cls, roles: list[Role] | None) -> list[Role] | None:
        if roles is not None and sorted(roles) != sorted(_TF1):
            raise ValueError("name boxes, classes, scores and count, each once")
        return roles


class Ssd(Decoder):
    name = "ssd"
    Options = SsdOptions
    kind = Detections.kind
    defaults = MappingProxyType({"resize": "stretch", "color": "rgb"})
    overlapping = False

    def __init__(self, head: Head, warm_up: WarmUp, options: SsdOptions) -> None:
        if not _has_its_shapes(head):
            raise heads.wrong_shape(self.name, "four outputs: [1,N,4], [1,N], [1,N] and [1]", head)
        by_name = _roles_by_name(head)
        by_metadata = tuple(_ROLES_IN_METADATA.get(name) for name in head.facts.get("output_roles", ()))
        orders: list[Sequence[Role | None]] = (
            [options.outputs] if options.outputs else [by_name, by_metadata, _TF1, _TF2]
        )
        for order in orders:
            if _fits(order, head.shapes):
                self._positions = [order.index(role) for role in _TF1]
                boxes, class_ids, scores = self._first_rows(warm_up)
                # Scores and classes have the same shape, and only their values tell them apart.
                if not len(scores) or (heads.are_scores(scores) and heads.are_ids(class_ids)):
                    break
        else:
            raise ModelError(f"its outputs are not in a known or the stated order. {_HOW_TO_ORDER}")
        is_from_tflite = "class_count" in head.facts
        if (order is _TF1 or order is _TF2) and not (len(scores) or is_from_tflite):
            log.warning("nothing shows which output is the scores, so TensorFlow's order is assumed. %s", _HOW_TO_ORDER)
        if None not in order:
            self.findings = {"decoder_options": {"outputs": list(order)}}
        if "box_units" not in head.facts and heads.read_box_units(head, boxes[scores > 0], "normalized") == "pixels":
            raise ModelError(
                "its boxes are in pixels, which TensorFlow's are not, so x may come before y too. "
                f"If they are ymin, xmin, ymax, xmax: {how_to_set('box_units', 'pixels')}"
            )
        self._scale = heads.box_scale(head.facts.get("box_units", "normalized"), head.input_size)
        is_tensorflows = head.facts.get("producer") == "tf2onnx" or head.facts.get("layout") == "nhwc"
        if is_from_tflite:
            self.corrections = tensorflow_labels.counting_from_zero(head)
        elif is_tensorflows and _fits(by_name, head.shapes) and class_ids[scores > 0].all():
            self.corrections = tensorflow_labels.counting_from_one(head)

    @classmethod
    def matches(cls, head: Head) -> bool:
        is_ordered = "outputs" in head.facts.get("decoder_options", ())
        return _has_its_shapes(head) and (is_ordered or not YoloWithNms.matches(head))

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        boxes, class_ids, scores = self._valid_rows(outputs)
        rows = heads.passing(scores, threshold)
        corners = boxes[rows][:, [1, 0, 3, 2]] * self._scale  # TensorFlow puts y first.
        return Detections(corners, scores[rows], np.rint(class_ids[rows]).astype(np.int64))

    def _valid_rows(self, outputs: Sequence[Array]) -> tuple[Array, Array, Array]:
        """The rows beyond the count hold whatever was in memory."""
        boxes, class_ids, scores, count = (outputs[position] for position in self._positions)
        valid = max(int(count.item()), 0)
        return boxes[0, :valid], class_ids[0, :valid], scores[0, :valid]

    def _first_rows(self, warm_up: WarmUp) -> tuple[Array, Array, Array]:
        """The valid rows for the first warm-up picture in which the model finds anything."""
        for outputs in chain([warm_up.outputs], warm_up.more()):
            if len((rows := self._valid_rows(outputs))[0]):
                break
        return rows


def _has_its_shapes(head: Head) -> bool:
    ranked = sorted(head.shapes, key=lambda shape: (len(shape), math.prod(shape)))
    return _fits(("count", "classes", "scores", "boxes"), ranked) or _fits(_roles_by_name(head), head.shapes)


def _roles_by_name(head: Head) -> tuple[Role | None, ...]:
    """TensorFlow 2 exports four more outputs, which have no role here."""
    return tuple(_ROLES_BY_NAME.get(name.partition(":")[0]) for name in head.facts.get("output_names", ()))


def _fits(order: Sequence[Role | None], shapes: Sequence[Shape]) -> bool:
    if len(order) != len(shapes) or sorted(filter(None, order)) != sorted(_TF1):
        return False
    boxes, classes, scores, count = (shapes[order.index(role)] for role in _TF1)
    return boxes[::2] == (1, 4) and len(boxes) == 3 and classes == scores == boxes[:2] and math.prod(count) == 1
