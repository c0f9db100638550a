"""How an ONNX graph ends: its outputs' names, its last layer, and the map that holds older classifiers' scores."""

from __future__ import annotations

from typing import Any

from edgeinfer.api import ModelFile
from edgeinfer_plugins.formats.protobuf import Fields, encode, fields, integers, texts

ZIP_MAP = "ZipMap"

# Field numbers, from onnx.proto.
_MODEL_GRAPH = 7
_GRAPH_NODE, _GRAPH_INITIALIZER, _GRAPH_INPUT, _GRAPH_OUTPUT, _GRAPH_VALUE_INFO = 1, 5, 11, 12, 13
_NODE_INPUT, _NODE_OUTPUT, _NODE_OP_TYPE, _NODE_ATTRIBUTE = 1, 2, 4, 5
_ATTRIBUTE_INTS, _ATTRIBUTE_STRINGS = 8, 9
_VALUE_NAME, _VALUE_TYPE, _TENSOR_NAME = 1, 2, 8
_TYPE_TENSOR, _TENSOR_SHAPE, _SHAPE_DIMENSION, _DIMENSION_LENGTH = 1, 2, 1, 1
_FLOAT_TENSOR = encode([(1, encode([(1, 1)]))])

_LINEAR_OPS = {"Gemm", "MatMul", "Conv"}
_PASSING_OPS = {"Add", "Cast", "DequantizeLinear", "Flatten", "Identity", "QuantizeLinear", "Reshape", "Squeeze"}


def describe_outputs(graph: Fields, *, has_map: bool) -> dict[str, Any]:
    if has_map and (node := _zip_map(graph)):
        names: list[str] = []
        for attribute in (item for number, item in fields(node) if number == _NODE_ATTRIBUTE):
            names += [*texts(attribute, _ATTRIBUTE_STRINGS), *map(str, integers(attribute, _ATTRIBUTE_INTS))]
        return {"labels": names, "score_names": names, "output_names": texts(node, _NODE_INPUT)}
    names = _output_names(graph)
    return {"output_names": names, "ends_in_linear_layer": len(names) == 1 and _is_linear(graph, names[0])}


def output_lengths(graph: Fields) -> list[int]:
    """The shape that the first output declares, with 0 for an open dimension."""
    message: Fields = graph
    for field in (_GRAPH_OUTPUT, _VALUE_TYPE, _TYPE_TENSOR, _TENSOR_SHAPE):
        message = next((list(fields(item)) for number, item in message if number == field), [])
    return [next(integers(item, _DIMENSION_LENGTH), 0) for number, item in message if number == _SHAPE_DIMENSION]


def runnable(file: ModelFile) -> str | bytes:
    """What to hand an engine: the path, or else the model cut off at the scores that go into its map.

    OpenVINO has no maps, and ONNX Runtime sorts theirs by name, which would number the classes anew.
    """
    if ZIP_MAP not in file.custom_ops:
        return str(file.path)
    model = list(fields(memoryview(file.path.read_bytes())))
    return encode((n, _before_map(list(fields(item))) if n == _MODEL_GRAPH else item) for n, item in model)


def _before_map(graph: Fields) -> bytes:
    if not (node := _zip_map(graph)):
        return encode(graph)
    scores = texts(node, _NODE_INPUT)[0]
    needed, spare = {scores}, set(_output_names(graph))
    nodes = []
    for number, item in reversed(graph):
        if number == _GRAPH_NODE:
            if all(name in spare and name not in needed for name in texts(item, _NODE_OUTPUT)):
                spare.update(texts(item, _NODE_INPUT))
            else:
                needed.update(texts(item, _NODE_INPUT))
                nodes.append((number, item))
    spare -= needed
    name_fields = {_GRAPH_INITIALIZER: _TENSOR_NAME, _GRAPH_INPUT: _VALUE_NAME, _GRAPH_VALUE_INFO: _VALUE_NAME}
    others = [
        (number, item)
        for number, item in graph
        if number not in (_GRAPH_NODE, _GRAPH_OUTPUT)
        and (number not in name_fields or spare.isdisjoint(texts(item, name_fields[number])))
    ]
    output = encode([(_VALUE_NAME, scores.encode()), (_VALUE_TYPE, _FLOAT_TENSOR)])
    return encode([*reversed(nodes), *others, (_GRAPH_OUTPUT, output)])


def _zip_map(graph: Fields) -> memoryview | None:
    """The graph's ZipMap node. None if there are several, since any of them could hold the scores."""
    found = [item for number, item in graph if number == _GRAPH_NODE and texts(item, _NODE_OP_TYPE) == [ZIP_MAP]]
    return found[0] if len(found) == 1 else None


def _output_names(graph: Fields) -> list[str]:
    return ["".join(texts(item, _VALUE_NAME)) for number, item in graph if number == _GRAPH_OUTPUT]


def _is_linear(graph: Fields, name: str) -> bool:
    wanted = {name}
    for number, node in reversed(graph):
        if number == _GRAPH_NODE and not wanted.isdisjoint(texts(node, _NODE_OUTPUT)):
            operator = "".join(texts(node, _NODE_OP_TYPE))
            if operator not in _PASSING_OPS and operator != "Constant":
                return operator in _LINEAR_OPS
            wanted.update(texts(node, _NODE_INPUT)[: 2 if operator == "Add" else 1])  # A bias may come first.
    return False
