"""Loading and running a model in a child process, where a crash costs nothing."""

from __future__ import annotations

import json
import re
import signal
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from edgeinfer.api import ModelError, Shape, describe, format_shapes, how_to_set
from edgeinfer_plugins.backends.ncnn.network import Network
from edgeinfer_plugins.backends.ncnn.shapes import find_misfit
from edgeinfer_plugins.formats.ncnn_graph import parse_graph

_SECONDS = 600


def prove(graph: str, weights: Path, inputs: Mapping[str, Shape], *, half: bool) -> list[Shape]:
    """The shapes of the outputs, if the graph fits its weights and these inputs. Raises `ModelError`."""
    command = [sys.executable, "-c", f"import sys; del sys.path[0]; import {__name__} as m; m._serve()"]
    request = json.dumps([graph, str(weights), inputs, half])
    try:
        done = subprocess.run(
            command, input=request, capture_output=True, text=True, errors="replace", timeout=_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"ncnn gave no answer within {_SECONDS} s; use a smaller model or input_size") from None
    if done.returncode:
        how = signal.strsignal(-done.returncode) if done.returncode < 0 else done.stderr.strip()[-200:]
        raise ModelError(
            f"ncnn crashed in a trial of it ({how}). Check that both files are from one export, and that input_size "
            "is the size that it was converted for"
        )
    if unknown := re.search(r"layer (\S+) not exists or registered", done.stderr):
        raise ModelError(
            f"it has a layer {unknown[1]}, which ncnn lacks; export it without that layer, or use its ONNX file"
        )
    answer = json.loads(done.stdout.splitlines()[-1])
    if isinstance(answer, str):
        raise ModelError(answer)
    return list(map(tuple, answer))


def _serve() -> None:
    try:
        print(json.dumps(_try(*json.load(sys.stdin))))
    except Exception as error:
        print(json.dumps(describe(error)))


def _try(text: str, weights: str, shapes: Mapping[str, Shape], half: bool) -> list[Shape]:
    graph = parse_graph(text)
    network = Network(text, Path(weights), threads=1, half=half)
    inputs = {name: np.full(shape, 0.5, np.float32) for name, shape in shapes.items()}
    if misfit := find_misfit(graph, network, inputs):
        raise ModelError(
            f"it wasn't converted for an input of {format_shapes(*shapes.values())}: {misfit}. "
            f"Give the size that it was converted for. {how_to_set('input_size', 'WIDTHxHEIGHT')}"
        )
    outputs = network.run(inputs, graph.outputs)
    if any(np.isnan(each).any() for each in outputs):
        raise ModelError("its outputs are not numbers; copy its .bin file again, or leave precision out")
    return [each.shape for each in outputs]
