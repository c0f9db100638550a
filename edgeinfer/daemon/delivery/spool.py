"""Undelivered messages on disk, in SQLite, ordered by sequence number and never by time."""

from __future__ import annotations

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from edgeinfer.api import Message
from edgeinfer.documents.versions import require_known_database

FORMAT = 1
# A picture that several messages share is stored in the last of them. The others hold that row's number.
SELECT = """
SELECT number, kind, source, subject,
    CASE typeof(payload)
        WHEN 'integer' THEN (SELECT payload FROM messages AS holder WHERE holder.number = messages.payload)
        ELSE payload
    END,
    checksum
FROM messages
"""

_PASSING_FAULTS = ("disk I/O", "database or disk is full", "unable to open", "attempt to write", "database is locked")
_FILE_VERSIONS = (b"\1\1", b"\2\2")  # With a higher one, SQLite opens it read-only.
_HAND_DOWN = """
UPDATE messages SET payload = (SELECT payload FROM messages WHERE number = :holder)
WHERE (SELECT kind FROM messages WHERE number = :holder) = 'snapshot'
    AND kind = 'snapshot' AND number < :holder AND typeof(payload) = 'integer' AND payload = :holder
"""
SCHEMA = f"""
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
BEGIN;
CREATE TABLE messages (
    number INTEGER PRIMARY KEY, kind TEXT, source TEXT, subject TEXT, payload BLOB, checksum INTEGER
);
CREATE INDEX results ON messages (number) WHERE kind = 'result';
CREATE INDEX snapshots ON messages (number) WHERE kind = 'snapshot';
CREATE TABLE tally (messages INTEGER);
INSERT INTO tally VALUES (0);
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_SETTINGS = """
PRAGMA journal_size_limit = 1048576;
PRAGMA wal_autocheckpoint = 200;
PRAGMA cache_size = -512;
"""


class Queued(NamedTuple):
    number: int
    message: Message | None
    """None for a row that was damaged on disk."""


def check_format(path: Path) -> None:
    require_known_database(path, FORMAT)


def is_damage(error: Exception) -> bool:
    """Whether the file is corrupt, rather than the disk full or failing. A damaged schema can give almost any error."""
    return not (isinstance(error, sqlite3.OperationalError) and str(error).startswith(_PASSING_FAULTS))


def noted_count(path: Path) -> int | None:
    """The spool's last known message count, from a `.count` file beside it, which survives damage to the spool."""
    try:
        return int(path.with_suffix(".count").read_bytes())
    except (OSError, ValueError):
        return None


