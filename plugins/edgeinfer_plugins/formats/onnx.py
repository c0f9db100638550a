"""Reading an ONNX file's outline. The `onnx` package would load every weight, and is a heavy install."""

from __future__ import annotations

import os
import re
from mmap import mmap
from pathlib import Path

from edgeinfer.api import Format, Metadata, ModelError, ModelFile, ModelInfo
from edgeinfer_plugins.formats import custom_vision, detr, dictionaries, ultralytics
from edgeinfer_plugins.formats.onnx_outputs import ZIP_MAP, describe_outputs, output_lengths
from edgeinfer_plugins.formats.onnx_scales import read_scales
from edgeinfer_plugins.formats.protobuf import Fields, fields, text

# Field numbers, from onnx.proto.
_MODEL_PRODUCER, _MODEL_GRAPH, _MODEL_OPSET, _MODEL_METADATA = 2, 7, 8, 14
_GRAPH_NODE, _GRAPH_INITIALIZER = 1, 5
_NODE_OP_TYPE = 4
_TENSOR_TYPE, _TENSOR_EXTERNAL_DATA = 2, 13
_FLOAT, _FLOAT16 = 1, 10
# By message: the fields through which a tensor can be reached. Constants and subgraphs may keep theirs in files too.
_WAYS_TO_TENSORS = {
    "model": {_MODEL_GRAPH: "graph", 25: "function"},
    "graph": {_GRAPH_NODE: "node", _GRAPH_INITIALIZER: "weights", 15: "sparse"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
}

_SMALL_NODE_BYTES = 4096
_QUANTISED_OPS = {b"QuantizeLinear", b"QLinearConv", b"QLinearMatMul", b"ConvInteger", b"MatMulInteger"}


class OnnxFormat(Format):
    name, title = "onnx", "ONNX"

    @classmethod
    def matches(cls, path: Path, start: bytes) -> bool:
        """It has no signature, but starts with its version and then one of a few fields."""
        return bool(re.match(rb"\x08.[\x12\x1a\x22\x28\x32\x3a\x42]", start, re.DOTALL)) and start[4:8] != b"TFL3"

    @classmethod
    def companion_names(cls, name: str) -> list[str]:
        return [f"{name}.data", f"{name}_data"] if name.endswith(".onnx") else []

    @classmethod
    def read(cls, path: Path, data: mmap) -> ModelInfo:
        model = list(fields(memoryview(data)))
        if not {_MODEL_GRAPH, _MODEL_OPSET} <= dict(model).keys():  # A truncated file may still parse.
            raise ValueError("no graph or no opset")
        outline = _Outline()
        outline.read(memoryview(data), "model")
        half = outline.weight_types.count(_FLOAT16) > outline.weight_types.count(_FLOAT)
        precision = "int8" if outline.operators & _QUANTISED_OPS else "f16" if half else "f32"
        companions = [_weights_file(path, *each) for each in sorted(outline.external_files.items())]
        has_map = ZIP_MAP.encode() in outline.operators
        graph = list(fields(dict(model)[_MODEL_GRAPH]))
        ending = describe_outputs(graph, has_map=has_map)
        entries = _entries(model, _MODEL_METADATA)
        of_image = custom_vision.read_metadata(entries, ending["output_names"], has_map=has_map)
        of_graph = Metadata("the model's graph", {**ending, "producer": text(dict(model).get(_MODEL_PRODUCER, b""))})
        metadata = [*ultralytics.read_metadata(entries), *of_image, *dictionaries.read_metadata(entries), of_graph]
        if metadata == [of_graph] and len(lengths := output_lengths(graph)) == 3:
            characters, files = dictionaries.read_beside(path, lengths[1:])
            metadata, companions = metadata + characters, companions + files
        of_detr, files = detr.read_metadata(path, entries, ending["output_names"])
        metadata, companions = metadata + of_detr, companions + files
        if of_image and not any("labels" in each.values for each in metadata):
            labels, files = custom_vision.read_label_file(path)
            metadata, companions = metadata + labels, companions + files
        file = ModelFile(path, "onnx", precision, frozenset([ZIP_MAP] * has_map), tuple(companions))
        return ModelInfo(file, metadata, *read_scales(graph))


class _Outline:
    def __init__(self) -> None:
        self.operators: set[bytes] = set()
        self.weight_types: list[int | None] = []
        self.external_files: dict[str, int] = {}
        """For each external weights file, the minimum size in bytes."""

    def read(self, message: memoryview, kind: str) -> None:
        if kind in ("weights", "tensor"):
            tensor = list(fields(message))
            self.weight_types += [dict(tensor).get(_TENSOR_TYPE)] * (kind == "weights")
            place = _entries(tensor, _TENSOR_EXTERNAL_DATA)
            if location := place.get("location"):
                end = int(place.get("offset") or 0) + int(place.get("length") or 0)
                self.external_files[location] = max(end, self.external_files.get(location, 0))
            return
        ways = _WAYS_TO_TENSORS[kind]
        for number, item in fields(message):
            if number in ways:
                self.read(item, ways[number])
            elif kind == "node" and number == _NODE_OP_TYPE:
                self.operators.add(bytes(item))
                if len(message) < _SMALL_NODE_BYTES and b"location" not in bytes(message):
                    return  # Its attributes name no file.


def _weights_file(model: Path, location: str, size: int) -> Path:
    if Path(location).is_absolute() or os.path.normpath(location).split("/")[0] == "..":
        raise ModelError(f"it wants its weights from outside its folder ({location}); export it again")
    if not (model.parent / location).is_file():
        raise ModelError(f"its weights are in a separate file, {location}, which is missing; copy that beside it")
    if (model.parent / location).stat().st_size < size:
        raise ModelError(f"its weights file {location} is cut short; copy or download it again")
    return model.parent / location


def _entries(message: Fields, number: int) -> dict[str, str]:
    pairs = (dict(fields(item)) for n, item in message if n == number)
    return {text(pair.get(1, b"")): text(pair.get(2, b"")) for pair in pairs}
