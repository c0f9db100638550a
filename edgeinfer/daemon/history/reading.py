"""The history as rows, by the minute, hour or day. It can be read while the daemon writes."""

from __future__ import annotations

import heapq
import sqlite3
import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal, NamedTuple

from edgeinfer.api import EdgeInferError, Json, suggest
from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series, combined
from edgeinfer.daemon.history.store import FILE, check_history, hour_of
from edgeinfer.documents.text import utf8_safe

Period = Literal["minute", "hour", "day"]
Place = tuple[str, str]
"""A source and a node."""
Figure = tuple[int, int, float, int]
"""The start, the series' number, the total and the count."""

_LONGEST_GAP_PERIODS = 3000
"""A longer gap gets no rows of zeros: it comes from a wrong clock, or lies between two recordings."""
_DAY, _FOR_EVER = 86400, 1 << 40


class Name(NamedTuple):
    source: str
    node: str
    label: str
    measure: str


class Rows(NamedTuple):
    """The rows of one period."""

    start: datetime
    values: list[tuple[Name, float, float]]
    """Each with its value and its coverage."""
    is_ascii: bool = True
    """Whether every name in the whole history is ASCII."""


class Query(NamedTuple):
    by: Period = "hour"
    since: float | None = None
    """The first period is the one that contains this time."""
    until: float | None = None
    last: int | None = None
    """Only this many periods, ending with the latest."""
    current: Collection[Place] = ()
    """The places in the present config. They get rows up to `until`, even after the daemon has stopped."""
    sources: Collection[str] = ()
    """Only these sources. Empty means all, here and in `nodes`."""
    nodes: Collection[str] = ()


def read_history(state_dir: Path, unwritten: Json, query: Query) -> Iterator[Rows]:
    """`unwritten` must have been taken before this is called. Raises `EdgeInferError`."""
    check_history(state_dir)
    path = state_dir / FILE
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro" if path.exists() else "", uri=True)) as db:
            db.execute("BEGIN")
            yield from _Reader(db, unwritten, query).periods()
    except sqlite3.Error as error:
        raise EdgeInferError(f"{path} can't be read: {error}; run this as the daemon's user, or with sudo") from None


