"""What every rewrite of an ONNX graph needs: a plain graph, its shapes and constants, and tidying up."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import ArrayLike
from onnx import ModelProto, NodeProto, helper, numpy_helper, version_converter

from edgeinfer.api import OPEN, Array, EdgeInferError, Shape

_FIRST_OPSET_WITH_CHANNEL_SCALES = 13
_OURS = "edgeinfer_constant_"


class NotApplicableError(EdgeInferError):
    """A step can't be applied to this model. The message gives the reason."""


def read_plain(path: Path, input_shape: Shape, constant_inputs: Mapping[str, Array] | None = None) -> ModelProto:
    """Loads an ONNX file, sets its input shape, and folds away batch norms and shape arithmetic."""
    model = onnx.load(path)
    model.graph.initializer.extend(
        numpy_helper.from_array(each, name) for name, each in (constant_inputs or {}).items()
    )
    weights = {each.name for each in model.graph.initializer}
    replace_all(model.graph.input, [each for each in model.graph.input if each.name not in weights])
    model.ir_version = max(model.ir_version, 7)  # Old IR versions require every weight to be an input too.
    set_input_shape(model, input_shape)
    if opset(model) < _FIRST_OPSET_WITH_CHANNEL_SCALES:
        model = version_converter.convert_version(model, _FIRST_OPSET_WITH_CHANNEL_SCALES)
    with tempfile.TemporaryDirectory() as scratch:
        settings = onnxruntime.SessionOptions()
        settings.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        settings.optimized_model_filepath = f"{scratch}/plain.onnx"
        settings.log_severity_level = 3
        onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])
        model = onnx.load(settings.optimized_model_filepath)
    domains = {"", *(node.domain for node in model.graph.node)}
    replace_all(model.opset_import, [each for each in model.opset_import if each.domain in domains])
    del model.metadata_props[:]  # It describes the old input and head. The bundle's card takes its place.
    for number, node in enumerate(model.graph.node):
        node.name = f"{node.op_type}_{number}"
    return tidied(model)


def opset(model: ModelProto) -> int:
    return int(next(each.version for each in model.opset_import if each.domain in ("", "ai.onnx")))


def copied(model: ModelProto) -> ModelProto:
    copy = ModelProto()
    copy.CopyFrom(model)
    return copy


def replace_all(field: Any, items: Iterable[Any]) -> None:
    kept = [type(item).FromString(item.SerializeToString()) for item in items]
    del field[:]
    field.extend(kept)


def set_input_shape(model: ModelProto, shape: Shape) -> None:
    for dimension, length in zip(model.graph.input[0].type.tensor_type.shape.dim, shape, strict=True):
        if length == OPEN:
            dimension.Clear()
        else:
            dimension.dim_value = length
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")


def set_outputs(model: ModelProto, names: Sequence[str]) -> None:
    replace_all(model.graph.output, [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in names])


def shapes_of(model: ModelProto) -> dict[str, Shape]:
    """The shape of each tensor whose whole shape can be inferred."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    types = {each.name: each.type.tensor_type for each in (*graph.input, *graph.value_info, *graph.output)}
    return {
        name: tuple(each.dim_value for each in kind.shape.dim)
        for name, kind in types.items()
        if kind.HasField("shape") and all(each.dim_value for each in kind.shape.dim)
    }


def producers(model: ModelProto) -> dict[str, NodeProto]:
    return {name: node for node in model.graph.node for name in node.output}


def readers(model: ModelProto) -> dict[str, list[NodeProto]]:
    found: dict[str, list[NodeProto]] = {}
    for node in model.graph.node:
        for name in node.input:
            found.setdefault(name, []).append(node)
    return found


def attributes(node: NodeProto) -> dict[str, Any]:
    return {each.name: helper.get_attribute_value(each) for each in node.attribute}


def before_silu(tensor: str, made_by: dict[str, NodeProto]) -> NodeProto | None:
    """The convolution whose output, times its own sigmoid, is this tensor."""
    product = made_by.get(tensor)
    if product and product.op_type == "Mul":
        factors = {node.op_type: node for name in product.input if (node := made_by.get(name))}
        if factors.keys() == {"Conv", "Sigmoid"} and factors["Sigmoid"].input == factors["Conv"].output:
            return factors["Conv"]
    return None


def constant(model: ModelProto, name: str) -> Array | None:
    return next((numpy_helper.to_array(each) for each in model.graph.initializer if each.name == name), None)


def add_constant(model: ModelProto, value: ArrayLike) -> str:
    """Adds an initializer and returns its name. It is always a new one, since nodes may share an existing constant."""
    ours = [each.name.removeprefix(_OURS) for each in model.graph.initializer if each.name.startswith(_OURS)]
    name = f"{_OURS}{max(map(int, filter(str.isdecimal, ours)), default=0) + 1}"
    model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return name


def tidied(model: ModelProto) -> ModelProto:
    """Removes unused nodes and constants, and infers the outputs' shapes. It changes `model` in place."""
    graph = model.graph
    needed, nodes = {each.name for each in graph.output}, []
    if not any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):  # No If or Loop.
        for node in reversed(graph.node):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        replace_all(graph.node, reversed(nodes))
        replace_all(graph.initializer, [each for each in graph.initializer if each.name in needed])
    del graph.value_info[:]
    replace_all(graph.output, onnx.shape_inference.infer_shapes(model).graph.output)
    return model
