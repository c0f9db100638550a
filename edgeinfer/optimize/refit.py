"""Refitting a detector's input to the footage, so that no work is spent on padding."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Sequence
from itertools import combinations

import numpy as np
from onnx import ModelProto, NodeProto

from edgeinfer.api import Array, Shape, Size
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError
from edgeinfer.vision.placement import place
from edgeinfer.vision.tensorize import Layout

_STRIDES = (1, 2, 4, 8, 16, 32, 64)
_RESIZE_SIZES = 3
_ARITHMETIC = ("Add", "Sub", "Mul")


def fitted_size(own: Size, footage: Collection[Size], stride: int) -> Size:
    """The smallest input size that holds the footage at the same scale as the model's size `own` does."""
    placed = [place(size, own, "letterbox").placed[2:] for size in footage]
    fitted = {
        Size(*(min(-(-side // stride) * stride, most) for side, most in zip(each, own, strict=True))) for each in placed
    }
    if len(fitted) > 1 or own in fitted:
        raise NotApplicableError(f"the footage {'is of mixed shapes' if len(fitted) > 1 else 'fills the input'}")
    return fitted.pop()


def refit(original: ModelProto, size: Size, layout: Layout) -> ModelProto:
    """Convolutions take any size, so only the shapes and the tables of cells that were baked in have to change."""
    model = onnx_edits.copied(original)
    before = onnx_edits.shapes_of(model)
    shape, rows = before[model.graph.input[0].name], 2 if layout == "nchw" else 1
    height, width = shape[rows : rows + 2]
    grids: dict[Shape, Shape] = {(height // n, width // n): (size.height // n, size.width // n) for n in _STRIDES}
    onnx_edits.set_input_shape(model, (*shape[:rows], size.height, size.width, *shape[rows + 2 :]))
    cells = _kept_cells(Size(width, height), size, before.values())
    grids |= {(1, len(own)): (1, int(own.sum())) for own in cells}
    for node in model.graph.node:
        if node.op_type in _ARITHMETIC:
            node.input[:] = [_cut_table(model, name, cells) for name in node.input]
        if node.op_type == "Reshape" and onnx_edits.constant(model, node.input[1]) is not None:
            node.input[1] = onnx_edits.add_constant(model, _reshaped(model, node, before, grids))
        elif node.op_type == "Resize" and len(node.input) > _RESIZE_SIZES and node.output[0] in before:
            old = before[node.output[0]]
            node.input[_RESIZE_SIZES] = onnx_edits.add_constant(model, next(_regridded(old, grids), old))
    model = onnx_edits.tidied(model)
    if not onnx_edits.shapes_of(model).keys() >= {each.name for each in model.graph.output}:
        raise NotApplicableError("the graph has constants that fit only its current input size")
    return model


def _kept_cells(old: Size, new: Size, shapes: Collection[Shape]) -> list[Array]:
    """An uncut head concatenates the grids of its strides. Returns a mask of the kept cells for each such sequence."""
    lengths, runs = {shape[-1] for shape in shapes if len(shape) > 2}, []
    for first, last in combinations(range(len(_STRIDES)), 2):
        strides = _STRIDES[first : last + 1]
        if sum((old.height // n) * (old.width // n) for n in strides) in lengths:
            grids = (
                np.outer(np.arange(0, old.height, n) < new.height, np.arange(0, old.width, n) < new.width)
                for n in strides
            )
            runs.append(np.concatenate([each.ravel() for each in grids]))
    return runs


def _cut_table(model: ModelProto, name: str, cells: Sequence[Array]) -> str:
    """Drops the removed cells from a per-cell constant. The other cells' positions and strides don't change."""
    table = onnx_edits.constant(model, name)
    for kept in cells:
        if table is not None and table.shape[-1:] == kept.shape:
            return onnx_edits.add_constant(model, table[..., kept])
    return name


def _reshaped(model: ModelProto, node: NodeProto, before: dict[str, Shape], grids: dict[Shape, Shape]) -> Shape:
    given, old = onnx_edits.shapes_of(model).get(node.input[0]), before.get(node.output[0])
    if given and old:
        for shape in (old, *_regridded(old, grids)):
            if math.prod(shape) == math.prod(given):
                return shape
    raise NotApplicableError("it has a shape baked in that doesn't follow from its input's")


def _regridded(shape: Shape, grids: dict[Shape, Shape]) -> Iterator[Shape]:
    """Yields `shape` with each possible grid in it, 2-D or flattened, changed to its new size.

    Later axes are tried first, since a channel count may equal a grid's size.
    """
    for end in range(len(shape), 0, -1):
        for old, new in grids.items():
            if shape[max(end - 2, 0) : end] == old:
                yield (*shape[: end - 2], *new, *shape[end:])
            if shape[end - 1] == math.prod(old):
                yield (*shape[: end - 1], math.prod(new), *shape[end:])