class Spool:
    """One thread uses it at a time. Every method may raise `sqlite3.Error`, and then changes nothing."""

    def __init__(self, path: Path, limit: int) -> None:
        check_format(path)
        self.limit, self._path = limit, path
        if path.exists() and _header(path)[18:20] not in _FILE_VERSIONS and (path.stat().st_size or noted_count(path)):
            raise sqlite3.DatabaseError("its header is damaged")
        self._db = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        try:
            self._db.text_factory = bytes
            if not self._one("SELECT count(*) FROM sqlite_master"):
                self._db.executescript(SCHEMA)
                self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            self._db.executescript(_SETTINGS)
            self.count: int = self._one("SELECT count(*) FROM messages")
            self._verify()
        except Exception:
            self._db.close()
            raise
        # Rows up to here have been delivered. On a full disk they can't be deleted, and are passed over.
        self._passed = 0
        self._change_count(0)

    def add(self, entries: Sequence[Queued]) -> int:
        """Synced before it returns.

        Returns how many messages, usually the oldest, were dropped to keep to the limit.
        """
        fitting = [(number, each) for number, each in entries if each and len(each.payload) < self.limit]
        holders = {each.payload: number for number, each in fitting if each.kind == "snapshot"}
        rows = [_to_row(number, each, holders) for number, each in fitting]
        evicted = 0
        with self._transaction(durable=True):
            self._db.executemany("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?)", rows)
            while self._bytes_used() > self.limit and (gone := self._evict_oldest()):
                evicted += gone
            self._db.execute("UPDATE tally SET messages = ?", [self.count + len(rows) - evicted])
        self._change_count(len(rows) - evicted)
        return evicted + len(entries) - len(rows)

    def oldest(self, most: int) -> list[Queued]:
        rows = self._db.execute(f"{SELECT} WHERE number > ? ORDER BY number LIMIT ?", [self._passed, most]).fetchall()
        if len(rows) < min(most, self.count):
            raise sqlite3.DatabaseError("rows have vanished")
        return [from_row(row) for row in rows]

    def last_number(self) -> int:
        return self._one("SELECT max(number) FROM messages") or 0

    def remove(self, through: int, others: Sequence[int] = ()) -> int:
        """Every row numbered up to `through`, and those `others`. Returns how many there were."""
        leading = self._one("SELECT count(*) FROM messages WHERE number > ? AND number <= ?", self._passed, through)
        self._passed = max(self._passed, through)
        self._change_count(-leading)
        try:
            # Not synced: a removal lost in a power cut only means a message sent twice.
            with self._transaction(durable=False):
                rest = sum(map(self._delete, sorted(others)))
                self._db.execute("UPDATE tally SET messages = ?", [self.count - rest])
        except sqlite3.OperationalError:
            return int(leading)
        self._change_count(-rest)
        if not self.count:
            with suppress(sqlite3.OperationalError):
                self._db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE);")
        return int(leading + rest)

    def close(self) -> None:
        self._db.close()

    def _verify(self) -> None:
        """Rows that are out of order, or out of reach, would otherwise pass for delivered."""
        if not (
            self._one("PRAGMA user_version") == FORMAT
            and self._one("PRAGMA quick_check(1)") == b"ok"
            and self._one("SELECT messages FROM tally") == self.count
        ):
            raise sqlite3.DatabaseError("it is damaged")

    def _change_count(self, change: int) -> None:
        self.count += change
        with suppress(OSError):  # In place and unsynced, so that it costs a card next to nothing.
            note = os.open(self._path.with_suffix(".count"), os.O_WRONLY | os.O_CREAT, 0o644)
            with os.fdopen(note, "wb") as file:
                file.write(b"%12d\n" % self.count)

    def _delete(self, number: int) -> int:
        """Deletes a row out of order, so its picture is first copied to the older rows that share it."""
        self._db.execute(_HAND_DOWN, {"holder": number})
        return self._db.execute("DELETE FROM messages WHERE number = ?", [number]).rowcount

    @contextmanager
    def _transaction(self, *, durable: bool) -> Iterator[None]:
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._db.execute("BEGIN IMMEDIATE")
        with self._db:
            self._db.execute("DELETE FROM messages WHERE number <= ?", [self._passed])
            yield

    def _evict_oldest(self) -> int:
        for which in ("kind = 'result'", "kind = 'snapshot'", "1"):
            oldest = f"SELECT number FROM messages WHERE {which} ORDER BY number LIMIT 1"
            if self._db.execute(f"DELETE FROM messages WHERE number = ({oldest})").rowcount:
                return 1
        return 0

    def _bytes_used(self) -> int:
        pages = self._one("PRAGMA page_count") - self._one("PRAGMA freelist_count")
        return int(pages * self._one("PRAGMA page_size"))

    def _one(self, query: str, *values: object) -> Any:
        row = self._db.execute(query, values).fetchone()
        return row[0] if row else None


def from_row(row: Sequence[Any]) -> Queued:
    """SQLite checks its own structure, but not what is stored in it."""
    number, *fields, checksum = row
    if not all(isinstance(each, bytes) for each in fields):
        return Queued(number, None)
    kind, source, subject, payload = fields
    if _checksum(kind, source, subject, payload) != checksum:
        return Queued(number, None)
    kind, source, subject = (each.decode(errors="surrogatepass") for each in (kind, source, subject))
    return Queued(number, Message(kind, source, payload, subject))


def _to_row(number: int, message: Message, holders: Mapping[bytes, int]) -> tuple[object, ...]:
    source, subject = (each.encode(errors="surrogatepass") for each in (message.source, message.subject))
    holder = holders[message.payload] if message.kind == "snapshot" else number
    checksum = _checksum(message.kind.encode(), source, subject, message.payload)
    return number, message.kind, source, subject, message.payload if holder == number else holder, checksum


def _checksum(kind: bytes, source: bytes, subject: bytes, payload: bytes) -> int:
    return zlib.crc32(payload, zlib.crc32(b"/".join([kind, source, subject])))


def _header(path: Path) -> bytes:
    """Read directly, since opening a database may write to it."""
    with path.open("rb") as file:
        return file.read(100)
