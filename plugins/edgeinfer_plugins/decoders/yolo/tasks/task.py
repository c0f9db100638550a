"""Plain detection, and what the other tasks add to it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from edgeinfer.api import Array, Detections, Head, Metadata, ModelError, WarmUp, format_shapes, how_to_set
from edgeinfer_plugins.decoders import heads

_MOST_IN_8_BITS = 128


@dataclass(frozen=True)
class Sample:
    """A head's rows for the warm-up pictures, in one layout for all families."""

    outputs: Sequence[Array]
    """The model's outputs for a blank picture."""
    rows: Array
    """The rows of `outputs`, as [N, channels] with the box first."""
    more: Callable[[], Array]
    """Returns `rows` together with the rows for a few other pictures."""
    is_raw: bool
    """Whether a score for each class follows the box, and not one score and its class."""

    @staticmethod
    def of(warm_up: WarmUp, rows_of: Callable[[Sequence[Array]], Array], *, is_raw: bool) -> Sample:
        def more() -> Array:
            return np.concatenate([rows_of(each) for each in (warm_up.outputs, *warm_up.more())])

        return Sample(warm_up.outputs, rows_of(warm_up.outputs), more, is_raw)

    def possible_extras(self) -> range:
        """How many channels may follow the scores."""
        channels = self.rows.shape[1]
        return range(1, channels - 4) if self.is_raw else range(max(channels - 6, 1), channels - 5)


class Task:
    name: ClassVar[str] = "detect"
    boxes_are_centred: ClassVar[bool] = False
    """Whether even an end-to-end head gives a centre and a size."""

    extra_channels = 0
    """How many channels at the end of a row are the task's."""
    findings: Mapping[str, Any] = MappingProxyType({})
    corrections: Sequence[Metadata] = ()

    def __init__(self, head: Head, sample: Sample, box_units: str) -> None:
        self._box_scale = heads.box_scale(box_units, head.input_size)
        is_8_bit = head.dtypes[heads.table_at(head)].itemsize == 1
        has_pixels = box_units == "pixels" or np.abs(sample.rows).max(initial=0) > _MOST_IN_8_BITS
        if type(self) is not Task and is_8_bit and has_pixels:
            raise ModelError(
                "its output holds both pixels and scores in 8 bits, which rounds every score to 0. "
                "Export it with a float output, or with coordinates from 0 to 1"
            )

    def detections(self, boxes: Array, scores: Array, class_ids: Array, extras: Array) -> Detections:
        """`boxes` are corners in the head's units, and `extras` are [N, extra_channels]."""
        return Detections(boxes * self._box_scale, scores, class_ids)

    def finish_rows(self, kept: Detections, outputs: Sequence[Array]) -> Detections:
        return kept

    def _wrong_head(self, head: Head, wanted: str) -> ModelError:
        return ModelError(
            f"task {self.name} needs {wanted}, which its output {format_shapes(*head.shapes)} lacks. "
            f"{how_to_set('task', 'NAME')} NAME is detect, segment, pose or obb"
        )

    def _require_extras(self, head: Head, sample: Sample, wanted: str) -> None:
        """Checks that the rows have room for the task's channels, and that a raw head's class channels stay near 0."""
        if self.extra_channels not in sample.possible_extras():
            raise self._wrong_head(head, wanted)
        classes = sample.rows.shape[1] - 4 - self.extra_channels
        has_boxes_all_over = sample.is_raw and np.mean(sample.rows[:, 2] != 0) > 0.5
        if has_boxes_all_over and classes != head.facts.get("class_count"):
            quiet = heads.are_quiet(sample.rows[:, 4:].T)
            if not quiet[:classes].all() or (quiet[classes:].all() and classes != head.label_count):
                raise self._wrong_head(head, wanted)
