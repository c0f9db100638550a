"""Merging the detections of overlapping tiles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from edgeinfer.api import rotated
from edgeinfer.api.boxes import areas, intersections
from edgeinfer.api.results.columns import with_values
from edgeinfer.api.results.selection import Postprocessing
from edgeinfer.api.tensors import Array, Size

if TYPE_CHECKING:
    from edgeinfer.api.results.detections import Detections

_AT_THE_SEAM = 0.01
"""A box is cut if it comes this close to a seam, as a share of the tile's side."""
_SAME_OBJECT_IOU = 0.5
_MOSTLY_INSIDE = 0.6


def merge_tiles(
    whole: Detections, parts: Sequence[Detections], tiles: Array, area: Size, steps: Postprocessing
) -> Detections:
    """`whole` is from the entire area, which shows the objects that are too large for a tile.

    An object that lies wholly in one tile is taken from that tile. Any other box that a seam has cut is a piece:
    it is dropped if it lies in an uncut box, and otherwise it is joined to the pieces on the seam's other side.
    """
    wanted, seams = steps.wanted, [_seams(tile, area) for tile in tiles]
    parts = [
        each[~_is_cut(each.boxes, own) | _is_cut_by_all(each.boxes, seams)]
        for each, own in zip(parts, seams, strict=True)
    ]
    whole = whole[_is_cut_by_all(whole.boxes, seams)]
    found = whole.join([*parts, whole])
    tile_of = np.repeat(np.arange(len(parts) + 1), [len(each) for each in (*parts, whole)])
    is_piece = np.concatenate([*map(_is_cut, (each.boxes for each in parts), seams), np.zeros(len(whole), bool)])
    groups = np.zeros_like(found.class_ids) if wanted.agnostic_nms else found.class_ids

    entire = np.flatnonzero(~is_piece)
    entire = entire[np.argsort(-found.scores[entire], kind="stable")]
    entire = entire[steps.suppress_overlaps(found[entire], wanted)]
    values = {name: list(column.values) for name, column in found.columns.items()}
    boxes, corners = found.boxes.copy(), found.rotated_boxes()
    sizes = areas(boxes) if corners is None else rotated.areas(corners)
    kept: list[int] = []
    for row in [*entire.tolist(), *sorted(np.flatnonzero(is_piece).tolist(), key=lambda each: -found.scores[each])]:
        others = np.array(
            [each for each in kept if groups[each] == groups[row] and tile_of[each] != tile_of[row]], np.intp
        )
        shared = intersections(boxes[[row]], boxes[others])[0]
        if corners is not None and shared.any():
            shared[shared > 0] = rotated.intersections(corners[row], corners[others[shared > 0]])
        if not is_piece[row]:
            is_new = not (shared > _SAME_OBJECT_IOU * (sizes[row] + sizes[others] - shared)).any()
        elif is_new := not (shared > _MOSTLY_INSIDE * sizes[row]).any():
            pieces = others[is_piece[others] & (shared > 0)]
            shapes, line_up = (boxes, _line_up) if corners is None else (corners, _line_up_rotated)
            for other in pieces[line_up(shapes[row], shapes[pieces])][:1] if len(pieces) else ():
                if not _merge_values(found, values, other, row):
                    continue
                boxes[other] = *np.minimum(boxes[other], boxes[row])[:2], *np.maximum(boxes[other], boxes[row])[2:]
                if corners is not None:
                    corners[other] = rotated.around(corners[other], corners[row])
                sizes[other] = areas(boxes[other]) if corners is None else rotated.areas(corners[other])
                is_new = False
        if is_new:
            kept.append(row)
    columns = {name: with_values(column, values[name]) for name, column in found.columns.items()}
    best_first = sorted(kept, key=lambda each: -found.scores[each])
    return replace(found, boxes=boxes, columns=columns)[best_first[: wanted.max_detections]]


def _merge_values(found: Detections, values: dict[str, list[Any]], kept: int, piece: int) -> bool:
    """Merge row `piece` into row `kept` in every column. If any column can't, change nothing and return False."""
    merged = {name: found.columns[name].merge(each[kept], each[piece]) for name, each in values.items()}
    if any(value is None for value in merged.values()):
        return False
    for name, value in merged.items():
        values[name][kept] = value
    return True


def _seams(tile: Array, area: Size) -> Array:
    """The bounds that a box must stay within to count as uncut. The frame's own edges cut nothing."""
    inward = np.array([1, 1, -1, -1])
    seams = tile + inward * _AT_THE_SEAM * np.tile(tile[2:] - tile[:2], 2)
    return np.asarray(np.where(tile == (0, 0, *area), -inward * np.inf, seams))


def _is_cut(boxes: Array, seams: Array) -> Array:
    return np.asarray((boxes[:, :2] <= seams[:2]).any(axis=1) | (boxes[:, 2:] >= seams[2:]).any(axis=1))


def _is_cut_by_all(boxes: Array, seams: Sequence[Array]) -> Array:
    return np.asarray(np.all([_is_cut(boxes, each) for each in seams], axis=0))


def _line_up(box: Array, others: Array) -> Array:
    """Pieces of one object agree in their extent along the seam."""
    shared = np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])
    spanned = np.maximum(box[2:], others[:, 2:]) - np.minimum(box[:2], others[:, :2])
    aligned: Array = (shared > _SAME_OBJECT_IOU * spanned).any(axis=1)
    return aligned


def _line_up_rotated(corners: Array, others: Array) -> Array:
    """`_line_up` along the box's own sides, since a seam cuts a rotated box at a slant."""
    places = rotated.within(corners, others)
    return _line_up(np.array([0, 0, 1, 1]), np.hstack([places.min(axis=1), places.max(axis=1)]))
