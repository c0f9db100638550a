"""The one way from a processed frame to a picture that may leave the box."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from edgeinfer.api import Array, Frame, Picture, Result, Size
from edgeinfer.graph.node import blamed_on
from edgeinfer.vision.blurring import blurred, wholly_blurred


def presentable(frame: Frame, results: Mapping[str, Result], hiders: Sequence[str]) -> Frame:
    """The frame, with the areas that the `hiders` nodes hide blurred. If one has no result, all is blurred."""
    if not hiders:
        return frame
    return replace(frame, picture=_Presentable(frame.picture, {name: results.get(name) for name in hiders}))


class _Presentable(Picture):
    """Nothing is worked out until its pixels are asked for."""

    def __init__(self, true: Picture, results: Mapping[str, Result | None]) -> None:
        super().__init__(lambda: _hidden(true.rgb(), true, results))
        self._true, self._results = true, results

    @property
    def size(self) -> Size:
        return self._true.size

    def reduced(self, least: Size) -> Array:
        return _hidden(self._true.reduced(least), self._true, self._results)


def _hidden(rgb: Array, true: Picture, results: Mapping[str, Result | None]) -> Array:
    areas: list[Array] = []
    for name, result in results.items():
        if result is None:
            return wholly_blurred(rgb)
        with blamed_on(name):
            areas += result.hidden_areas()
    return blurred(rgb, areas, true.size)
