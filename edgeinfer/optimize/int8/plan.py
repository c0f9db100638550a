"""Which tensors of a graph become 8-bit, and which of them must share a range."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from onnx import ModelProto, NodeProto

from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError

SILU_FLOOR = -7.0
BALANCED = "/balanced"
"""The name suffix of a tensor that is another tensor multiplied by a gain for each channel."""

_MOVERS = {"Concat", "Split", "Slice", "MaxPool", "Resize"}
_ARITHMETIC = {"Add", "Mul", "Sigmoid", "LeakyRelu", "GlobalAveragePool"}
_CLAMPS = {"Relu", "Clip"}


@dataclass(frozen=True)
class QuantizationPlan:
    every_step: bool
    convolutions: list[NodeProto]
    groups: list[list[str]]
    """Tensors whose values are only moved from one to another, and so keep their scale."""
    marked: set[str]
    """The tensors that get a QuantizeLinear and a DequantizeLinear."""
    bounds: dict[str, tuple[float, float]]
    """By tensor: the range outside which its values may be clipped without effect."""


def quantisable(model: ModelProto) -> list[NodeProto]:
    ranks = {each.name: len(each.dims) for each in model.graph.initializer}
    found = [
        node
        for node in model.graph.node
        if node.op_type == "Conv" and [ranks.get(name) for name in node.input[1:]] in ([4], [4, 1])
    ]
    if not found:
        raise NotApplicableError("it has no convolutions, and only those are quantised")
    return found


def plan_quantization(model: ModelProto, in_float: Collection[str] = (), *, every_step: bool) -> QuantizationPlan:
    """OpenVINO fuses an activation into its convolution, in float, so only what a convolution reads is marked.

    ONNX Runtime has integer kernels only for an operator with 8 bits on both sides, and needs `every_step`.
    """
    made_by, readers = onnx_edits.producers(model), onnx_edits.readers(model)
    weights = {each.name for each in model.graph.initializer}
    convolutions = [node for node in quantisable(model) if node.name not in in_float]

    group_of: dict[str, list[str]] = {}
    moved = set()
    waiting = [node.input[0] for node in convolutions]
    if every_step:
        for node in convolutions:
            after = readers.get(node.output[0], [])
            waiting.append(after[0].output[0] if len(after) == 1 and after[0].op_type in _CLAMPS else node.output[0])
    visited = set()
    while waiting:
        if (name := waiting.pop()) in visited:
            continue
        visited.add(name)
        group = group_of.setdefault(name, [name])
        if name not in made_by:
            continue
        node = made_by[name]
        if _only_moves(node, weights):
            moved.add(name)
            for other in (*(node.input if node.op_type == "Concat" else node.input[:1]), *node.output):
                if (theirs := group_of.get(other, [other])) is not group:
                    group += theirs
                    group_of.update(dict.fromkeys(theirs, group))
                waiting.append(other)
        elif every_step and node.op_type in _ARITHMETIC and (name.endswith(BALANCED) or weights.isdisjoint(node.input)):
            waiting += node.input

    # Large inputs make no difference to a sigmoid, and very negative ones none to SiLU.
    bounds = {}
    for name in visited:
        kinds = sorted(each.op_type for each in readers.get(name, []))
        if kinds in (["Sigmoid"], ["Mul", "Sigmoid"]):
            bounds[name] = (SILU_FLOOR, -SILU_FLOOR if len(kinds) == 1 else math.inf)
        elif (undone := made_by.get(name + BALANCED)) and kinds == ["Mul", "Mul"]:
            bounds[name] = (SILU_FLOOR / np.asarray(onnx_edits.constant(model, undone.input[1])).min(), math.inf)
    groups = list({id(group): group for group in group_of.values()}.values())
    return QuantizationPlan(every_step, convolutions, groups, visited if every_step else visited - moved, bounds)


def _only_moves(node: NodeProto, weights: set[str]) -> bool:
    if node.op_type == "Concat":
        return not weights.intersection(node.input)
    return node.op_type in _MOVERS and onnx_edits.attributes(node).get("mode") in (None, b"nearest")
