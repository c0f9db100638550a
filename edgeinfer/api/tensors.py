"""Descriptions of tensors and of picture sizes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, ...]
OPEN = -1
"""A dimension that the model leaves to be chosen."""


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Quantization(NamedTuple):
    """real = (stored - zero_point) * scale. The scale is never 0."""

    scale: float
    zero_point: int


@dataclass(frozen=True)
class TensorSpec:
    name: str
    shape: Shape
    dtype: np.dtype[Any]
    quantization: Quantization | None = None


def format_shapes(*shapes: Shape) -> str:
    return ", ".join("[" + ",".join("?" if n == OPEN else str(n) for n in shape) + "]" for shape in shapes)
