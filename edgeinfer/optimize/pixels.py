"""Folding scaling and layout into the graph, so that it takes pixels as they are."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, helper

from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError
from edgeinfer.vision.tensorize import Feed, Layout

PIXELS = "edgeinfer_pixels"


def take_pixels(original: ModelProto, feed: Feed) -> ModelProto:
    """The input becomes uint8 [1, height, width, channels]: a quarter of the bytes, and no work in Python."""
    model = onnx_edits.copied(original)
    old = model.graph.input[0].name
    shape = tuple(each.dim_value or None for each in model.graph.input[0].type.tensor_type.shape.dim)
    steps: list[tuple[str, list[str], dict[str, object]]] = []
    per_channel = (1, 1, 1, -1)
    if feed.layout == "nchw":
        steps.append(("Transpose", [], {"perm": [0, 3, 1, 2]}))
        shape, per_channel = (shape[0], *shape[2:], shape[1]), (1, -1, 1, 1)
    steps.append(("Cast", [], {"to": TensorProto.FLOAT}))
    for operator, values, neutral in (("Mul", feed.gain, 1), ("Add", feed.offset, 0)):
        if set(values) != {neutral}:
            operand = np.array(values[:1] if len(set(values)) == 1 else values, np.float32).reshape(per_channel)
            steps.append((operator, [onnx_edits.add_constant(model, operand)], {}))

    tensors = [PIXELS, *(f"{PIXELS}_{n}" for n in range(1, len(steps))), old]
    nodes = [
        helper.make_node(operator, [tensors[n], *operands], [tensors[n + 1]], f"{PIXELS}_{operator}", **attributes)  # type: ignore[arg-type]
        for n, (operator, operands, attributes) in enumerate(steps)
    ]
    onnx_edits.replace_all(model.graph.node, [*nodes, *model.graph.node])
    onnx_edits.replace_all(model.graph.input, [helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, shape)])
    return onnx_edits.tidied(model)


def take_float_pixels(original: ModelProto) -> tuple[ModelProto, Layout] | None:
    """Undoes `take_pixels` except for the scaling, for an engine without 8-bit inputs. None if it wasn't applied."""
    model = onnx_edits.copied(original)
    steps = {node.name: node for node in model.graph.node if node.name in (f"{PIXELS}_Transpose", f"{PIXELS}_Cast")}
    if not (cast := steps.get(f"{PIXELS}_Cast")):
        return None
    if not (shape := onnx_edits.shapes_of(model).get(cast.output[0])):
        raise NotApplicableError("its input has no fixed size")
    onnx_edits.replace_all(model.graph.input, [helper.make_tensor_value_info(cast.output[0], TensorProto.FLOAT, shape)])
    onnx_edits.replace_all(model.graph.node, [node for node in model.graph.node if node.name not in steps])
    return onnx_edits.tidied(model), "nchw" if f"{PIXELS}_Transpose" in steps else "nhwc"


class Pixels(NamedTuple):
    tensor: str
    gain: float


def as_pixels(model: ModelProto, tensor: str) -> Pixels | None:
    """The 8-bit tensor and the gain, if `tensor` is just the input times one number and so needs no rounding."""
    node, gain = next((each for each in model.graph.node if tensor in each.output), None), 1.0
    if node and node.name == f"{PIXELS}_Mul":
        gains = onnx_edits.constant(model, node.input[1])
        if gains is None or gains.size > 1:
            return None
        node, gain = onnx_edits.producers(model)[node.input[0]], gains.item()
    return Pixels(node.input[0], gain) if node and node.name == f"{PIXELS}_Cast" else None
