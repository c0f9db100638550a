"""A draft is an ONNX graph with its card. `DraftLoader` loads one as a model, through a scratch folder."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import ModelProto

from edgeinfer.api import ModelError, ModelFile, how_to_install, import_engine
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import check_options, load_model
from edgeinfer.optimize.ncnn_files import as_ncnn
from edgeinfer.registry import Registry


@dataclass(frozen=True)
class Draft:
    graph: ModelProto
    card: Mapping[str, Any]

    def changed(self, graph: ModelProto, **card: Any) -> Draft:
        return Draft(graph, {key: value for key, value in {**self.card, **card}.items() if value is not None})


def can_be_rewritten(file: ModelFile) -> bool:
    return (file.format, file.precision) == ("onnx", "f32")


def one_thread_each() -> Budget:
    """One thread for each inference, which is how the daemon runs on files and on several cameras."""
    return Budget(usable_cores(), 1)


def as_openvino(onnx_file: Path) -> Path:
    """Converts an ONNX file to OpenVINO's format, in the same folder. Returns the .xml file."""
    openvino = import_engine("openvino", install=how_to_install("openvino"))
    openvino.save_model(
        openvino.convert_model(onnx_file), path := onnx_file.with_suffix(".xml"), compress_to_fp16=False
    )
    return path


class DraftLoader:
    def __init__(self, scratch: Path, registry: Registry, choices: Mapping[str, Any]) -> None:
        """`choices` are the options that select results, such as `iou`."""
        self._scratch, self._registry, self._choices = scratch, registry, choices

    def load(self, draft: Draft, name: str = "draft", backend: str = "onnxruntime") -> Model:
        path = Path(tempfile.mkdtemp(dir=self._scratch), f"{name}.onnx")
        onnx.save(draft.graph, path)
        if backend == "openvino":  # Its own format loads in half the time.
            path = as_openvino(path)
        elif backend == "ncnn":
            path = as_ncnn(path)
        options = {**self._choices, **draft.card, "backend": backend, "device": "cpu"}
        try:
            return load_model(str(path), check_options(options), self._registry, one_thread_each())
        except ModelError as error:  # The scratch file's path would mean nothing in the report.
            raise ModelError(str(error).removeprefix(f"{path}: ")) from error
