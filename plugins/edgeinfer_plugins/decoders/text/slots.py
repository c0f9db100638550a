"""Readers with a slot for each character, such as fast-plate-ocr's. Unlike CTC, they don't merge repeats."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Decoder, Head, HeadRewrites, ModelError, Shape, Text, WarmUp, format_shapes
from edgeinfer_plugins.decoders.text.characters import (
    ReaderOptions,
    activation_of,
    alphabet_of,
    as_rows,
    character_axis,
    spell,
)

PADDING = "_"


class TextSlots(Decoder):
    name = "text-slots"
    kind = Text.kind
    Options = ReaderOptions
    tasks = ("text",)
    defaults = MappingProxyType({"resize": "stretch", "color": "rgb"})
    rewrites = HeadRewrites(stride=None)

    def __init__(self, head: Head, warm_up: WarmUp, options: ReaderOptions) -> None:
        self._characters = alphabet_of(head, options)
        count = len(self._characters)
        # Any other output, such as the plate's country, is left unread.
        shapes = [_unflattened(shape, count) for shape in head.shapes]
        fitting = [(n, axis) for n, shape in enumerate(shapes) if (axis := character_axis(shape, [count])) is not None]
        if len(fitting) != 1:
            raise ModelError(
                f"with {count} characters, family text-slots needs one output [1, slots, {count}], but this model "
                f"gives {format_shapes(*head.shapes)}. Give all of its characters, with {PADDING} for the padding"
            )
        self._index, self._axis = fitting[0]
        self._shape = shapes[self._index]
        self._is_character = np.array([each != PADDING for each in self._characters])
        self._activation = activation_of(head, warm_up, self._index)
        self.findings = {"activation": self._activation}

    def decode(self, outputs: Sequence[Array], threshold: float) -> Text:
        rows = as_rows(outputs[self._index].reshape(self._shape), self._axis)
        return spell(rows, self._is_character[rows.argmax(axis=1)], self._characters, self._activation)


def _unflattened(shape: Shape, count: int) -> Shape:
    """Older exports join their slots end to end."""
    return (1, shape[1] // count, count) if len(shape) == 2 and shape[0] == 1 and not shape[1] % count else shape
