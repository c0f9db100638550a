"""Whether a graph fits an input's size.

A .param file seldom states the size that it was converted for, though its layers have that built in. At another
size ncnn reads past the ends of its blobs, and gives numbers that look right or corrupts its heap.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from edgeinfer.api import Array, ModelError, Shape, format_shapes
from edgeinfer_plugins.backends.ncnn.network import Network
from edgeinfer_plugins.formats.ncnn_graph import Graph, Layer

_UNSET = -233
_SLICE_LENGTHS = -23300


def find_misfit(graph: Graph, network: Network, inputs: Mapping[str, Array]) -> str | None:
    """Describes the first size mismatch, if any. Each layer's input shapes are checked before it is run."""
    blobs = dict(inputs)
    last_use = {blob: layer for layer in graph.layers for blob in layer.inputs}
    maps: set[Shape] = set()
    grids: set[Shape] = set()
    for layer in (each for each in graph.layers if each.type != "Input"):
        given = {name: blobs[name] for name in layer.inputs}
        shapes = [given[name].shape for name in layer.inputs]
        misfit = f"its layer {layer.name} ({layer.type}) can't take {format_shapes(*shapes)}"
        if not _takes(layer, shapes):
            return misfit
        try:
            results = network.run(given, layer.outputs)
        except ModelError:
            return misfit
        if layer.type == "Reshape" and results[0].size != math.prod(shapes[0]):
            return misfit
        if layer.type == "MemoryData" and (grid := _grid_in(results[0])):
            grids.add(grid)
        if layer.input_channels:
            maps.add(results[0].shape[-2:])
        blobs = {name: blob for name, blob in blobs.items() if last_use.get(name) is not layer}
        blobs.update(zip(layer.outputs, results, strict=True))
    # With its width and height swapped, a detector has as many cells as before, and puts its boxes in the wrong ones.
    for rows, columns in grids - maps:
        if any(math.prod(each) == rows * columns for each in maps):
            return f"its boxes are laid out on a grid of {columns}x{rows} cells, which this size doesn't give"
    return None


def _takes(layer: Layer, shapes: Sequence[Shape]) -> bool:
    """Whether the layer accepts these shapes. Only layers with a built-in size or several inputs are checked."""
    match layer.type, shapes:
        case "Convolution" | "ConvolutionDepthWise", [(channels, _, _)]:
            return channels == layer.input_channels
        case "InnerProduct", [shape]:
            return layer.number(2) // layer.number(0) in (math.prod(shape), shape[-1] if len(shape) == 2 else None)
        case "Gemm", [shape] if layer.number(5):  # Its second matrix is among the weights.
            return layer.number(9) in (0, shape[0] if layer.number(2) else shape[-1])
        case "MatMul", [left, right]:
            return left[-1] == right[-1 if layer.number(0) or len(right) == 1 else -2]
        case "Concat", [first, *_]:
            axis = layer.number(0) % len(first)
            return len({(*shape[:axis], None, *shape[axis + 1 :]) for shape in shapes}) == 1
        case "Slice", [shape] if _SLICE_LENGTHS in layer.settings:
            _, *lengths = map(int, layer.settings[_SLICE_LENGTHS].split(","))
            stated, whole = sum(each for each in lengths if each != _UNSET), shape[layer.number(1)]
            return stated < whole if _UNSET in lengths else stated == whole
        case "Eltwise", _:
            return len(set(shapes)) == 1
        case "BinaryOp", [one, other]:  # ncnn lines up blobs of different ranks by their first axes, or by their last.
            return _broadcast(one, other) or _broadcast(one[::-1], other[::-1])
    return True


def _broadcast(one: Shape, other: Shape) -> bool:
    return all(a == b or 1 in (a, b) for a, b in zip(one, other, strict=False))


def _grid_in(constant: Array) -> Shape | None:
    """The rows and columns of a grid, if the constant starts with each cell's x and y in row-major order."""
    constant = constant.squeeze()
    if constant.ndim < 2 or 2 not in (constant.shape[0], constant.shape[-1]):
        return None
    points = constant.reshape(-1, 2) if constant.shape[-1] == 2 else constant.reshape(2, -1).T
    x, y = (points - points[0]).T
    columns = int(np.argmax(y != 0))
    if columns < 2 or x[1] <= 0:
        return None
    row, column = np.divmod(np.arange(len(points)), columns)
    in_place = np.isclose(x, column * x[1], rtol=1e-2) & np.isclose(y, row * y[columns], rtol=1e-2)
    rows = int(np.argmin([*in_place, False])) // columns
    return (rows, columns) if rows > 1 else None
