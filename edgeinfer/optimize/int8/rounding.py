"""Rounding a convolution's weights so that its output changes least.

Each weight's rounding error is passed on to those not yet rounded, as far as their inputs are correlated
(Frantar and others, "GPTQ", 2022). The mean of the remaining error goes into the bias.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, NodeProto

from edgeinfer.api import Array, Quantization
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.int8.calibration import LEVELS

# x86 processors without VNNI add two products in 16 bits, which 8-bit weights can overflow.
_LARGEST_WEIGHT = 63
_DAMPING = 0.02
_BLOCK = 64
_WIDEST_WHOLE = 2304
_LARGEST_BIAS = 2**30
_NOISE_SAMPLES = 2000


class Rounded(NamedTuple):
    weights: Array
    """int8, in the kernel's shape."""
    scales: Array
    bias: Array


@dataclass(frozen=True)
class Layer:
    """A convolution, with samples of its input."""

    kernel: Array
    """[outputs, inputs of a group, rows, columns]."""
    bias: Array
    patches: Array
    """[N, all inputs, taps]."""

    @staticmethod
    def of(model: ModelProto, node: NodeProto, patches: Array) -> Layer:
        kernel, bias = (onnx_edits.constant(model, name) for name in [*node.input, ""][1:3])
        assert kernel is not None
        return Layer(kernel, np.zeros(len(kernel)) if bias is None else bias, patches)

    def noise(self, scale: Quantization) -> float:
        """What rounding the input does to the output, as a share of the output's own variation."""
        inputs, weights = self._by_group(self.patches[:: max(1, len(self.patches) // _NOISE_SAMPLES)])
        wanted, error = (each @ weights.transpose(0, 2, 1) for each in (inputs, _as_stored(inputs, scale) - inputs))
        return float(np.sqrt(error.var(axis=1).mean() / (wanted.var(axis=1).mean() + 1e-20)))

    def rounded(self, scale: Quantization) -> Rounded:
        inputs, weights = self._by_group(self.patches)
        stored = _as_stored(inputs, scale)
        means = stored.mean(axis=1, keepdims=True)
        stored -= means
        # A channel with next to no weights would get a step in which its bias overflows.
        least = np.abs(self.bias).reshape(len(weights), -1) / (_LARGEST_BIAS * scale.scale) + 1e-12
        steps = np.maximum(np.abs(weights).max(axis=2) / _LARGEST_WEIGHT, least)[..., None]
        # The work grows with the cube of the inputs, so the widest layers are rounded in parts.
        parts = 1 if stored.shape[2] <= _WIDEST_WHOLE else -(-2 * stored.shape[2] // _WIDEST_WHOLE)
        pairs = zip(
            *(np.array_split(each, parts, axis=2) for each in (weights / steps.astype(np.float64), stored)), strict=True
        )
        whole = np.concatenate(
            [_round_in_turn(part, (seen.transpose(0, 2, 1) @ seen).astype(np.float64)) for part, seen in pairs], axis=2
        )
        shift = (weights * inputs.mean(axis=1, keepdims=True) - whole * steps * means).sum(axis=2)
        kernel = whole.reshape(self.kernel.shape).astype(np.int8)
        return Rounded(kernel, steps.ravel().astype(np.float32), self.bias + shift.ravel())

    def _by_group(self, patches: Array) -> tuple[Array, Array]:
        """[groups, N, inputs] and [groups, outputs, inputs]."""
        groups = patches.shape[1] // self.kernel.shape[1]
        inputs = np.ascontiguousarray(patches.reshape(len(patches), groups, -1).transpose(1, 0, 2), np.float32)
        return inputs, self.kernel.reshape(groups, len(self.kernel) // groups, -1)


def _as_stored(values: Array, scale: Quantization) -> Array:
    stored: Array = np.rint(values / scale.scale).clip(-scale.zero_point, LEVELS - scale.zero_point) * scale.scale
    return stored


def _round_in_turn(weights: Array, covariance: Array) -> Array:
    """Rounds [groups, outputs, inputs] weights, highest input variance first, while most others can compensate."""
    variances = np.diagonal(covariance, axis1=1, axis2=2)
    order = np.argsort(-variances.sum(axis=0))
    count = len(order)
    damping = (variances.mean(axis=1) * _DAMPING + 1e-12)[:, None, None] * np.eye(count)
    passed_on = np.linalg.cholesky(np.linalg.inv(covariance[:, order][:, :, order] + damping)).transpose(0, 2, 1)
    weights = weights[..., order]
    for start in range(0, count, _BLOCK):
        end = min(start + _BLOCK, count)
        errors = np.zeros((*weights.shape[:2], end - start))
        for n in range(start, end):
            whole = np.rint(weights[..., n]).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT)
            errors[..., n - start] = (weights[..., n] - whole) / passed_on[:, None, n, n]
            weights[..., n:end] -= errors[..., n - start, None] * passed_on[:, None, n, n:end]
        weights[..., end:] -= errors @ passed_on[:, start:end, end:]
    rounded: Array = np.rint(weights[..., np.argsort(order)])
    return rounded
