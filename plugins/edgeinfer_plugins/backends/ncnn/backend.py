"""The ncnn backend. The host's tensors have a batch axis, and ncnn's have none."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edgeinfer.api import (
    OPEN,
    Array,
    Backend,
    EngineInfo,
    EngineSetup,
    ModelError,
    ModelFile,
    PluginOptions,
    Session,
    TensorSpec,
)
from edgeinfer_plugins.backends.ncnn.network import Network, import_ncnn
from edgeinfer_plugins.backends.ncnn.trial import prove
from edgeinfer_plugins.formats.ncnn import weights_of
from edgeinfer_plugins.formats.ncnn_graph import Graph, parse_graph

_FLOAT = np.dtype(np.float32)


class Ncnn(Backend):
    name = "ncnn"
    formats = ("ncnn",)
    priority = 5
    distributions = ("ncnn",)

    def __init__(self, file: ModelFile, setup: EngineSetup, options: PluginOptions) -> None:
        can_halve = "f16" in self.probe().lower_precisions["cpu"]
        half = can_halve and setup.precision == "f16" and file.precision != "int8"
        self.device, self.precision = "cpu", "f16" if half else file.precision
        text, weights = file.path.read_text("utf-8"), weights_of(file.path)
        graph = parse_graph(text)
        if last := next((each.type for each in graph.layers if each.type.endswith("DetectionOutput")), None):
            raise ModelError(f"it ends in ncnn's own layer {last}, which no family decodes; convert it with pnnx")
        self.inputs = tuple(replace(spec, shape=setup.fix_shape(spec)) for spec in _inputs(graph))
        fed = {spec.name: spec.shape[1:] for spec in self.inputs}
        shapes = prove(text, weights, fed, half=half)
        self.outputs = tuple(
            TensorSpec(name, (1, *shape), _FLOAT) for name, shape in zip(graph.outputs, shapes, strict=True)
        )
        self._network = Network(text, weights, threads=setup.threads, half=half)

    @classmethod
    def probe(cls) -> EngineInfo:
        ncnn = import_ncnn()
        lower = ("f16",) if ncnn.cpu_support_arm_asimdhp() else ()  # Raspberry Pi 5 has f16; Pi 4 doesn't.
        return EngineInfo(ncnn.__version__, ("cpu",), lower_precisions={"cpu": lower})

    def open_session(self) -> Session:
        network, feeds, fetches = self._network, [s.name for s in self.inputs], [s.name for s in self.outputs]

        def run(inputs: Sequence[Array]) -> list[Array]:
            fed = {name: array[0] for name, array in zip(feeds, inputs, strict=True)}
            return [each[None] for each in network.run(fed, fetches)]

        return run


def _inputs(graph: Graph) -> list[TensorSpec]:
    """The first input is the picture, and any other is a vector. The file seldom states their sizes."""
    picture, *others = graph.inputs
    width, height, channels = (max(picture.number(key), 0) or OPEN for key in (0, 1, 2))
    if channels == OPEN:
        first = next((each for each in graph.layers if each.inputs == picture.outputs), picture)
        channels = first.input_channels or OPEN
    rows = [TensorSpec(each.outputs[0], (1, each.number(0) or OPEN), _FLOAT) for each in others]
    return [TensorSpec(picture.outputs[0], (1, channels, height, width), _FLOAT), *rows]
