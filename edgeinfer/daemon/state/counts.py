"""The nodes' memories: shared across reloads, and on disk for the counts of sources that never end."""

from __future__ import annotations

import json
import logging
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from edgeinfer.api import Json, Memory, Source, describe
from edgeinfer.daemon.history.history import History
from edgeinfer.daemon.state.resets import Reset, ResetRequests
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.documents.versions import is_flipped, require_known_format
from edgeinfer.graph.graph import Graph
from edgeinfer.stalls import StallTimer

log = logging.getLogger(__name__)

FORMAT = 1
_FILE = "counts.json"
_WRITE_SECONDS = 1.0

Key = tuple[str, str, str]
"""The source, the node and the node's type."""


def check_counts(state_dir: Path) -> None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # Damage is dealt with when they are read.
        if not is_flipped(found := json.loads((path := state_dir / _FILE).read_bytes())["format"], FORMAT):
            require_known_format(path, found, FORMAT)


def read_journal(state_dir: Path) -> Json:
    """The history's latest sums, which are written with the counts."""
    try:
        stored = json.loads((state_dir / _FILE).read_bytes())
        return dict(stored["journal"]) if stored["journal_crc32"] == _checksum(stored["journal"]) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


class Counts:
    def __init__(self, state_dir: Path, history: History) -> None:
        self._history = history
        history.recover(read_journal(state_dir))
        self._error: str | None = None
        self._damage: tuple[str, float] | None = None
        self._timer = StallTimer()
        self._path = state_dir / _FILE
        self._written: list[Any] | None = []
        stored = self._read()
        # The memories of nodes that have left the config are kept, in case the nodes come back.
        self._durable = {(row[0], row[1], row[2]): Memory(row[3]) for row in stored}
        self._passing: dict[Key, tuple[Source, Memory, bool]] = {}
        self._written_at = 0.0
        self._not_counts: set[Key] = set()
        self._requests = ResetRequests(state_dir)
        self._writing, self._hurrying = threading.Lock(), threading.Lock()

    def attach(self, graph: Graph, sources: Mapping[str, Source]) -> None:
        self._collect(self._passing_memories())  # Before some of these memories are discarded.
        durable, passing = dict(self._durable), {}
        for name, node in graph.nodes.items():
            for source, instance in node.step.by_source.items():
                key, feed = (source, name, instance.name), sources[source]
                endless = feed.live or (feed.endless and not feed.replays)
                is_kept = instance.counts or instance.durable
                if is_kept and endless:
                    self._not_counts |= set() if instance.counts else {key}
                    instance.memory = durable.setdefault(key, Memory())
                    continue
                earlier = self._passing.get(key)
                instance.memory = earlier[1] if earlier and (earlier[0] is feed or not is_kept) else Memory()
                passing[key] = feed, instance.memory, instance.counts
        self._durable, self._passing = durable, passing

    def tend(self, graph: Graph) -> None:
        """Acts on requests, and writes what has changed, in the background since a disk may stall."""
        if requests := self._requests.take():
            self._reset(requests)
            graph.gates.wake()
        elif not self._writing.locked():
            self._collect(self._passing_memories())
            is_due = time.monotonic() - self._written_at >= _WRITE_SECONDS and self._rows() != self._written
            if is_due or self._history.is_due:
                self._written_at = time.monotonic()
                threading.Thread(target=self.save, args=[self._history.is_due], name="counts", daemon=True).start()

    def save_soon(self, first: Callable[[], None]) -> None:
        """Runs `first` and then saves, in the background. Calls made before that begins are merged into it."""

        def run() -> None:
            with self._writing:
                self._hurrying.release()
            first()
            self.save()

        if self._hurrying.acquire(blocking=False):
            threading.Thread(target=run, name="counts", daemon=True).start()

    def save(self, with_history: bool = False) -> None:
        with self._writing, self._timer:
            self._collect(self._passing_memories())
            self._write_counts([[*key, value] for key, value in self._collect(self._durable).items() if value])
            if with_history:  # After the counts, or a kill in between would leave the history ahead of them.
                self._history.write()

    def _collect(self, memories: Mapping[Key, Memory]) -> dict[Key, Json]:
        """Moves the memories' tallies to the history, and returns their values as of that moment."""
        values = {}
        for key, memory in memories.items():
            values[key], tallies = memory.collect()
            self._history.add_tallies(*key[:2], tallies)
        return values

    def _passing_memories(self) -> dict[Key, Memory]:
        return {key: memory for key, (_, memory, _) in self._passing.items()}

    def _write_counts(self, rows: list[Any]) -> None:
        if rows != self._written:
            journal = self._history.journal()
            try:
                stored = {"format": FORMAT, "counts": rows, "crc32": _checksum(rows)}
                stored |= {"journal": journal, "journal_crc32": _checksum(journal)}
                write_whole(self._path, json.dumps(stored).encode(), 0o600)
                self._written, self._error = rows, None
            except OSError as error:
                if not self._error:
                    log.error("the counts can't be saved, and a restart would lose the latest: %s", describe(error))
                self._written, self._error = None, describe(error)

    @property
    def are_kept(self) -> bool:
        return bool(self._durable)

    def health(self) -> Json:
        loss, moment = self._damage or (None, 0.0)
        return {
            "damaged": int(bool(loss)),
            "stalled": self._timer.is_stalled,
            "last_error": self._error,
            "last_loss": loss,
            "last_loss_age_s": round(time.monotonic() - moment, 1) if loss else None,
        }

    def _rows(self) -> list[Any]:
        return [[*key, memory.value] for key, memory in self._durable.items() if memory.value]

    def _reset(self, requests: list[Reset]) -> None:
        counting = {key: memory for key, memory in self._durable.items() if key not in self._not_counts}
        counting |= {key: memory for key, (_, memory, counts) in self._passing.items() if counts}
        for (source, node, _), memory in counting.items():
            if any(each.covers(source, node) for each in requests):
                memory.update(lambda _: {})
                log.info("the counts of %s on %s are reset", node, source)
        self.save()

    def _read(self) -> list[Any]:
        try:
            stored = json.loads(self._path.read_bytes())
            if stored["crc32"] != _checksum(rows := stored["counts"]):
                raise ValueError("its checksum is wrong")
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, ValueError, KeyError, TypeError) as error:
            self._note_damage(f"({describe(error)}), so the counts start from zero; it is kept as .corrupt")
            with suppress(OSError):
                self._path.replace(self._path.with_suffix(".corrupt"))
            return []
        self._written = rows
        if stored.get("format") != FORMAT:
            self._note_damage("in its version only, so the counts are whole")
            self._written = None
        return list(rows)

    def _note_damage(self, how: str) -> None:
        loss = f"{self._path} is damaged {how}. If this happens again, replace the card or disk"
        self._damage = loss, time.monotonic()
        log.error("%s", loss)


def _checksum(rows: object) -> int:
    return zlib.crc32(json.dumps(rows, sort_keys=True).encode())
