"""Writing a network as ONNX, in float and in INT8."""

from __future__ import annotations

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import ModelProto, NodeProto, helper

from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.int8.calibration import Inputs
from edgeinfer.optimize.int8.plan import quantisable
from edgeinfer.optimize.int8.quantize import quantize
from edgeinfer.optimize.onnx_edits import NotApplicableError
from edgeinfer.training.export.exportable import Exportable

# Pinned, so that the file also loads on a device whose runtime is years older than this PyTorch.
OPSET, IR_VERSION = 18, 8


def write_onnx(exportable: Exportable, path: Path) -> Path:
    inputs = exportable.sample_inputs
    count = len(exportable.network(*inputs))
    program = torch.onnx.export(
        exportable.network,
        inputs,
        input_names=["pictures", "extra_inputs"][: len(inputs)],
        output_names=exportable.rules.output_names(count),
        opset_version=OPSET,
        dynamo=True,
        verbose=False,
    )
    assert program
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # Stack traces, with local paths.
    model.ir_version = IR_VERSION
    onnx.save(onnx_edits.tidied(model), path)
    return path


def write_int8_onnx(float_file: Path, inputs: Sequence[Inputs], backend: str, path: Path) -> Path:
    model = _with_convolutions_only(onnx_edits.read_plain(float_file, inputs[0][0].shape))
    sizes = {each.name: math.prod(each.dims) for each in model.graph.initializer}
    if sum(sizes[node.input[1]] for node in quantisable(model)) < sum(sizes.values()) / 2:
        raise NotApplicableError("most of its weights are in attention blocks, which aren't quantised")
    onnx.save(quantize(model, inputs, backend)[0], path)
    return path


def _with_convolutions_only(model: ModelProto) -> ModelProto:
    """Rewrites dense layers as 1 x 1 convolutions, since only convolutions are quantised."""
    nodes: list[NodeProto] = []
    shapes = onnx_edits.shapes_of(model)
    for node in model.graph.node:
        stated = onnx_edits.attributes(node)
        is_plain = node.op_type == "Gemm" and (stated.get("alpha", 1), stated.get("beta", 1)) == (1, 1)
        constants = [onnx_edits.constant(model, name) for name in node.input[1:]] if is_plain else [None]
        if (
            constants[0] is None
            or stated.get("transA")
            or shapes.get(node.input[0], (0,))[0] != 1  # In a transformer it takes a row for each token.
            or any(each is None or each.ndim != 1 for each in constants[1:])
        ):
            nodes.append(node)
            continue
        kernel = (constants[0] if stated.get("transB") else constants[0].T)[..., None, None]
        as_map, as_row = (onnx_edits.add_constant(model, np.array(shape)) for shape in ([1, -1, 1, 1], [1, -1]))
        before, after = f"{node.name}/map", f"{node.name}/convolved"
        nodes += [
            helper.make_node("Reshape", [node.input[0], as_map], [before], before),
            helper.make_node("Conv", [before, onnx_edits.add_constant(model, kernel), *node.input[2:]], [after], after),
            helper.make_node("Reshape", [after, as_row], node.output, node.name),
        ]
    onnx_edits.replace_all(model.graph.node, nodes)
    return onnx_edits.tidied(model)
