"""One pass over the footage, to measure each tensor's range and to sample each convolution's input."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import onnxruntime
from onnx import ModelProto, NodeProto

from edgeinfer.api import Array
from edgeinfer.machine import usable_cores
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.int8.plan import QuantizationPlan

LEVELS = 255

Inputs = Sequence[Array]
"""The input tensors of one inference: the picture, and any extra inputs."""

_PATCHES_PER_FRAME = 256
_VALUES_SAMPLED = 50_000
_TAIL_START = 0.2
_TAIL_BINS = 24
# Clipping is penalised heavily: the rare large values are the objects, and later footage may have larger ones.
_CLIPPING_WEIGHT = 100
_HEADROOM = 1.25
_SILU_LEAST = -0.28


@dataclass
class Spread:
    """One tensor's distribution: the number of values, and a histogram of those far from zero."""

    count: int = 0
    values: list[Array] = field(default_factory=list)
    weights: list[Array] = field(default_factory=list)

    def add(self, tensor: Array) -> None:
        self.count += tensor.size
        step = tensor.size // _VALUES_SAMPLED | 1
        sample = tensor.ravel()[::step]
        for extreme in (float(tensor.min(initial=0)), float(tensor.max(initial=0))):
            if abs(extreme) > 1e-20:
                shares = sample / extreme
                counts = np.bincount(np.rint(shares[shares > _TAIL_START] * _TAIL_BINS).astype(np.intp)) * step
                self.values.append(np.append(np.arange(len(counts)) * (extreme / _TAIL_BINS), extreme))
                self.weights.append(np.append(counts, 1))


def best_range(spreads: Sequence[Spread], bounds: tuple[float, float]) -> tuple[float, float]:
    """The range with the least squared error from rounding and clipping together."""
    values = np.concatenate([[0], *(each for spread in spreads for each in spread.values)]).clip(*bounds)
    weights = np.concatenate([[0], *(each for spread in spreads for each in spread.weights)]) * _CLIPPING_WEIGHT
    shares = np.linspace(_TAIL_START, 1, 41)
    lows, highs = values.min() * shares, values.max() * shares
    below = np.square((lows[:, None] - values).clip(0)) @ weights
    above = np.square((values - highs[:, None]).clip(0)) @ weights
    rounding = sum(each.count for each in spreads) * np.square((highs - lows[:, None]) / LEVELS) / 12
    low, high = np.unravel_index(np.argmin(rounding + below[:, None] + above), rounding.shape)
    # SiLU's output has a floor of its own, and needs no room below it.
    lowest = lows[low] if lows[low] > _SILU_LEAST else lows[low] * _HEADROOM
    return max(float(lowest), bounds[0]), min(float(highs[high] * _HEADROOM), bounds[1])


@dataclass(frozen=True)
class Observations:
    spreads: dict[str, Spread]
    patches: dict[str, list[Array]]
    """By convolution: samples [N, channels, taps] of its input."""


def tensors_of(model: ModelProto, names: Sequence[str], inputs: Iterable[Inputs]) -> Iterator[dict[str, Array]]:
    """Runs the model on each input, and yields the intermediate tensors in `names`."""
    if not names:
        return
    probed = onnx_edits.copied(model)
    onnx_edits.set_outputs(probed, names)
    settings = onnxruntime.SessionOptions()
    settings.log_severity_level = 3
    settings.intra_op_num_threads = usable_cores()
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(probed.SerializeToString(), settings, ["CPUExecutionProvider"])
    for tensors in inputs:
        fed = {port.name: tensor for port, tensor in zip(model.graph.input, tensors, strict=True)}
        yield dict(zip(names, session.run(list(names), fed), strict=True))


def observe(model: ModelProto, plan: QuantizationPlan, inputs: Sequence[Inputs]) -> Observations:
    kernels = {each.name: tuple(each.dims[2:]) for each in model.graph.initializer}
    names = sorted({name for group in plan.groups for name in group} - kernels.keys())
    seen = Observations({name: Spread() for name in names}, {node.name: [] for node in plan.convolutions})
    random = np.random.default_rng(0)
    for values in tensors_of(model, names, inputs):
        for name, value in values.items():
            seen.spreads[name].add(value)
        for node in plan.convolutions:
            seen.patches[node.name].append(_patches(values[node.input[0]][0], node, kernels[node.input[1]], random))
    return seen


def _patches(features: Array, node: NodeProto, kernel: tuple[int, ...], random: np.random.Generator) -> Array:
    stated = onnx_edits.attributes(node)
    taps = np.indices(kernel).reshape(2, 1, -1) * np.reshape(stated.get("dilations", [1, 1]), (2, 1, 1))
    same = np.tile(-(-taps.max(axis=(1, 2)) // 2), 2) * stated.get("auto_pad", b"").startswith(b"SAME")
    top, left, bottom, right = stated.get("pads", same)
    padded = np.pad(features, ((0, 0), (top, bottom), (left, right)))
    rows, columns = np.array(padded.shape[1:]) - taps.max(axis=(1, 2))
    cells = random.choice(rows * columns, min(_PATCHES_PER_FRAME, rows * columns), replace=False)
    ys, xs = np.stack(np.divmod(cells, columns))[:, :, None] + taps
    return padded[:, ys, xs].transpose(1, 0, 2).astype(np.float16)
