"""Writing a graph with QuantizeLinear and DequantizeLinear pairs, which both engines turn into integer kernels."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import ModelProto, NodeProto, helper

from edgeinfer.api import Array, Quantization
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.int8.calibration import LEVELS, Inputs, Observations, best_range, observe
from edgeinfer.optimize.int8.equalization import balance
from edgeinfer.optimize.int8.plan import QuantizationPlan, plan_quantization
from edgeinfer.optimize.int8.rounding import Layer, Rounded
from edgeinfer.optimize.pixels import as_pixels

BACKENDS = ("openvino", "onnxruntime")

_MOST_NOISE = 0.06
"""A convolution stays in float if rounding its input would change its output by more than this share."""


def quantize(original: ModelProto, inputs: Sequence[Inputs], backend: str) -> tuple[ModelProto, int]:
    """Returns the INT8 graph, and the number of convolutions left in float. `inputs` come from real frames."""
    every_step = backend == "onnxruntime"
    model = balance(original, inputs, every_step=every_step)
    plan = plan_quantization(model, every_step=every_step)
    seen = observe(model, plan, inputs)
    scales = _activation_scales(model, plan, seen)
    layers = {
        node.name: Layer.of(model, node, np.concatenate(seen.patches.pop(node.name))) for node in plan.convolutions
    }
    noises = {node.name: layers[node.name].noise(scales[node.input[0]]) for node in plan.convolutions}
    in_float = {name for name, noise in noises.items() if noise > _MOST_NOISE}
    plan = plan_quantization(model, in_float, every_step=every_step)
    scales = _activation_scales(model, plan, seen)
    rounded = {node.name: layers[node.name].rounded(scales[node.input[0]]) for node in plan.convolutions}
    return _write(model, plan, scales, rounded), len(in_float)


def _activation_scales(model: ModelProto, plan: QuantizationPlan, seen: Observations) -> dict[str, Quantization]:
    scales: dict[str, Quantization] = {}
    for group in plan.groups:
        spreads = [seen.spreads[name] for name in group if name in plan.marked and name in seen.spreads]
        bounds = plan.bounds.get(group[0]) if len(group) == 1 else None
        low, high = best_range(spreads, bounds or (-np.inf, np.inf))
        scale = max(high - low, 1e-6) / LEVELS
        scales |= dict.fromkeys(group, Quantization(scale, round(-low / scale)))
        if pixels := next(filter(None, (as_pixels(model, name) for name in group)), None):
            scales |= dict.fromkeys(group, Quantization(pixels.gain, 0))
    return scales


def _write(
    original: ModelProto, plan: QuantizationPlan, scales: Mapping[str, Quantization], rounded: Mapping[str, Rounded]
) -> ModelProto:
    model = onnx_edits.copied(original)
    nodes: list[NodeProto] = []
    outputs = {each.name for each in model.graph.output}

    def add(operator: str, inputs: list[str | Array], output: str, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else onnx_edits.add_constant(model, each) for each in inputs]
        nodes.append(helper.make_node(operator, names, [output], output, **attributes))
        return output

    def scale_of(name: str) -> list[Array]:
        return [np.array(scales[name].scale, np.float32), np.array(scales[name].zero_point, np.uint8)]

    def mark(name: str) -> None:
        # OpenVINO runs a convolution in 8 bits only after a QuantizeLinear, even one that changes nothing.
        pixels = as_pixels(original, name) if plan.every_step else None
        stored = pixels.tensor if pixels else add("QuantizeLinear", [name, *scale_of(name)], f"{name}/8")
        add("DequantizeLinear", [stored, *scale_of(name)], f"{name}/real")

    for name in sorted(plan.marked - onnx_edits.producers(model).keys()):  # The input, and the gains of `balance`.
        if (gains := onnx_edits.constant(model, name)) is None:
            mark(name)
        else:
            step = gains.max() / np.float32(LEVELS)
            add(
                "DequantizeLinear",
                [np.rint(gains / step).astype(np.uint8), step, np.array(0, np.uint8)],
                f"{name}/real",
            )
    for node in model.graph.node:
        if node.op_type == "Transpose" and node.output[0] in outputs and (name := node.input[0]) in plan.marked:
            # In 8 bits, a map is channels-last already, and this costs nothing.
            turned = add("Transpose", [f"{name}/8"], f"{node.output[0]}/8", perm=node.attribute[0].ints)
            add("DequantizeLinear", [turned, *scale_of(name)], node.output[0])
            continue
        if node.name in rounded:
            weights, steps, bias = rounded[node.name]
            bias_steps = steps * np.float32(scales[node.input[0]].scale)
            whole_bias = np.rint(bias / bias_steps).astype(np.int32)
            del node.input[1:]
            for part, values, step in (("weights", weights, steps), ("bias", whole_bias, bias_steps)):
                zeros = np.zeros(len(step), values.dtype)
                node.input.append(add("DequantizeLinear", [values, step, zeros], f"{node.name}/{part}", axis=0))
        node.input[:] = [f"{name}/real" if name in plan.marked else name for name in node.input]
        nodes.append(node)
        for name in node.output:
            if name in plan.marked:
                mark(name)
    onnx_edits.replace_all(model.graph.node, nodes)
    return onnx_edits.tidied(model)
