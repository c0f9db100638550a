"""Parsing ncnn's .param file: a line of text for each layer."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgeinfer.api import ModelError

MAGIC = "7767517"


@dataclass(frozen=True)
class Layer:
    type: str
    name: str
    inputs: Sequence[str]
    outputs: Sequence[str]
    settings: Mapping[int, str]
    """By number. Each type of layer gives the numbers a meaning of its own."""

    def number(self, key: int, default: int = 0) -> int:
        return int(self.settings.get(key, default))

    @property
    def input_channels(self) -> int | None:
        """A convolution's input channels, worked out from its number of weights. None for any other layer."""
        if self.type not in ("Convolution", "ConvolutionDepthWise") or len(self.inputs) != 1:
            return None
        filters, width, weights, groups = self.number(0), self.number(1), self.number(6), self.number(7, 1)
        return weights * groups // max(filters * width * self.number(11, width), 1)


@dataclass(frozen=True)
class Graph:
    layers: Sequence[Layer]
    """Each comes after the layers that feed it."""

    @property
    def inputs(self) -> list[Layer]:
        return sorted((each for each in self.layers if each.type == "Input"), key=lambda each: _place(each.outputs[0]))

    @property
    def outputs(self) -> list[str]:
        """pnnx numbers a model's outputs, and may leave other blobs unused. Any others are in the file's order."""
        used = {blob for layer in self.layers for blob in layer.inputs}
        unused = [blob for layer in self.layers for blob in layer.outputs if blob not in used]
        return sorted((blob for blob in unused if re.fullmatch(r"out\d+", blob)), key=_place) or unused


def parse_graph(text: str) -> Graph:
    """Raises `ValueError` for a file that is damaged or cut short."""
    magic, counts, *rows = (line.split() for line in text.splitlines() if line.strip())
    layers = [_layer(words) for words in rows]
    if any(layer.type == "pnnx.Input" for layer in layers):
        raise ModelError("this is pnnx's own graph, which ncnn can't run; use the .ncnn.param that pnnx wrote with it")
    if magic != [MAGIC] or len(layers) != int(counts[0]):
        raise ValueError(f"it has {len(layers)} of {counts[0]} layers")
    if text.rstrip(" \t")[-1] not in "\r\n":  # Without the last of its settings, a layer takes their defaults.
        raise ValueError("its last line has no end")
    made: set[str] = set()
    for layer in layers:
        if not layer.outputs or not made.issuperset(layer.inputs):
            raise ValueError(f"the layer {layer.name} is not connected")
        made.update(layer.outputs)
    if not (graph := Graph(layers)).inputs:
        raise ValueError("it has no Input layer")
    return graph


def _layer(words: Sequence[str]) -> Layer:
    kind, name, input_count, output_count, *rest = words
    first_output, first_setting = int(input_count), int(input_count) + int(output_count)
    if not 0 <= first_output <= first_setting <= len(rest):
        raise ValueError(f"the layer {name} lacks some of its blobs")
    pairs = (word.partition("=") for word in rest[first_setting:])
    settings = {int(key): value for key, _, value in pairs if re.fullmatch(r"-?\d+", key)}
    return Layer(kind, name, rest[:first_output], rest[first_output:first_setting], settings)


def _place(blob: str) -> int:
    """The number in pnnx's names in0, in1... and out0, out1... The file lists them in the order of computation."""
    return int(numbered[1]) if (numbered := re.fullmatch(r"(?:in|out)(\d+)", blob)) else 0
