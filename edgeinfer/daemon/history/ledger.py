"""Figures that are not yet in the history's file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

WATCHED = "watched"


class Series(NamedTuple):
    source: str
    node: str
    label: str
    measure: str
    how: str
    """As in `Measure`, or `WATCHED` for the seconds that a node watched.

    With `WATCHED`, `measure` lists the measures that get a row of zero in a period without figures.
    """
    take: int = 0
    """For a recording with a `start`, that moment. Running it again replaces its figures."""


class Ledger:
    """Figures by minute and series. The store remembers each journaled ledger's id, so that it isn't added twice."""

    def __init__(self, identity: str | None = None, rows: Iterable[Any] = ()) -> None:
        self.id = identity or os.urandom(8).hex()
        self.figures: dict[tuple[int, Series], tuple[float, int]] = {}
        """By minute and series: the total, and for a mean how many values went into it."""
        for minute, *series, total, count in rows:
            self.add(minute, Series(*series), total, count)

    def add(self, minute: int, series: Series, total: float, count: int = 0) -> None:
        before, counted = self.figures.get((minute, series), (0, 0))
        self.figures[minute, series] = combined(series.how, before, total), counted + count

    def rows(self) -> list[list[Any]]:
        return [[minute, *series, total, count] for (minute, series), (total, count) in self.figures.items()]


def combined(how: str, one: float, other: float) -> float:
    return max(one, other) if how == "peak" else one + other
