"""Saving what can still be read of a corrupt spool."""

from __future__ import annotations

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from edgeinfer.daemon.delivery.spool import SCHEMA, SELECT, Queued, Spool, from_row, noted_count

_PAGE_BYTES = 4096
_PAGE_COUNT = slice(28, 32)
_CHUNK = 500
_LONGEST_GAP = 20_000


def rebuild(path: Path, limit: int) -> tuple[Spool, int]:
    """A new spool with the rows that survived, and how many the old one held.

    The damaged file is kept as `.corrupt`, in place of any earlier one. Until then it is `.salvaging`,
    so that work which a full disk or a kill has cut short is done again.
    """
    damaged, noted = path.with_suffix(".salvaging"), noted_count(path)
    if not damaged.exists():
        _move(path, damaged)
    for part in _parts(path):
        part.unlink(missing_ok=True)
    _mend_first_page(damaged)
    with ExitStack() as on_failure, closing(sqlite3.connect(damaged)) as db:
        spool = on_failure.enter_context(closing(Spool(path, limit)))
        db.text_factory = bytes
        _rows(db, "PRAGMA writable_schema = ON")  # Lets SQLite read a file that was cut short.
        for chunk in _survivors(db):
            spool.add(chunk)
        tallies = [noted, *(row[0] for row in _rows(db, "SELECT messages FROM tally")[0])]
        on_failure.pop_all()
    _move(damaged, path.with_suffix(".corrupt"))
    # Either count may be damaged too, and a spool from an earlier release has no `.count` file.
    return spool, min((each for each in tallies if isinstance(each, int) and each >= spool.count), default=spool.count)


def is_unfinished(path: Path) -> bool:
    return os.path.exists(path.with_suffix(".salvaging"))  # noqa: PTH110 (Path.exists can raise)


def _parts(path: Path) -> list[Path]:
    """The main file comes last, so that it is never found without its write-ahead log."""
    return [Path(f"{path}{suffix}") for suffix in ("-wal", "-shm", "")]


def _move(old: Path, new: Path) -> None:
    for source, target in zip(_parts(old), _parts(new), strict=True):
        target.unlink(missing_ok=True)
        with suppress(FileNotFoundError):
            source.rename(target)


def _mend_first_page(damaged: Path) -> None:
    """Rewrites the first page, which SQLite needs. It holds only the header and schema, the same in every spool."""
    with tempfile.TemporaryDirectory(dir=damaged.parent) as folder:
        with closing(sqlite3.connect(empty := Path(folder, "empty"))) as db:
            db.executescript(SCHEMA)
        page = bytearray(empty.read_bytes()[:_PAGE_BYTES])
    page[_PAGE_COUNT] = bytes(4)  # SQLite then goes by the file's size.
    with damaged.open("r+b") as file:
        file.write(page)


def _survivors(db: sqlite3.Connection) -> Iterator[list[Queued]]:
    """Reads forward, and at each damaged page probes one number after another for the next sound one."""
    after = misses = 0
    while misses < _LONGEST_GAP:
        rows, whole = _rows(db, f"{SELECT} WHERE number > ? ORDER BY number LIMIT {_CHUNK}", after)
        # The cursor reads one row ahead, and loses it when the next step fails.
        rows = rows or _rows(db, f"{SELECT} WHERE number = ?", after + 1)[0]
        sound = [entry for entry in map(from_row, rows) if entry.message and entry.number > after]
        if sound:
            yield sorted({entry.number: entry for entry in sound}.values())
            after, misses = max(entry.number for entry in sound), 0
        elif whole and not rows:
            return
        else:
            after, misses = after + 1, misses + 1


def _rows(db: sqlite3.Connection, query: str, *values: object) -> tuple[list[Any], bool]:
    """The rows up to the first fault, and whether there was none."""
    rows: list[Any] = []
    try:
        for row in db.execute(query, values):
            rows.append(row)
    except (sqlite3.Error, UnicodeDecodeError, MemoryError):
        return rows, False
    return rows, True
