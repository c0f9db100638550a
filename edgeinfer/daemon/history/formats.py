"""Rows of the history as JSON Lines or as CSV."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from functools import cache

from edgeinfer.daemon.history.reading import Name, Rows
from edgeinfer.documents.spreadsheets import text_cell

COLUMNS = ("start", *Name._fields, "value", "coverage")


def json_lines(periods: Iterable[Rows]) -> Iterator[str]:
    """A piece for each period. A month has the same few names 700 times, so each is encoded once."""
    encoded = cache(lambda name: json.dumps(name._asdict())[1:-1])
    for start, values, _ in periods:
        head = f'{{"start": "{start.isoformat()}", '
        yield "".join([f'{head}{encoded(name)}, "value": {v}, "coverage": {share}}}\n' for name, v, share in values])


def csv_lines(periods: Iterable[Rows]) -> Iterator[str]:
    """Excel takes a file for UTF-8 only with a byte order mark. Other readers trip on that, so ASCII gets none."""
    encoded = cache(lambda name: ",".join(map(text_cell, name)))
    header = ",".join(COLUMNS) + "\r\n"
    for start, values, is_ascii in periods:
        if header:
            yield header if is_ascii else f"\ufeff{header}"
        head, header = start.isoformat(), ""
        yield "".join([f"{head},{encoded(name)},{value},{share}\r\n" for name, value, share in values])
    yield header
