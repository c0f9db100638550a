"""Anchors as an option, and boxes from a grid of them as YOLOv5 decodes it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, PositiveFloat

from edgeinfer.api import Array, Metadata, ModelError, PluginOptions
from edgeinfer.vision import from_centers

ANCHORS_PER_CELL = 3

Anchors = Sequence[tuple[float, float]]


def _numbers(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for each in value:
            yield from _numbers(each)
    else:
        yield value


def _paired(value: Any) -> Any:
    """Upstream configs list the anchors either flat or grouped by stride. Both forms are accepted."""
    numbers = list(_numbers(value))
    if len(numbers) % 2:
        raise ValueError("expected a width and a height for each anchor, as in [[10, 13], [16, 30], ...]")
    return list(zip(numbers[::2], numbers[1::2], strict=True))


class AnchorOptions(PluginOptions):
    anchors: Annotated[list[tuple[PositiveFloat, PositiveFloat]], BeforeValidator(_paired)] = Field(
        default=[],
        description="The width and height of each anchor in pixels, finest stride first. Default: the family's usual "
        "anchors.",
    )


def choose_anchors(
    options: AnchorOptions, usual: Anchors, maker: str, levels: int, per_cell: int
) -> tuple[Array, list[Metadata]]:
    """[levels, per_cell, 2], and the correction by which `inspect` shows that they are assumed."""
    anchors = options.anchors or usual
    if len(anchors) != levels * per_cell:
        raise ModelError(
            f"it has {levels} grids of {per_cell} anchors, and "
            + (f"{len(anchors)} are given" if options.anchors else "their sizes are not in the file")
            + f". Give all {levels * per_cell} in its card or node: `decoder_options: {{anchors: [[10, 13], ...]}}`"
        )
    evidence = f"{maker}'s usual anchors, as the file has none; give those that it was trained with"
    assumed = Metadata(evidence, {"decoder_options": {"anchors": list(map(list, anchors))}})
    return np.array(anchors, np.float32).reshape(levels, per_cell, 2), [] if options.anchors else [assumed]


def corners(boxes: Array, x: Array, y: Array, anchors: Array, stride: int) -> Array:
    """`boxes` [N, 4] have been through the sigmoid. `x`, `y` and `anchors` give each box's cell and anchor."""
    centers = (boxes[:, :2] * 2 - 0.5 + np.stack([x, y], axis=1).astype(np.float32)) * stride
    return from_centers(centers, (boxes[:, 2:] * 2) ** 2 * anchors)
