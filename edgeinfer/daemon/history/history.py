"""The daemon's history: it gathers in memory, and writes about once a minute."""

from __future__ import annotations

import logging
import sqlite3
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from edgeinfer.api import Json, describe
from edgeinfer.daemon.history.gathering import Gatherer
from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series
from edgeinfer.daemon.history.store import FILE, Store
from edgeinfer.logs import Repeats
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.runtime.setup import Setup

log = logging.getLogger(__name__)

_WRITE_SECONDS, _FIRST_WRITE_SECONDS = 60, 5
_DAMAGE_SHOWN_SECONDS = 300
_LONGEST_TICK_SECONDS = 5
_MOST_FIGURES, _MOST_JOURNALED = 200_000, 20_000


class History:
    """Between two writes, its sums are journaled in the same file as the counts, so they agree after a kill.

    Any thread may call it, but `journal` and `write` only one at a time.
    """

    def __init__(self, state_dir: Path) -> None:
        self._path, self._limit = state_dir / FILE, 0
        self._store: Store | None = None
        self._lock, self._repeats = threading.Lock(), Repeats()
        self._gatherers: dict[str, Gatherer] = {}
        self._takes: dict[str, int] = {}
        """Includes sources that a reload has removed, since their last crossings may still arrive."""
        self._endless: list[str] = []
        self._ledger, self._is_journaled = Ledger(), False
        self._earlier: list[Ledger] = []
        """The ledgers recovered from the last run's journal, and the ledger that is being written."""
        self._replacing: set[tuple[str, int]] = set()
        self._noted_at = time.monotonic()
        self._write_at = self._noted_at + _FIRST_WRITE_SECONDS
        self._error: str | None = None
        self._damage: tuple[str | None, float] = None, 0.0

    def switch(self, setup: Setup, running: Setup) -> None:
        with self._lock:
            self._limit, gatherers = setup.plan.history_size, {}
            for name, source in setup.sources.items() if self._limit else ():
                take = int(start.timestamp()) if (start := setup.plan.sources[name].keys.start) else 0
                is_same = running.sources.get(name) is source and name in self._gatherers
                gatherers[name] = self._gatherers[name] if is_same else Gatherer(name, take)
                gatherers[name].switch(setup.graph)
                if take and not is_same:
                    self._start_again(name, take)
            self._gatherers = gatherers
            self._takes |= {name: each.take for name, each in gatherers.items()}
            self._endless = [name for name in gatherers if setup.sources[name].endless]

    def add(self, outcome: Outcome) -> None:
        with self._lock:
            try:
                if gatherer := self._gatherers.get(outcome.frame.source):
                    gatherer.add(outcome, self._ledger)
            except Exception as error:  # A result's `measures` is a plugin's code.
                self._note_damage(f"a frame of {outcome.frame.source} is missing from the history: {describe(error)}")

    def add_tallies(self, source: str, node: str, tallies: Mapping[tuple[int, str, str], int]) -> None:
        with self._lock:
            for (minute, label, name), count in tallies.items() if self._limit else ():
                self._ledger.add(minute, Series(source, node, label, name, "sum", self._takes.get(source, 0)), count)

    def note_sources(self, states: Mapping[str, str]) -> None:
        before, self._noted_at = self._noted_at, time.monotonic()
        seconds = min(self._noted_at - before, _LONGEST_TICK_SECONDS)
        with self._lock:
            for name in self._endless:
                self._gatherers[name].note(time.time(), seconds, self._ledger, is_idle=states.get(name) == "idle")

    @property
    def is_due(self) -> bool:
        is_large = len(self._ledger.figures) > _MOST_JOURNALED and not self._error
        return bool(self._limit) and (is_large or time.monotonic() >= self._write_at)

    @property
    def problem(self) -> str | None:
        damage, moment = self._damage
        return self._error or (damage if time.monotonic() - moment < _DAMAGE_SHOWN_SECONDS else None)

    def unwritten(self) -> Json:
        """Rows by their ledger's id."""
        with self._lock:
            return {each.id: each.rows() for each in (*self._earlier, self._ledger)}

    def journal(self) -> Json:
        """Like `unwritten`, but only the sums.

        Levels aren't worth the disk wear. A node with levels has its watched time left out too, since they are divided
        by it.
        """
        self._is_journaled, journal = True, {}
        for identity, rows in self.unwritten().items():
            named = [(Series(*row[1:7]), row) for row in rows]
            with_levels = {each[:2] for each, _ in named if each.how == "level"}
            kept = (
                row for each, row in named if each.how == "sum" or (each.how == WATCHED and each[:2] not in with_levels)
            )
            journal[identity] = [row for row in kept if not row[6]][-_MOST_JOURNALED:]
        return journal

    def recover(self, journal: Json) -> None:
        self._earlier = [Ledger(identity, rows) for identity, rows in journal.items()]

    def write(self) -> None:
        self._write_at = time.monotonic() + _WRITE_SECONDS
        with self._lock:
            if not (self._limit and (self._ledger.figures or self._earlier)):
                return
            recovered, ledger, self._ledger = self._earlier, self._ledger, Ledger()
            self._earlier, replacing = [*recovered, ledger], set(self._replacing)
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._store = self._store or Store(self._path)
            for each in recovered:
                self._store.add(each, is_journaled=True)
            self._store.add(ledger, is_journaled=self._is_journaled, replacing=replacing)
        except (sqlite3.Error, OSError) as error:
            self._take_back(recovered, ledger)
            self._fail(error)
            if type(error) is sqlite3.DatabaseError and not self._path.exists():
                self.write()  # This may be the last chance, at a stop.
            return
        with self._lock:
            self._earlier, self._is_journaled, self._error = [], False, None
            self._replacing -= replacing
        try:
            self._store.trim(self._limit)
        except sqlite3.Error as error:
            self._fail(error)

    def close(self) -> None:
        store, self._store = self._store, None
        with suppress(sqlite3.Error):
            if store:
                store.close()

    def _start_again(self, source: str, take: int) -> None:
        self._replacing.add((source, take))
        figures = self._ledger.figures
        self._ledger.figures = {
            key: each for key, each in figures.items() if (key[1].source, key[1].take) != (source, take)
        }

    def _take_back(self, recovered: list[Ledger], ledger: Ledger) -> None:
        with self._lock:
            for (minute, series), figure in self._ledger.figures.items():
                ledger.add(minute, series, *figure)
            if len(ledger.figures) > _MOST_FIGURES:
                ledger.figures = dict(list(ledger.figures.items())[-_MOST_FIGURES // 2 :])
                self._note_damage("the history has lost its oldest unwritten minutes, since its disk can't be written")
            self._earlier, self._ledger = recovered, ledger

    def _fail(self, error: Exception) -> None:
        self.close()
        self._write_at = time.monotonic() + _FIRST_WRITE_SECONDS
        if type(error) is sqlite3.DatabaseError:  # Corruption. Its subclasses are for temporary faults.
            self._note_damage(f"{self._path} is damaged ({error}), so the history begins anew; it is kept as .corrupt")
            for ending in ("", "-wal", "-shm"):
                with suppress(OSError):
                    Path(f"{self._path}{ending}").replace(f"{self._path.with_suffix('.corrupt')}{ending}")
            return
        self._error = f"the history can't be written: {describe(error)}; free some space, or set history_size to 0"
        if self._repeats.is_news("disk"):
            log.error("%s", self._error)

    def _note_damage(self, text: str) -> None:
        self._damage = text, time.monotonic()
        if self._repeats.is_news("damage"):
            log.error("%s", text)
