"""Option types for places in a frame. Coordinates are fractions of its size, so they suit any resolution."""

from __future__ import annotations

from typing import Annotated

import numpy as np
from pydantic import AfterValidator

Xy = tuple[float, float]

MAX_CORNERS = 2000


def _check_point(point: Xy) -> Xy:
    if not all(0 <= each <= 1 for each in point):
        fix = "divide x by the frame's width and y by its height" if max(point) > 2 else "keep both from 0 to 1"
        raise ValueError(
            f"[{point[0]:g}, {point[1]:g}] lies outside the frame: points are fractions, not pixels; {fix}"
        )
    return point


def _check_polygon(points: list[Xy]) -> list[Xy]:
    """Repeated corners are dropped, since drawing tools repeat a corner or close the polygon with its first point."""
    corners = [point for point, after in zip(points, points[1:] + points[:1], strict=True) if point != after]
    if len(corners) < 3:
        raise ValueError("a polygon needs at least three different points, as in [[0, 0.5], [1, 0.5], [0.5, 1]]")
    if len(corners) > MAX_CORNERS:
        raise ValueError(f"the polygon has {len(corners):,} corners, and the limit is {MAX_CORNERS:,}; simplify it")
    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    if crossing := _first_crossing(corners):
        one, other = (list(corners[each]) for each in crossing)
        raise ValueError(
            f"the polygon crosses itself, between its sides from {one} and from {other}; "
            "list the corners in order around it"
        )
    if abs(sum(_turn(corners[0], *side) for side in sides)) < 1e-9:
        raise ValueError("the polygon has no area; move a corner off the line of the others")
    return corners


def _first_crossing(corners: list[Xy]) -> list[int]:
    """The first two non-adjacent sides that cross, or []. Vectorised, since a traced outline has millions of pairs."""
    x, y = np.array(corners).T
    # [side, corner]: whether the corner lies to the left or the right of the side.
    start = np.sign((np.roll(x, -1) - x)[:, None] * (y - y[:, None]) - (np.roll(y, -1) - y)[:, None] * (x - x[:, None]))
    start = start.astype(np.int8)
    straddles = start != np.roll(start, -1, axis=1)
    crosses = np.triu(straddles & straddles.T, 2)
    crosses[0, -1] = False
    return list(divmod(int(crosses.argmax()), len(corners))) if crosses.any() else []


def _turn(a: Xy, b: Xy, c: Xy) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


Point = Annotated[Xy, AfterValidator(_check_point)]
Polygon = Annotated[list[Point], AfterValidator(_check_polygon)]
