"""What the readers share: their alphabet, and an output with a row of scores for each place in the line."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from itertools import chain

import numpy as np
from pydantic import Field

from edgeinfer.api import Array, Head, ModelError, PluginOptions, Text, WarmUp, how_to_set
from edgeinfer_plugins.decoders.activations import softmax

_ROUNDING = 0.01


class ReaderOptions(PluginOptions):
    alphabet: str | None = Field(
        default=None,
        min_length=1,
        description="The characters that the model reads, as one string in the model's order. Overrides `dictionary`.",
    )


def alphabet_of(head: Head, options: ReaderOptions) -> Sequence[str]:
    if not (alphabet := options.alphabet or head.facts.get("dictionary")):
        raise ModelError(
            "it doesn't say which characters it reads. List them in its own order, one on each line of a file. "
            f"{how_to_set('dictionary', 'FILE')} Or list them inline: `decoder_options: {{alphabet: ABC...}}`"
        )
    return alphabet


def character_axis(shape: Sequence[int], lengths: Collection[int]) -> int | None:
    """The last axis whose length is in `lengths`. None unless exactly two axes are longer than 1."""
    fitting = [axis for axis, length in enumerate(shape) if length in lengths]
    return fitting[-1] if fitting and sum(length > 1 for length in shape) == 2 else None


def as_rows(output: Array, axis: int) -> Array:
    """[places, characters], whether the batch, the places or the characters came first."""
    return np.moveaxis(output, axis, -1).reshape(-1, output.shape[axis])


def activation_of(head: Head, warm_up: WarmUp, index: int = 0) -> str:
    """`none` for probabilities. A softmax suits both logits and the logarithms of probabilities."""
    if (stated := head.facts.get("activation")) == "sigmoid":
        raise ModelError(
            "a text reader picks one character at a time, so sigmoid doesn't fit; set `activation` to softmax or none"
        )
    samples = (outputs[index] for outputs in chain([warm_up.outputs], warm_up.more()))
    return str(stated or ("none" if all(map(are_probabilities, samples)) else "softmax"))


def are_probabilities(values: Array) -> bool:
    return bool(values.min() >= -_ROUNDING and values.max() <= 1 + _ROUNDING)


def spell(rows: Array, kept: Array, characters: Sequence[str], activation: str) -> Text:
    """The best character of each row that is kept."""
    if np.isnan(rows[0]).any():
        raise ModelError("it gave scores that are not numbers; check normalize and precision")
    rows = rows[kept]
    if not (text := "".join(characters[each] for each in rows.argmax(axis=1).tolist()).strip()):
        return Text("", 0)
    scores = (softmax(rows) if activation == "softmax" else rows).max(axis=1)
    if not are_probabilities(scores):
        raise ModelError("it gave scores that are not probabilities; set `activation: softmax` in its card")
    return Text(text, float(scores.clip(0, 1).mean()))
