"""Converting an ONNX file to ncnn's two files, with pnnx."""

from __future__ import annotations

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
from onnx import ModelProto, NodeProto, helper

from edgeinfer.api import Array, Shape, format_shapes, how_to_install
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError

_SECONDS = 900


def find_pnnx() -> Path:
    """The path of the pnnx program. Its package isn't imported, since that would import PyTorch."""
    if not ((package := find_spec("pnnx")) and package.origin):
        raise NotApplicableError(f"pnnx is not installed. Install it: {how_to_install('pnnx')}")
    return Path(package.origin).with_name("pnnx")


def as_ncnn(onnx_file: Path) -> Path:
    """Writes ncnn's files beside the ONNX file, whose inputs must be float and fixed. Returns the .param file.

    pnnx passes on any operator that it can't convert, so only loading the result shows whether this worked.
    """
    program, model = str(find_pnnx()), _without_strided_slices(onnx.load(onnx_file))
    shapes = onnx_edits.shapes_of(model)
    if any(each.name not in shapes for each in model.graph.input):
        raise NotApplicableError("its input has no fixed size")
    if any(each.type.tensor_type.elem_type != onnx.TensorProto.FLOAT for each in model.graph.input):
        raise NotApplicableError("ncnn takes only float inputs")
    fed = ",".join(format_shapes(shapes[each.name]) for each in model.graph.input)
    graph, weights = (onnx_file.absolute().with_suffix(f".ncnn.{suffix}") for suffix in ("param", "bin"))
    with tempfile.TemporaryDirectory() as scratch:  # pnnx leaves six more files beside its input.
        onnx.save(model, Path(scratch, "model.onnx"))
        command = [program, "model.onnx", f"inputshape={fed}", "fp16=0", f"ncnnparam={graph}", f"ncnnbin={weights}"]
        done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace", timeout=_SECONDS)
    if done.returncode or not graph.is_file():
        last = done.stderr.strip().rpartition("\n")[2]
        raise NotApplicableError(f"pnnx can't convert it (exit code {done.returncode}, after: {last})")
    return graph


def _without_strided_slices(model: ModelProto) -> ModelProto:
    """YOLOX and early YOLOv5 begin by taking every second pixel. ncnn can do that only as a convolution."""
    shapes = onnx_edits.shapes_of(model)
    nodes = []
    for node in model.graph.node:
        shape = shapes.get(node.input[0], ()) if node.op_type == "Slice" else ()
        if len(shape) == 4 and (kernel := _picking_kernel(model, node, shape, shapes.get(node.output[0]))) is not None:
            inputs, steps = [node.input[0], onnx_edits.add_constant(model, kernel)], kernel.shape[2:]
            node = helper.make_node("Conv", inputs, node.output, group=shape[1], kernel_shape=steps, strides=steps)
        nodes.append(node)
    onnx_edits.replace_all(model.graph.node, nodes)
    return onnx_edits.tidied(model)


def _picking_kernel(model: ModelProto, node: NodeProto, shape: Shape, sliced: Shape | None) -> Array | None:
    """A depthwise kernel equal to the Slice, if that takes the same pixel from each block of a map. Otherwise None."""
    operands = [each for name in node.input[1:] if (each := onnx_edits.constant(model, name)) is not None]
    if len(operands) != 4:
        return None
    starts, steps = np.zeros(4, int), np.ones(4, int)
    starts[operands[2]], steps[operands[2]] = operands[0], operands[3]
    is_regular = steps[:2].max() == 1 < steps.max() and np.all((starts >= 0) & (starts < steps))
    if not is_regular or sliced != tuple(shape // steps):
        return None
    kernel = np.zeros((shape[1], 1, *steps[2:]), np.float32)
    kernel[..., starts[2], starts[3]] = 1
    return kernel
