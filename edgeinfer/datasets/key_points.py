"""Telling YOLO's rows of a box and key points from its polygons, where no `kpt_shape` says which they are."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path

from edgeinfer.datasets.label_files import peek

log = logging.getLogger(__name__)

_SAMPLED_FILES = 200
_FEWEST_ROWS = 10
_SLACK = 0.02


def has_key_points(files: Sequence[Path]) -> bool:
    """Key-point rows all have one length, and either flag each point as 0, 1 or 2, or have their points in the box."""
    lines = (line for file in files[:: len(files) // _SAMPLED_FILES + 1] for line in peek(file).splitlines()[:5])
    try:
        rows = [[float(word) for word in line.replace(",", ".").split()[1:]] for line in lines]
    except ValueError:
        return False
    rows = [row for row in rows if len(row) > 5]
    if len(set(map(len, rows))) != 1:
        return False
    found = all(map(has_flags, rows))
    if not found and sum(map(_holds_points, rows)) >= 0.9 * len(rows):
        found = len(rows) >= _FEWEST_ROWS  # A few polygons may do so by chance.
        if not found:
            log.warning(
                "rows such as those of %s are read as polygons; if they hold key points, give `kpt_shape` in data.yaml",
                files[0],
            )
    if found:
        log.warning("the rows are read as a box and key points; give `kpt_shape` in data.yaml to say so")
    return found


def has_flags(row: Sequence[float]) -> bool:
    return len(row) % 3 == 1 and min(row[:4]) > 0 and set(row[6::3]) <= {0, 1, 2}


def _holds_points(row: Sequence[float]) -> bool:
    x, y, width, height = row[:4]
    if len(row) % 2 or max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) > 0.5 + _SLACK:
        return False
    seen = [point for point in zip(row[4::2], row[5::2], strict=True) if max(point) > 0]
    return all(abs(px - x) <= width / 2 + _SLACK and abs(py - y) <= height / 2 + _SLACK for px, py in seen)
