"""Writing a copy of a model whose only output is one of its tensors."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import onnx

from edgeinfer.api import ModelError, ModelFile, how_to_install, import_engine, suggest
from edgeinfer.optimize import onnx_edits

Wanted = str | int | None
"""A tensor's name, an output's number, or None for the first output that isn't a classifier's bare label."""


def cut(file: ModelFile, wanted: Wanted, folder: Path) -> Path:
    cutters = {"onnx": _cut_onnx, "openvino": _cut_openvino, "tflite": _cut_tflite}
    if file.format not in cutters:
        raise ModelError(f"the layers of a {file.format} file can't be reached; leave `output` out")
    return cutters[file.format](file.path, wanted, folder)


def _chosen(wanted: str | int, outputs: Sequence[str], tensors: Sequence[str]) -> str:
    if isinstance(wanted, int) and not -len(outputs) <= wanted < len(outputs):
        raise ModelError(f"output: the model has {len(outputs)} outputs, counted from 0")
    if isinstance(wanted, str) and wanted not in tensors:
        raise ModelError(f"output: the model has no tensor called {wanted}; {suggest(wanted, reversed(tensors))}")
    return outputs[wanted] if isinstance(wanted, int) else wanted


def _cut_onnx(path: Path, wanted: Wanted, folder: Path) -> Path:
    model = onnx.load(path)
    made_by, outputs = onnx_edits.producers(model), model.graph.output
    if wanted is None:
        labels = (onnx.TensorProto.INT64, onnx.TensorProto.STRING)
        wanted = next((each.name for each in outputs if each.type.tensor_type.elem_type not in labels), 0)
    name = _chosen(wanted, [each.name for each in outputs], list(made_by))
    if name in made_by and made_by[name].op_type == "ZipMap":  # skl2onnx's dictionaries of probabilities.
        name = made_by[name].input[0]
    known = onnx.shape_inference.infer_shapes(model).graph
    described = [each for each in (*known.output, *known.value_info) if each.name == name]
    onnx_edits.replace_all(
        outputs, described[:1] or [onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)]
    )
    onnx.save(onnx_edits.tidied(model), copy := folder / "cut.onnx")
    return copy


def _cut_openvino(path: Path, wanted: Wanted, folder: Path) -> Path:
    openvino = import_engine("openvino", install=how_to_install("openvino"))
    model = openvino.Core().read_model(path)
    ports = {name: port for node in model.get_ordered_ops() for port in node.outputs() for name in sorted(port.names)}
    ports |= (outputs := {f"output {n}": result.input_value(0) for n, result in enumerate(model.get_results())})
    port = ports[_chosen(wanted or 0, list(outputs), list(ports))]
    openvino.save_model(
        openvino.Model([port], model.get_parameters()), copy := folder / "cut.xml", compress_to_fp16=False
    )
    return copy


def _cut_tflite(path: Path, wanted: Wanted, folder: Path) -> Path:
    import flatbuffers

    schema = import_engine("ai_edge_litert.schema_py_generated", install=how_to_install("tflite"))
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    graph = model.subgraphs[0]
    made = {os.fsdecode(graph.tensors[n].name): int(n) for operator in graph.operators for n in operator.outputs}
    made |= (outputs := {f"output {n}": int(index) for n, index in enumerate(graph.outputs)})
    graph.outputs = [made[_chosen(wanted or 0, list(outputs), list(made))]]
    graph.operators = graph.operators[
        : 1 + next(n for n, each in enumerate(graph.operators) if graph.outputs[0] in each.outputs)
    ]
    model.signatureDefs = model.metadata = model.metadataBuffer = None  # They describe the old outputs.
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (copy := folder / "cut.tflite").write_bytes(builder.Output())
    return copy
