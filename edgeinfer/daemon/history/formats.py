"""Rows of the history as JSON Lines or as CSV."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache

from edgeinfer.daemon.history.reading import Name, Rows
from edgeinfer.documents.spreadsheets import text_cell

COLUMNS = ("start", *Name._fields, "value", "coverage")


def json_lines(periods: Iterable[Rows]) -> Iterator[str]:
    """One string for each period. A month repeats the same few names 700 times, so each name is encoded once."""
    encoded = cache(lambda name: json.dumps(name._asdict())[1:-1])
    for start, values, _ in periods:
        head = f'{{"start": "{start.isoformat()}", '
        yield "".join([f'{head}{encoded(name)}, "value": {v}, "coverage": {share}}}\n' for name, v, share in values])


def csv_lines(periods: Iterable[Rows]) -> Iterator[str]:
    """Excel reads UTF-8 only after a byte order mark. That confuses other readers, so pure ASCII gets none."""
    encoded = cache(lambda name: ",".join(map(text_cell, name)))
    header = ",".join(COLUMNS) + "\r\n"
    for start, values, is_ascii in periods:
        if header:
            yield header if is_ascii else f"\ufeff{header}"
        head, header = start.isoformat(), ""
        yield "".join([f"{head},{encoded(name)},{value},{share}\r\n" for name, value, share in values])
    yield header
