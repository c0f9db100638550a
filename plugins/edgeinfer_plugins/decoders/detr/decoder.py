"""DETR, RT-DETR, D-FINE and RF-DETR, in the three layouts of their exporters."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from types import MappingProxyType

import numpy as np

from edgeinfer.api import (
    Array,
    Decoder,
    Detections,
    Head,
    Metadata,
    ModelError,
    PluginOptions,
    Size,
    WarmUp,
    how_to_set,
)
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import are_shares, sigmoid, softmax
from edgeinfer_plugins.decoders.corrections import as_relative
from edgeinfer_plugins.decoders.detr import layouts
from edgeinfer_plugins.decoders.detr.labels import COCO_IDS, fit_to_columns

_COCO_CLASSES = 80
_OTHER_TASKS = {"masks", "pred_masks", "keypoints", "pred_keypoints"}
_ACTIVATIONS: dict[str, Callable[[Array], Array]] = {"softmax": softmax, "sigmoid": sigmoid, "none": np.asarray}

Reader = Callable[[Sequence[Array], float], tuple[Array, Array, Array]]
"""From outputs and a threshold to corners in the model's units, scores and classes."""


class Detr(Decoder):
    name = "detr"
    kind = Detections.kind
    defaults = MappingProxyType(
        {"input_size": Size(640, 640), "resize": "stretch", "color": "rgb", "normalize": "imagenet"}
    )
    overlapping = False
    # A mask of ones means no padding. The model multiplies its boxes by the size, so 1 leaves them as fractions.
    constant_inputs = MappingProxyType({"pixel_mask": 1, "orig_target_sizes": 1})

    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None:
        if others := _OTHER_TASKS.intersection(layouts.names_of(head)):
            raise ModelError(f"it gives {min(others)} too, which family detr doesn't decode. Export a detection model")
        shape, units = head.shapes[0], "normalized"
        if pair := layouts.find_pair(head, warm_up.outputs):
            self._read = self._with_logits(head, warm_up.outputs, *pair)
        elif places := layouts.finished_triple(head, by_order=True):
            self._read = self._finished(head, warm_up.outputs, places)
            units = heads.read_box_units(head, warm_up.outputs[places[1]], units)
        elif len(head.shapes) == 1 and len(shape) == 3 and shape[2] > 4:
            self._read = self._in_one_table(head, warm_up.outputs[0][0])
        else:
            wanted = "logits [1,Q,C] with boxes [1,Q,4], or labels, boxes and scores, or one output [1,Q,4+C]"
            raise heads.wrong_shape(self.name, wanted, head)
        self._scale = heads.box_scale(units, head.input_size)

    @classmethod
    def matches(cls, head: Head) -> bool:
        """Ultralytics' single output has an end-to-end YOLO's shape, so only its metadata identifies it."""
        is_named = layouts.named_pair(head) or layouts.finished_triple(head)
        return bool(is_named or (layouts.bare_pairs(head) and layouts.has_round_queries(head)))

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        boxes, scores, class_ids = self._read(outputs, threshold)
        return Detections(boxes * self._scale, scores, class_ids.astype(np.int64))

    def _with_logits(self, head: Head, outputs: Sequence[Array], logits_at: int, boxes_at: int) -> Reader:
        logits = outputs[logits_at][0]
        _require_centers(outputs[boxes_at][0])
        activation = head.facts.get("activation") or ("sigmoid" if layouts.is_rf_detr(head) else _activation_of(logits))
        activate = _ACTIVATIONS[activation]
        has_no_object = logits.shape[1] > 1 and activation != "sigmoid" and are_shares(activate(logits))
        self.class_count = logits.shape[1] - has_no_object
        self.findings = {"activation": activation}
        self.corrections = fit_to_columns(head, self.class_count, has_no_object=has_no_object)
        if not (has_no_object or layouts.is_rf_detr(head) or self.class_count == COCO_IDS):
            # COCO models with ImageNet scaling have 91 class ids. On other data, the outputs don't show the scaling.
            if "normalize" in head.assumed and self.class_count != _COCO_CLASSES:
                raise ModelError(
                    "it doesn't say how its pixels are scaled, and DETR's relatives differ. "
                    f"{how_to_set('normalize', 'NAME')} "
                    "NAME is unit for RT-DETR and D-FINE, and imagenet for the others"
                )
            self.corrections += _as_rt_detr(head, "which has 80 classes and a sigmoid")
        pick = _best_classes if has_no_object else _all_classes
        return lambda outputs, threshold: pick(outputs[boxes_at][0], activate(outputs[logits_at][0]), threshold)

    def _finished(self, head: Head, outputs: Sequence[Array], places: Sequence[int]) -> Reader:
        class_ids, _, scores = (outputs[place] for place in places)
        if not (heads.are_scores(scores) and heads.are_ids(class_ids)):
            raise ModelError(
                "its three outputs are not labels, boxes and scores, as an RT-DETR's are; check the family"
            )
        self.corrections = _as_rt_detr(head, "which gives labels, boxes and scores")
        return partial(_finished_rows, places)

    def _in_one_table(self, head: Head, table: Array) -> Reader:
        """Older versions of Ultralytics give every class's score, and newer ones a score and a class."""
        _require_centers(table[:, :4])
        self.corrections = _as_rt_detr(head, "which gives one table")
        if table.shape[1] == 6 and heads.are_ids(table[:, 5]):
            heads.require_scores(table[:, 4], self.name)
            return _ranked_rows
        heads.require_scores(table[:, 4:], self.name)
        self.class_count = table.shape[1] - 4
        return lambda outputs, threshold: _all_classes(outputs[0][0, :, :4], outputs[0][0, :, 4:], threshold)


