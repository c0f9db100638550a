"""Option types for places in a frame. They are fractions of its width and height, so they outlast a new resolution."""

from __future__ import annotations

from itertools import combinations
from typing import Annotated

from pydantic import AfterValidator

Xy = tuple[float, float]


def _check_point(point: Xy) -> Xy:
    if not all(0 <= each <= 1 for each in point):
        fix = "divide x by the frame's width and y by its height" if max(point) > 2 else "keep both from 0 to 1"
        raise ValueError(
            f"[{point[0]:g}, {point[1]:g}] lies outside the frame: points are fractions, not pixels; {fix}"
        )
    return point


def _check_polygon(points: list[Xy]) -> list[Xy]:
    """Drawing tools repeat a corner, or the first at the end."""
    corners = [point for point, after in zip(points, points[1:] + points[:1], strict=True) if point != after]
    if len(corners) < 3:
        raise ValueError("a polygon needs at least three different points, as in [[0, 0.5], [1, 0.5], [0.5, 1]]")
    sides = list(zip(corners, corners[1:] + corners[:1], strict=True))
    for (first, one), (second, other) in combinations(enumerate(sides), 2):
        if 1 < second - first < len(sides) - 1 and _straddles(one, other) and _straddles(other, one):
            raise ValueError(
                f"the polygon crosses itself, between its sides from {list(one[0])} and from {list(other[0])}; "
                "list the corners in order around it"
            )
    if abs(sum(_turn(corners[0], *side) for side in sides)) < 1e-9:
        raise ValueError("the polygon has no area; move a corner off the line of the others")
    return corners


def _turn(a: Xy, b: Xy, c: Xy) -> float:
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])


def _straddles(line: tuple[Xy, Xy], side: tuple[Xy, Xy]) -> bool:
    start, end = _turn(*line, side[0]), _turn(*line, side[1])
    return start * end <= 0 and (start, end) != (0, 0)


Point = Annotated[Xy, AfterValidator(_check_point)]
Polygon = Annotated[list[Point], AfterValidator(_check_polygon)]
