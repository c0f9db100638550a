"""What the detector families share: their grids, and checks that a model's outputs fit the family."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Head, ModelError, Shape, Size, format_shapes, how_to_set

ULTRALYTICS_FEED = MappingProxyType(
    {"input_size": Size(640, 640), "resize": "letterbox", "color": "rgb", "normalize": "unit"}
)
MASK_CHANNELS = 32
LARGEST_LOG_SIZE = 20  # Keeps `exp` of a box's size from overflowing.

_STRIDE_SETS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_SCORE_SLACK = 0.05  # Quantisation can carry a score a little past its bounds.
_LARGEST_FRACTION = 3.0
_QUIET = 0.05
_OTHER_HEADS = {"segment": "a segmentation", "pose": "a pose", "obb": "an oriented-box"}


def grids(size: Size, strides: Sequence[int]) -> list[Size]:
    return [Size(-(-size.width // stride), -(-size.height // stride)) for stride in strides]


def strides_for(size: Size, rows: int, per_cell: int = 1) -> tuple[int, ...] | None:
    """The strides whose grids give this many rows, if any do."""
    for strides in _STRIDE_SETS:
        if per_cell * sum(grid.width * grid.height for grid in grids(size, strides)) == rows:
            return strides
    return None


def channel_axes(shape: Shape, size: Size) -> list[int]:
    """A feature map's possible channel axes: 1 for [1, C, rows, columns], and 3 for [1, rows, columns, C]."""
    grid_by_axis = {1: shape[2:], 3: shape[1:3]} if len(shape) == 4 else {}
    return [axis for axis, (rows, columns) in grid_by_axis.items() if rows * size.width == columns * size.height]


def prototypes_at(head: Head) -> int | None:
    """The index of the output with the mask prototypes. Old exports also give the head's coarser maps."""
    cells = {
        place: math.prod(shape) // shape[axis]
        for place, shape in enumerate(head.shapes)
        for axis in channel_axes(shape, head.input_size)
        if shape[axis] == MASK_CHANNELS or (shape[axis] and head.facts.get("task") == "segment")
    }
    return max(cells, key=cells.__getitem__, default=None)


def table_at(head: Head) -> int:
    """The index of the output with the boxes. Converters may put the prototypes before it."""
    return int(len(head.shapes) > 1 and prototypes_at(head) == 0)


def table_shape(head: Head) -> tuple[int, int] | None:
    """The A and B of a table [1, A, B]."""
    shape = head.shapes[table_at(head)]
    return (shape[1], shape[2]) if len(shape) == 3 and shape[0] == 1 else None


def wrong_shape(family: str, wanted: str, head: Head) -> ModelError:
    return ModelError(
        f"family {family} needs {wanted}, but this model gives {format_shapes(*head.shapes)} for a "
        f"{head.input_size} input. Check the family, or leave it out to have it worked out"
    )


def unsupported_head(kind: str) -> ModelError:
    return ModelError(
        f"it has {kind} head, which edgeinfer decodes only in the layouts of YOLOv8 and later. "
        "Export one of those, or a detection model"
    )


def unstated_task(task: str) -> ModelError:
    return ModelError(f"it seems to have {_OTHER_HEADS[task]} head, and doesn't say so. {how_to_set('task', task)}")


def explain_separate_boxes(head: Head) -> str | None:
    """An error text if boxes and scores are separate outputs. The scores alone would look like a YOLO head."""
    tables = [shape for shape in head.shapes if len(shape) == 3]
    if not any(one == (*other[:2], 4) and one != other for one in tables for other in tables):
        return None
    return (
        f"its output {format_shapes(*head.shapes)} has the boxes apart from the class scores, as in DETR, YOLO-NAS "
        f"or UltraFace. {how_to_set('family', 'NAME')} NAME is detr, yolo-nas or ultraface"
    )


def refuse_other_outputs(head: Head, *, takes_masks: bool = False) -> None:
    if (table_shape(head) or (0, 0))[1] != 4 and (reason := explain_separate_boxes(head)):
        raise ModelError(reason)
    if not takes_masks and prototypes_at(head) is not None:
        raise unsupported_head("a segmentation")


def are_scores(values: Array) -> bool:
    return bool(values.min(initial=0) >= -_SCORE_SLACK and values.max(initial=0) <= 1 + _SCORE_SLACK)


def are_ids(values: Array) -> bool:
    """Whether all values are whole numbers, as class ids are."""
    return bool((values == np.rint(values)).all())


def are_quiet(channels: Array) -> Array:
    """For each of [channels, N] from a blank picture: whether it stays near 0, as a class's scores do."""
    quiet: Array = (np.abs(channels).mean(axis=1) <= _QUIET) & (channels.min(axis=1) >= -_QUIET)
    return quiet


def require_scores(values: Array, family: str) -> None:
    if not are_scores(values):
        raise ModelError(
            f"read as {family}, its scores run from {values.min():.3g} to {values.max():.3g} and not from "
            "0 to 1. Check the family, and that the export includes the final sigmoid"
        )


def rises_with(values: Array, others: Array, correlation: float = 0.8) -> bool:
    return bool(values.std() > 0 and others.std() > 0 and np.corrcoef(values, others)[0, 1] > correlation)


def passing(scores: Array, threshold: float) -> Array:
    """The flat indices of the scores that reach the threshold. NaN is included, so that the host reports it."""
    return np.flatnonzero(~(scores < threshold))


def score_rows(table: Array, threshold: float) -> tuple[Array, Array, Array]:
    """Positions, scores and classes of the rows of [N, 5+C] whose objectness x best class passes."""
    rows = passing(table[:, 4], threshold)  # A score is at most its objectness.
    classes = table[rows, 5:]
    scores = table[rows, 4] * classes.max(axis=1)
    kept = passing(scores, threshold)
    return rows[kept], scores[kept], classes[kept].argmax(axis=1)


def units_of(coordinates: Array) -> str | None:
    largest = float(np.abs(coordinates).max(initial=0))
    return None if largest == 0 else "pixels" if largest > _LARGEST_FRACTION else "normalized"


def read_box_units(head: Head, boxes: Array, usual: str | None = None) -> str:
    """`pixels` or `normalized`. Even for a blank picture, a head's boxes spread over the whole input."""
    seen = units_of(boxes)
    stated: str | None = head.facts.get("box_units")
    if stated and seen and stated != seen:
        raise ModelError(f"box_units says {stated}, but its boxes reach {np.abs(boxes).max():.3g}; set it to {seen}")
    if units := stated or seen or usual:
        return units
    raise ModelError(
        "it gives no boxes for a blank picture, so their units are unknown: pixels, or normalized for 0 to 1. "
        + how_to_set("box_units", "pixels")
    )


def box_scale(units: str, size: Size) -> Array:
    return np.array((*size, *size) if units == "normalized" else (1, 1, 1, 1), np.float32)
