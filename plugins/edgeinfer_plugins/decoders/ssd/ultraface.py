"""UltraFace: scores [1, N, 1+C] with the background first, and boxes [1, N, 4], for priors on four grids."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
from pydantic import Field, PositiveFloat

from edgeinfer.api import Array, Decoder, Detections, Head, Metadata, PluginOptions, Size, WarmUp
from edgeinfer.vision import from_centers
from edgeinfer_plugins.decoders import heads
from edgeinfer_plugins.decoders.activations import are_shares, softmax
from edgeinfer_plugins.decoders.corrections import BACKGROUND, with_background

_STRIDES = (8, 16, 32, 64)
_CENTER_VARIANCE, _SIZE_VARIANCE = 0.1, 0.2

Sides = tuple[PositiveFloat, ...]


class UltraFaceOptions(PluginOptions):
    min_boxes: tuple[Sides, Sides, Sides, Sides] = Field(
        default=((10, 16, 24), (32, 48), (64, 96), (128, 192, 256)),
        description="The sides of the square prior boxes in pixels, as one list for each of the strides 8, 16, 32 and"
        " 64. The default is UltraFace's.",
    )


class UltraFace(Decoder):
    name = "ultraface"
    Options = UltraFaceOptions
    kind = Detections.kind
    defaults = MappingProxyType({"resize": "stretch", "color": "rgb", "normalize": {"mean": [127], "std": [128]}})
    overlapping = True
    default_iou = 0.3

    def __init__(self, head: Head, warm_up: WarmUp, options: UltraFaceOptions) -> None:
        if not _has_pair(head):
            raise heads.wrong_shape(self.name, "two outputs, [1, priors, 1+classes] and [1, priors, 4]", head)
        first = warm_up.outputs[0]
        # With three classes the shapes are alike, and the scores are the ones that add up to 1.
        is_alike = head.shapes[0] == head.shapes[1]
        self._boxes_at = int(not are_shares(warm_up.outputs[1]) if is_alike else first.shape[-1] != 4)
        scores, boxes = self._tables(warm_up.outputs)
        self.class_count = scores.shape[1]
        self.corrections = with_background(head, self.class_count)
        if self.class_count == 2:
            self.default_labels = (BACKGROUND, "face")
        self._gives_logits = not heads.are_scores(scores)
        # Exports "without postprocessing" give offsets from the priors, which often break x1 <= x2 and y1 <= y2.
        self._priors = None
        units = "normalized"
        if np.mean((boxes[:, 2:] < boxes[:, :2]).any(axis=1)) > 0.02:
            self._priors = _priors(head.input_size, options.min_boxes)
            if len(self._priors) != len(boxes):
                raise heads.wrong_shape(
                    self.name, f"a row for each of its {len(self._priors)} `min_boxes` priors", head
                )
            if "min_boxes" not in options.model_fields_set:
                usual = {"decoder_options": {"min_boxes": list(map(list, options.min_boxes))}}
                self.corrections.append(Metadata("UltraFace's usual priors, as the file has none", usual))
        else:
            units = heads.read_box_units(head, boxes, "normalized")
            self.findings = {"box_units": units}
        self._scale = heads.box_scale(units, head.input_size)

    @classmethod
    def matches(cls, head: Head) -> bool:
        if not _has_pair(head):
            return False
        grids = zip(heads.grids(head.input_size, _STRIDES), (3, 2, 2, 3), strict=True)
        return head.shapes[0][-2] == sum(grid.width * grid.height * per_cell for grid, per_cell in grids)

    def decode(self, outputs: Sequence[Array], threshold: float) -> Detections:
        scores, boxes = self._tables(outputs)
        scores = (softmax(scores) if self._gives_logits else scores)[:, 1:]
        rows, class_ids = np.divmod(heads.passing(scores, threshold), scores.shape[1])
        boxes = boxes[rows]
        if self._priors is not None:
            centers, sizes = self._priors[rows, :2], self._priors[rows, 2:]
            growth = np.exp(np.minimum(boxes[:, 2:] * _SIZE_VARIANCE, heads.LARGEST_LOG_SIZE))
            boxes = from_centers(centers + boxes[:, :2] * _CENTER_VARIANCE * sizes, sizes * growth)
        return Detections(boxes * self._scale, scores[rows, class_ids], class_ids + 1)

    def _tables(self, outputs: Sequence[Array]) -> tuple[Array, Array]:
        scores = outputs[1 - self._boxes_at]
        return scores.reshape(-1, scores.shape[-1]), outputs[self._boxes_at].reshape(-1, 4)


def _has_pair(head: Head) -> bool:
    if len(head.shapes) != 2 or len(head.shapes[0]) not in (2, 3):
        return False
    one, other = head.shapes
    return one[:-1] == other[:-1] and 4 in (one[-1], other[-1]) and min(one[-1], other[-1]) > 1


def _priors(size: Size, min_boxes: Sequence[Sides]) -> Array:
    """[N, 4]: centre and size, in fractions of the input."""
    levels = []
    for grid, sides in zip(heads.grids(size, _STRIDES), min_boxes, strict=True):
        y, x, prior = np.indices((grid.height, grid.width, len(sides))).reshape(3, -1)
        centers = (np.stack([x, y], axis=1) + 0.5) / grid
        levels.append(np.concatenate([centers, np.array(sides)[prior, None] / size], axis=1))
    return np.concatenate(levels).astype(np.float32)
