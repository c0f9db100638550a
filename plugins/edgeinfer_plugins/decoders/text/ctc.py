"""Readers trained with CTC, such as PP-OCR's and CRNN: a character or a blank for each step along the line."""

from __future__ import annotations

from collections.abc import Sequence
from types import MappingProxyType
from typing import Literal

import numpy as np
from pydantic import Field

from edgeinfer.api import Array, Decoder, Head, HeadRewrites, ModelError, Size, Text, WarmUp, format_shapes
from edgeinfer_plugins.decoders.text.characters import (
    ReaderOptions,
    activation_of,
    alphabet_of,
    as_rows,
    character_axis,
    spell,
)


class CtcOptions(ReaderOptions):
    blank: Literal["first", "last"] | None = Field(
        default=None,
        description="Which output column is the CTC blank (no character). Default: worked out from a blank picture.",
    )


class Ctc(Decoder):
    name = "ctc"
    kind = Text.kind
    Options = CtcOptions
    tasks = ("text",)
    defaults = MappingProxyType({"resize": "line", "input_size": Size(320, 48), "color": "bgr", "normalize": "signed"})
    rewrites = HeadRewrites(stride=None)

    def __init__(self, head: Head, warm_up: WarmUp, options: CtcOptions) -> None:
        alphabet = list(alphabet_of(head, options))
        count = len(alphabet)
        if (axis := character_axis(head.shapes[0], range(count, count + 3))) is None:
            raise ModelError(
                f"with {count} characters and a blank, family ctc needs an output [1, steps, {count + 1}], but this "
                f"model gives {format_shapes(*head.shapes)}. Check the family, and that the dictionary is this model's"
            )
        plain = as_rows(warm_up.outputs[0], axis)
        columns = plain.shape[1]
        is_last = options.blank == "last" if options.blank else (plain.argmax(axis=1) == columns - 1).mean() > 0.5
        if columns == count + 2 and is_last:
            raise ModelError(
                f"it has a column more than its {count} characters and the blank, and nothing says where. Give a "
                "dictionary with a row for that column too; in a Keras model it is [UNK], and comes first"
            )
        if columns == count + 2:  # PaddleOCR's dictionaries leave the space out.
            alphabet.append(" ")
        elif columns == count:
            _remove_blank(alphabet, -1 if is_last else 0)
        self._characters = [*alphabet, ""] if is_last else ["", *alphabet]
        self._axis, self._blank = axis, columns - 1 if is_last else 0
        self._activation = activation_of(head, warm_up)
        self.findings = {"activation": self._activation}

    def decode(self, outputs: Sequence[Array], threshold: float) -> Text:
        rows = as_rows(outputs[0], self._axis)
        best = rows.argmax(axis=1)
        is_new = np.diff(best, prepend=self._blank) != 0
        return spell(rows, is_new & (best != self._blank), self._characters, self._activation)


def _remove_blank(alphabet: list[str], place: int) -> None:
    """A dictionary may have a row that stands for the blank, such as `-` or `<blank>`."""
    if len(entry := alphabet.pop(place)) == 1 and entry.isalnum():
        raise ModelError(
            f"its {len(alphabet) + 1} characters leave no column for the blank, which would be {entry}. "
            "Give its own dictionary, or if each column is a character, use family text-slots"
        )
