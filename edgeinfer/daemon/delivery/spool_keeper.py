"""Keeping a spool open on a disk that fills, fails, hangs or corrupts data. None of that may stop the daemon."""

from __future__ import annotations

import logging
import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgeinfer.api import describe
from edgeinfer.daemon.delivery.salvage import is_unfinished, rebuild
from edgeinfer.daemon.delivery.spool import Spool, is_damage
from edgeinfer.logs import Repeats
from edgeinfer.stalls import StallTimer

log = logging.getLogger(__name__)

T = TypeVar("T")

_RETRY_SECONDS = 2.0


class Opening(NamedTuple):
    rows: int
    rows_wanted: int
    """How many rows the spool held before any damage."""
    last_number: int
    damaged: bool


class SpoolKeeper:
    """One thread uses it at a time, and any may read its attributes."""

    def __init__(self, sink: str, path: Path | None, limit: int, on_open: Callable[[Opening], None]) -> None:
        self.path, self.limit = path, limit
        self.error: str | None = None
        self.times_damaged = 0
        self.timer = StallTimer()
        self._sink, self._on_open = sink, on_open
        self._spool: Spool | None = None
        self._retry_at = 0.0
        self._repeats = Repeats()

    @property
    def is_resting(self) -> bool:
        """Whether it has failed a moment ago."""
        return time.monotonic() < self._retry_at

    def open_if_left(self) -> None:
        """Opens a spool that an earlier run left. Otherwise no file is created until a message has to wait."""
        if self.path and (os.path.exists(self.path) or is_unfinished(self.path)):  # noqa: PTH110 (never raises)
            self.use(lambda spool: None)

    def use(self, work: Callable[[Spool], T]) -> T | None:
        """Runs `work` on the spool. Returns None if there is no spool, or if it failed or had to be rebuilt."""
        if self.path is None or (self.is_resting and is_unfinished(self.path)):
            return None
        try:
            with self.timer:
                return self._use_or_rebuild(self.path, work)
        except (sqlite3.Error, OSError) as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self.error = str(error) if isinstance(error, sqlite3.Error) else describe(error)
            if self._repeats.is_news(self.error):
                log.error("sink %s can't use %s, and queues in memory: %s", self._sink, self.path, self.error)
            return None

    def close(self) -> None:
        self._let_go()
        self.path = None

    def _use_or_rebuild(self, path: Path, work: Callable[[Spool], T]) -> T | None:
        try:
            if spool := self._spool or self._open(path):
                spool.limit = self.limit
                return work(spool)
        except (sqlite3.DatabaseError, UnicodeDecodeError, MemoryError) as error:
            if not is_damage(error):
                raise
        self._let_go()
        self._spool, wanted = rebuild(path, self.limit)
        self.times_damaged += 1
        self._on_open(Opening(self._spool.count, wanted, self._spool.last_number(), damaged=True))
        return None

    def _open(self, path: Path) -> Spool | None:
        if is_unfinished(path):
            return None
        path.parent.mkdir(parents=True, exist_ok=True)
        spool = Spool(path, self.limit)
        self._on_open(Opening(spool.count, spool.count, spool.last_number(), damaged=False))
        self._spool = spool
        return spool

    def _let_go(self) -> None:
        if self._spool:
            self._spool.close()
        self._spool = None