class _Reader:
    def __init__(self, db: sqlite3.Connection, unwritten: Json, query: Query) -> None:
        is_empty = not db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        self._db = None if is_empty else db
        self._query = query
        self._horizon: int = next(self._select("SELECT minutes_from FROM horizon"), [-_DAY])[0]
        self._series: dict[int, tuple[Name, str]] = {}
        self._spans: dict[Place, tuple[int, int]] = {}
        self._at_zero: dict[Place, set[str]] = defaultdict(set)
        self._labels: dict[Place, set[str]] = defaultdict(set)
        for number, *series, first, last in self._select("SELECT * FROM series"):
            self._learn(number, Series(*series), first, last)
        written = {identity for (identity,) in self._select("SELECT id FROM ledgers")}
        self._unwritten: list[Figure] = []
        for identity in unwritten.keys() - written:
            for (minute, each), (total, count) in Ledger(identity, unwritten[identity]).figures.items():
                named = each._replace(
                    source=utf8_safe(each.source), node=utf8_safe(each.node), label=utf8_safe(each.label)
                )
                self._learn(number := -1 - len(self._unwritten), named, minute, minute)
                self._unwritten.append((minute, number, total, count))
        self._is_ascii = all(text.isascii() for name, _ in self._series.values() for text in name)
        self._places = self._places_asked_for()

    def _select(self, query: str, *values: int) -> Iterator[Any]:
        return self._db.execute(query, values) if self._db else iter(())

    def _learn(self, number: int, series: Series, first: int | None, last: int | None) -> None:
        self._series[number], place = (Name(*series[:4]), series.how), series[:2]
        if series.how != WATCHED:
            self._labels[place].add(series.label)
        elif first is not None and last is not None:
            self._at_zero[place].update(series.measure.split())
            earliest, latest = self._spans.get(place, (first, last))
            self._spans[place] = min(earliest, first), max(latest, last)

    def periods(self) -> Iterator[Rows]:
        query, latest = self._query, max((last for _, last in self._spans.values()), default=0)
        since = self._start_of(int(query.since)) if query.since else -_DAY  # A box with no clock starts in 1970.
        if query.last:
            now = int(time.time())  # What a wrong clock has put in the future mustn't hide the present.
            since = self._start_of(now if any(first <= now < last for first, last in self._spans.values()) else latest)
            for _ in range(query.last - 1):
                since = self._start_of(since - 1)
        until = self._end_of(self._start_of(int(query.until - 0.001))) if query.until else _FOR_EVER
        if query.last:
            until = since
            for _ in range(query.last):
                until = self._end_of(until)
        if query.until:
            for place in self._spans.keys() & set(query.current):
                self._spans[place] = self._spans[place][0], max(self._spans[place][1], int(time.time()))
        due = max(since, self._start_of(min((first for first, _ in self._spans.values()), default=since)))
        for start, figures in self._by_period(since, until):
            yield from self._gap(due, start)
            yield self._rows(start, figures)
            due = self._end_of(start)
        yield from self._gap(due, min(until, max((last for _, last in self._spans.values()), default=0) + 1))

    def _by_period(self, since: int, until: int) -> Iterator[tuple[int, list[Figure]]]:
        split = min(max(self._horizon, since), until) if self._query.by == "minute" else until
        select = "SELECT * FROM {} WHERE start >= ? AND start < ? ORDER BY start"
        streams = [
            self._select(select.format("hours"), since, split),
            self._select(select.format("minutes"), split, until),
            sorted(each for each in self._unwritten if since <= each[0] < until),
        ]
        groups = (((self._start_of(at), list(rows)) for at, rows in groupby(each, itemgetter(0))) for each in streams)
        for start, parts in groupby(heapq.merge(*groups, key=itemgetter(0)), itemgetter(0)):
            yield start, [figure for _, rows in parts for figure in rows]

    def _places_asked_for(self) -> set[Place] | None:
        """None for all."""
        query, known = self._query, {*self._query.current, *(name[:2] for name, _ in self._series.values())}
        for column, (kind, wanted) in enumerate({"source": query.sources, "node": query.nodes}.items()):
            names = sorted({place[column] for place in known})
            if stray := next((each for each in wanted if each not in names), None):
                raise EdgeInferError(f"the history has no {kind} called {stray}; {suggest(stray, names)}")
            known = {place for place in known if not wanted or place[column] in wanted}
        return known if query.sources or query.nodes else None

    def _gap(self, start: int, end: int) -> Iterator[Rows]:
        if end - start <= _LONGEST_GAP_PERIODS * (self._end_of(start) - start):
            while start < end:
                yield self._rows(start, [])
                start = self._end_of(start)

    def _rows(self, start: int, figures: list[Figure]) -> Rows:
        end = self._end_of(start)
        watched: dict[Place, float] = {
            p: 0 for p, (first, last) in self._spans.items() if first < end and last >= start
        }
        sums: dict[Name, tuple[float, int, str]] = {}
        for _, number, total, count in figures:
            name, how = self._series[number]
            if how == WATCHED:
                watched[name[:2]] = watched.get(name[:2], 0) + total
            elif name in sums:
                sums[name] = combined(how, sums[name][0], total), sums[name][1] + count, how
            else:
                sums[name] = total, count, how
        measured = {(source, node, measure) for source, node, _, measure in sums}
        for place in watched:
            for measure in self._at_zero[place]:
                if (*place, measure) not in measured:
                    labels = self._labels[place]
                    sums[Name(*place, min(labels) if len(labels) == 1 else "", measure)] = 0, 0, "sum"
        coverage = {place: _coverage(seconds / (end - start)) for place, seconds in watched.items()}
        values = []
        for name in sorted(
            sums.keys() if self._places is None else (each for each in sums if each[:2] in self._places)
        ):
            (total, count, how), place = sums[name], name[:2]
            divisor = watched.get(place) if how == "level" else count
            value = round(total / divisor, 3) if divisor else total
            values.append((name, int(value) if value % 1 == 0 else value, coverage.get(place, 0.0)))
        return Rows(datetime.fromtimestamp(start).astimezone(), values, self._is_ascii)

    def _start_of(self, moment: int) -> int:
        if self._query.by == "day":
            return int(datetime.fromtimestamp(moment).replace(hour=0, minute=0, second=0).timestamp())
        return moment // 60 * 60 if self._is_by_minute(moment) else hour_of(moment)

    def _end_of(self, start: int) -> int:
        if self._query.by == "day":  # Some have 23 or 25 hours.
            return self._start_of(start + 26 * 3600)
        return start + (60 if self._is_by_minute(start) else 3600)

    def _is_by_minute(self, moment: int) -> bool:
        return self._query.by == "minute" and moment >= self._horizon


def _coverage(share: float) -> float:
    """Zero means that nothing was watched, so no other share is rounded down to it."""
    return round(min(max(share, 0.001), 1), 3) if share else 0.0
