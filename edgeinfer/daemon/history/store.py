"""The history on disk, in SQLite: figures by the hour, and by the minute for as many recent hours as fit."""

from __future__ import annotations

import sqlite3
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series
from edgeinfer.documents.text import utf8_safe
from edgeinfer.documents.versions import require_known_database

FORMAT = 1
FILE = "history.sqlite"

_LEDGERS_REMEMBERED = 16
_HOURS_KEPT_BY_THE_MINUTE = 24
_FULL_SHARE = 0.95
_JOURNAL_BYTES = 256 << 10
_FIGURES = "(start INTEGER, series INTEGER, total REAL, count INTEGER, PRIMARY KEY (start, series)) WITHOUT ROWID"
_SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE series (
    id INTEGER PRIMARY KEY, source, node, label, measure, how, take, first, last,
    UNIQUE (source, node, label, measure, how, take)
);
CREATE TABLE minutes {_FIGURES};
CREATE TABLE hours {_FIGURES};
CREATE TABLE ledgers (number INTEGER PRIMARY KEY, id TEXT UNIQUE);
CREATE TABLE horizon (minutes_from INTEGER);
INSERT INTO horizon VALUES (-86400);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_ADD = """
INSERT INTO {} VALUES (?1, ?2, ?3, ?4) ON CONFLICT (start, series) DO UPDATE
SET total = CASE WHEN ?5 THEN max(total, ?3) ELSE total + ?3 END, count = count + ?4
"""


def check_history(state_dir: Path) -> None:
    require_known_database(state_dir / FILE, FORMAT)


def hour_of(moment: int) -> int:
    """By the local clock, which in some countries is half an hour off UTC's."""
    return moment - (moment + time.localtime(moment).tm_gmtoff) % 3600


class Store:
    """One thread uses it at a time. Every method may raise `sqlite3.Error`, and then changes nothing."""

    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, check_same_thread=False)
        try:
            if not self._one("SELECT count(*) FROM sqlite_master"):
                self._db.executescript(_SCHEMA)
            self._db.executescript(
                f"PRAGMA synchronous = FULL; PRAGMA cache_size = -512; PRAGMA journal_size_limit = {_JOURNAL_BYTES};"
                "PRAGMA wal_autocheckpoint = 64"
            )
        except Exception:
            self._db.close()
            raise

    def add(self, ledger: Ledger, *, is_journaled: bool, replacing: Iterable[tuple[str, int]] = ()) -> None:
        """In one synced write. A journaled ledger may be offered again after a restart, and is then passed over."""
        with self._db as db:
            if self._one("SELECT count(*) FROM ledgers WHERE id = ?", ledger.id):
                return
            if is_journaled:
                number = db.execute("INSERT INTO ledgers (id) VALUES (?)", [ledger.id]).lastrowid or 0
                db.execute("DELETE FROM ledgers WHERE number <= ?", [number - _LEDGERS_REMEMBERED])
            for source, take in replacing:
                self._forget(source, take)
            ids = {series: self._id_of(series) for series in {series for _, series in ledger.figures}}
            rows = [(at, ids[each], *sums, each.how == "peak") for (at, each), sums in sorted(ledger.figures.items())]
            horizon = self._one("SELECT minutes_from FROM horizon")
            db.executemany(_ADD.format("minutes"), (row for row in rows if row[0] >= horizon))
            db.executemany(_ADD.format("hours"), ((hour_of(minute), *rest) for minute, *rest in rows))
            db.executemany(
                "UPDATE series SET first = min(coalesce(first, ?1), ?1), last = max(coalesce(last, ?1), ?1) "
                "WHERE id = ?2",
                ((minute, ids[series]) for minute, series in ledger.figures if series.how == WATCHED),
            )

    def trim(self, limit: int) -> None:
        """Deletes the oldest figures by size and never by age, so that a wrong clock deletes nothing."""
        while self._bytes_used() > _FULL_SHARE * limit - _JOURNAL_BYTES:
            with self._db as db:
                oldest = self._one("SELECT min(start) FROM hours")
                if oldest is None:
                    return
                minute = self._one("SELECT min(start) FROM minutes")
                later_hours = "SELECT count(*) FROM (SELECT DISTINCT start FROM hours WHERE start > ? LIMIT ?)"
                has_spare_minutes = minute is not None and (
                    hour_of(minute) <= oldest
                    or self._one(later_hours, minute, _HOURS_KEPT_BY_THE_MINUTE) >= _HOURS_KEPT_BY_THE_MINUTE
                )
                if has_spare_minutes:
                    db.execute("DELETE FROM minutes WHERE start < ?", [hour_of(minute) + 3600])
                    db.execute("UPDATE horizon SET minutes_from = ?", [hour_of(minute) + 3600])
                else:
                    db.execute("DELETE FROM hours WHERE start = ?", [oldest])
                    db.execute("UPDATE series SET first = ?1 WHERE first < ?1", [oldest + 3600])
        if self._one("PRAGMA page_count") * self._one("PRAGMA page_size") > limit - _JOURNAL_BYTES:
            self._db.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        self._db.close()

    def _forget(self, source: str, take: int) -> None:
        own, keys = "SELECT id FROM series WHERE source = ?1 AND take = ?2", [utf8_safe(source), take]
        for table in ("minutes", "hours"):
            self._db.execute(f"DELETE FROM {table} WHERE start > ?2 - 3600 AND series IN ({own})", keys)
        self._db.execute(f"DELETE FROM series WHERE id IN ({own})", keys)

    def _id_of(self, series: Series) -> int:
        keys = [*map(utf8_safe, series[:5]), series.take]
        self._db.execute("INSERT OR IGNORE INTO series VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL, NULL)", keys)
        found = "SELECT id FROM series WHERE (source, node, label, measure, how, take) = (?, ?, ?, ?, ?, ?)"
        return int(self._one(found, *keys))

    def _bytes_used(self) -> int:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return int(pages * self._one("PRAGMA page_size"))

    def _one(self, query: str, *values: object) -> Any:
        return self._db.execute(query, values).fetchone()[0]
