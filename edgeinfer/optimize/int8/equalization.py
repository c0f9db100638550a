"""Evening out a tensor's channels before they have to share 256 levels. In float, the model stays the same.

A weak channel is scaled up, and the convolutions that read it are scaled down to match
(Nagel and others, "Data-free quantization", 2019; Xiao and others, "SmoothQuant", 2022).
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnx import ModelProto, NodeProto, helper

from edgeinfer.api import Array
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.int8.calibration import LEVELS, Inputs, tensors_of
from edgeinfer.optimize.int8.plan import BALANCED, SILU_FLOOR, quantisable
from edgeinfer.optimize.pixels import as_pixels

# Only part of the gap is closed, so a channel that is weak in this footage keeps room for larger values.
_SHARE_CLOSED = 0.5
_SHARE_CLOSED_FOR_DEPTHWISE = 0.75
_WIDEST_GAP = 100
_WORTH_AN_OPERATOR = 1.5
_WORTH_A_PASS = 2.0


def balance(original: ModelProto, inputs: Sequence[Inputs], *, every_step: bool) -> ModelProto:
    model = onnx_edits.copied(original)
    made_by, readers = onnx_edits.producers(model), onnx_edits.readers(model)
    convolutions = {node.name for node in quantisable(model)}
    outputs = {each.name for each in model.graph.output}
    # For each tensor that only convolutions read: the tensor whose channel ranges are measured.
    watched = {}
    for name, nodes in readers.items():
        inner = name in made_by and name not in outputs and not as_pixels(model, name)
        if inner and all(node.name in convolutions for node in nodes):
            source = _source(name, made_by, readers, convolutions)
            if source or not every_step:
                watched[name] = source.output[0] if source and every_step and made_by[name].op_type == "Mul" else name

    reach = dict.fromkeys(watched, np.float32(0))
    for values in tensors_of(model, sorted(set(watched.values())), inputs):
        for name, seen in watched.items():
            lowest = values[seen].min(axis=(0, 2, 3)).clip(SILU_FLOOR if seen != name else -np.inf)
            reach[name] = np.maximum(reach[name], np.maximum(values[seen].max(axis=(0, 2, 3)), -lowest))

    added: dict[str, NodeProto] = {}
    for name, reaches in reach.items():
        depthwise = all(_kernel(model, node).shape[1] == 1 for node in readers[name])
        gaps = (reaches.max() + 1e-12) / np.maximum(reaches, reaches.max() / _WIDEST_GAP + 1e-12)
        gains = (gaps ** (_SHARE_CLOSED_FOR_DEPTHWISE if depthwise else _SHARE_CLOSED)).astype(np.float32)
        source, is_silu = _source(name, made_by, readers, convolutions), made_by[name].op_type == "Mul"
        if source and is_silu and every_step:
            if np.median(gains) < _WORTH_AN_OPERATOR:
                continue
            gains = (LEVELS / np.rint(LEVELS / gains)).astype(np.float32)  # So that 8 bits undo them exactly.
            # The product keeps the gains, and only the sigmoid gets the original values.
            _scale_outputs(model, source, gains)
            sigmoid = next(node for node in readers[source.output[0]] if node.op_type == "Sigmoid")
            added[source.output[0]] = _scaled(model, source.output[0], 1 / gains, [sigmoid])
        elif source and not is_silu:
            _scale_outputs(model, source, gains)
        elif source or np.median(gains) >= _WORTH_A_PASS:  # OpenVINO fuses this product into a convolution before it.
            added[name] = _scaled(model, name, gains, readers[name])
        else:
            continue
        for node in readers[name]:
            kernel = _kernel(model, node)
            by_group = gains.reshape(-1, 1, kernel.shape[1], 1, 1)
            scaled = kernel.reshape(len(by_group), -1, *kernel.shape[1:]) / by_group
            node.input[1] = onnx_edits.add_constant(model, scaled.reshape(kernel.shape))
    ordered = [each for node in model.graph.node for each in (node, *(added[n] for n in node.output if n in added))]
    onnx_edits.replace_all(model.graph.node, ordered)
    return onnx_edits.tidied(model)


def _source(
    tensor: str, made_by: dict[str, NodeProto], readers: dict[str, list[NodeProto]], convolutions: set[str]
) -> NodeProto | None:
    """The convolution that makes this tensor and no other: directly, through a ReLU or through SiLU."""
    node: NodeProto | None = made_by[tensor]
    if node and node.op_type == "Relu":
        node = made_by.get(node.input[0]) if len(readers[node.input[0]]) == 1 else None
    elif node and node.op_type == "Mul":
        node = onnx_edits.before_silu(tensor, made_by)
        node = node if node and len(readers[node.output[0]]) == 2 else None
    return node if node and node.name in convolutions else None


def _kernel(model: ModelProto, convolution: NodeProto) -> Array:
    kernel = onnx_edits.constant(model, convolution.input[1])
    assert kernel is not None
    return kernel


def _scale_outputs(model: ModelProto, convolution: NodeProto, gains: Array) -> None:
    for place, name in enumerate(convolution.input[1:], 1):
        weights = onnx_edits.constant(model, name)
        assert weights is not None
        convolution.input[place] = onnx_edits.add_constant(model, (weights.T * gains).T)


def _scaled(model: ModelProto, tensor: str, gains: Array, readers: Sequence[NodeProto]) -> NodeProto:
    name = tensor + BALANCED
    for node in readers:
        node.input[0] = name
    return helper.make_node("Mul", [tensor, onnx_edits.add_constant(model, gains.reshape(1, -1, 1, 1))], [name], name)