def _as_rt_detr(head: Head, evidence: str) -> list[Metadata]:
    return as_relative(head, f"for an RT-DETR, {evidence}", normalize="unit")


def _activation_of(logits: Array) -> str:
    """On a blank picture, a softmax head picks its last column, "no object", and a sigmoid head scores all low."""
    if heads.are_scores(logits):
        return "none"
    is_last_best = logits.shape[1] > 1 and np.mean(logits.argmax(axis=1) == logits.shape[1] - 1) > 0.5
    if is_last_best and (np.median(logits[:, -1]) >= 0 or logits.shape[1] == COCO_IDS + 1):
        return "softmax"
    if np.median(logits.max(axis=1)) < 0:
        return "sigmoid"
    raise ModelError(
        "its logits don't show their activation. Add `activation: softmax` to its card or node for DETR and YOLOS, "
        "or `activation: sigmoid` for RT-DETR and the later ones"
    )


def _require_centers(boxes: Array) -> None:
    """Boxes must be centres and sizes from 0 to 1. Those of RF-DETR and D-FINE may reach a little past the picture."""
    are_corners = all(
        np.mean(boxes[:, n + 2] > boxes[:, n]) > 0.98 and heads.rises_with(boxes[:, n + 2], boxes[:, n]) for n in (0, 1)
    )
    if are_corners or not np.mean((boxes >= 0) & (boxes <= 1.5)) > 0.9:
        raise ModelError("its boxes are not centres and sizes from 0 to 1, as detr needs; check the family")


def _best_classes(boxes: Array, shares: Array, threshold: float) -> tuple[Array, Array, Array]:
    """For a softmax, whose last column is "no object"."""
    scores = shares[:, :-1].max(axis=1)
    rows = heads.passing(scores, threshold)
    return from_centers(boxes[rows, :2], boxes[rows, 2:]), scores[rows], shares[rows, :-1].argmax(axis=1)


def _all_classes(boxes: Array, scores: Array, threshold: float) -> tuple[Array, Array, Array]:
    """With a sigmoid, a query may have several classes, as in the makers' own code."""
    rows, class_ids = np.divmod(heads.passing(scores, threshold), scores.shape[1])
    return from_centers(boxes[rows, :2], boxes[rows, 2:]), scores[rows, class_ids], class_ids


def _ranked_rows(outputs: Sequence[Array], threshold: float) -> tuple[Array, Array, Array]:
    rows = outputs[0][0, heads.passing(outputs[0][0, :, 4], threshold)]
    return from_centers(rows[:, :2], rows[:, 2:4]), rows[:, 4], rows[:, 5]


def _finished_rows(places: Sequence[int], outputs: Sequence[Array], threshold: float) -> tuple[Array, Array, Array]:
    class_ids, boxes, scores = (outputs[place][0] for place in places)
    rows = heads.passing(scores, threshold)
    return boxes[rows], scores[rows], class_ids[rows]
