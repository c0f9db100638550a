"""One sink's undelivered messages: in memory while it keeps up, and on disk when it doesn't."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edgeinfer.api import Json, Message
from edgeinfer.daemon.delivery.memory_queue import MemoryQueue
from edgeinfer.daemon.delivery.spool import Queued
from edgeinfer.daemon.delivery.spool_keeper import Opening, SpoolKeeper
from edgeinfer.logs import Repeats

log = logging.getLogger(__name__)

SPOOL_AFTER_SECONDS = 0.5
OVERTAKE_AFTER_SECONDS = 5.0
MEMORY_BYTES = 16 << 20

ROOM_FOR_FILES = 64
DAMAGED = "its spool was damaged"


@dataclass(frozen=True)
class Batch:
    from_disk: Sequence[Queued] = ()
    from_memory: Sequence[Queued] = ()
    leads: bool = True
    """Whether no older message is left behind on disk."""

    @property
    def messages(self) -> list[Message]:
        return [message for _, message in (*self.from_disk, *self.from_memory) if message]

    def __len__(self) -> int:
        return len(self.from_disk) + len(self.from_memory)


class Outbox:
    """At every moment, produced = delivered + queued + dropped. What an earlier run left counts as produced.

    `put` never waits for the disk: `_disk` is held around disk work, and `_state` only briefly, inside it.
    """

    def __init__(self, name: str, path: Path | None, limit: int) -> None:
        """With no `path`, nothing is spooled."""
        self.name = name
        self.spool = SpoolKeeper(name, path, limit, self._adopt)
        self._disk = threading.Lock()
        self._state = threading.Condition()
        self._memory = MemoryQueue()
        self._produced = self._delivered = self._dropped = self._on_disk = 0
        self._last_number = 0
        # On disk, this run's numbers follow those that an earlier run left.
        self._shift: int | None = None
        self._recent_spills: deque[tuple[int, float]] = deque(maxlen=50)
        self._live_turn = self._released = False
        self._last_loss: tuple[str, float] | None = None
        self._repeats = Repeats()
        self.spool.open_if_left()

    def put(self, message: Message, *, wait: bool = False) -> None:
        with self._state:
            if wait:
                self._state.wait_for(lambda: len(self._memory) < ROOM_FOR_FILES or self._released)
            self._produced += 1
            self._last_number += 1
            if len(message.payload) > MEMORY_BYTES:  # It would push all the others out, and then itself.
                self._drop(1, f"a message is over {MEMORY_BYTES >> 20} MiB; give the node `publish: false`")
                return
            self._memory.add(self._last_number, message)
            while self._memory.bytes > MEMORY_BYTES:
                self._forget(self._memory.least_valuable())
                self._drop(1, "its queue in memory is full")
            self._state.notify_all()

    def wait(self, seconds: float, also: Callable[[], bool]) -> None:
        """Waits until there is something to send, or until `also` is true after a `nudge`."""
        with self._state:
            self._state.wait_for(lambda: self.queued or also(), seconds)

    def release(self) -> None:
        """From now on `put` never waits."""
        self._released = True
        self.nudge()

    def nudge(self) -> None:
        with self._state:
            self._state.notify_all()

    def next_batch(self, most: int) -> Batch:
        """The oldest messages. If the backlog is old, new results are mixed in, so that they don't wait behind it."""
        with self._disk:
            backlog = self.spool.use(lambda spool: spool.oldest(most)) or [] if self._on_disk else []
            with self._state:
                fresh = iter(self._memory)
                if len(backlog) < self._on_disk:
                    if backlog and self._is_recent(backlog[0].number):
                        return Batch(backlog)
                    overtaking = (each for each in fresh if each.message and each.message.kind == "result")
                    live = list(islice(overtaking, self._room_for_live(most, len(backlog))))
                    return Batch(backlog[: most - len(live)], live)
                return Batch(backlog, list(islice(fresh, most - len(backlog))))

    def one_at(self, place: int) -> Batch:
        """A batch of one: the message at index `place`, where 0 is the oldest."""
        with self._disk:
            if place < self._on_disk:
                return Batch((self.spool.use(lambda spool: spool.oldest(place + 1)) or [])[place:], leads=not place)
            with self._state:
                return Batch((), list(islice(self._memory, place - self._on_disk, place - self._on_disk + 1)))

    def settle(self, batch: Batch, rejected: int = 0, reason: str = "") -> None:
        """Removes a sent batch: `rejected` of its messages count as dropped, and the rest as delivered."""
        with self._disk:
            with self._state:
                spooled_meanwhile = [number for number, _ in batch.from_memory if not self._forget(number)]
                # Any that were dropped to make room while they were in flight stay counted as dropped.
                self._count(len(batch.from_memory) - len(spooled_meanwhile), rejected, reason)
                rejected = max(0, rejected - len(batch.from_memory) + len(spooled_meanwhile))
            if self._on_disk and (batch.from_disk or spooled_meanwhile):
                through = batch.from_disk[-1].number if batch.from_disk and batch.leads else 0
                others = [*map(self._on_disk_as, spooled_meanwhile)]
                others += [] if batch.leads else [number for number, _ in batch.from_disk]
                damaged = sum(message is None for _, message in batch.from_disk)
                removed = self.spool.use(lambda spool: spool.remove(through, others)) or 0
                with self._state:
                    self._on_disk -= removed
                    self._count(removed, rejected + damaged, DAMAGED if damaged else reason)

    def spill(self, older_than: float = SPOOL_AFTER_SECONDS) -> None:
        """Write what has waited that long to disk, in one synced transaction."""
        if not self.spool.path or (older_than and self.spool.is_resting):
            return
        with self._disk:
            with self._state:
                waited = self._memory.queued_by(time.monotonic() - older_than)
                queued_at = self._memory.queued_at(waited[0].number) if waited else 0
            # After a failure the spool is tried even with nothing to write, since it may hold a backlog.
            if not (waited or self.spool.error):
                return
            evicted = self.spool.use(
                lambda spool: spool.add([Queued(self._on_disk_as(number), each) for number, each in waited])
            )
            if evicted is None:
                return
            self.spool.error = None
            with self._state:
                self._recent_spills.extend((self._on_disk_as(first), queued_at) for first, _ in waited[:1])
                # A message that was evicted from memory during the write is on disk, so it wasn't dropped after all.
                self._dropped -= sum(not self._forget(number) for number, _ in waited)
                self._on_disk += len(waited) - evicted
                self._drop(evicted, "its spool is full; raise spool_size to keep more")

    def close(self, *, quietly: bool = False) -> None:
        """Whatever can't be written now is counted as dropped."""
        self.spill(older_than=0)
        with self._disk, self._state:
            lost = sum(self._forget(number) for number, _ in list(self._memory))
            self._drop(0 if quietly else lost, f"{lost} were not delivered, and can't be kept on disk")
            self.spool.close()

    @property
    def queued(self) -> int:
        return len(self._memory) + self._on_disk

    def accounts(self) -> Json:
        with self._state:
            reason, moment = self._last_loss or (None, 0.0)
            return {
                "produced": self._produced,
                "delivered": self._delivered,
                "queued": self.queued,
                "dropped": self._dropped,
                "spooled": self._on_disk,
                "spool_error": self.spool.error,
                "spool_damaged": self.spool.times_damaged,
                "last_loss": reason,
                "last_loss_age_s": round(time.monotonic() - moment, 1) if reason else None,
            }

    def _on_disk_as(self, number: int) -> int:
        return number + (self._shift or 0)

    def _is_recent(self, on_disk: int) -> bool:
        since = time.monotonic() - OVERTAKE_AFTER_SECONDS
        return any(first <= on_disk and queued_at > since for first, queued_at in self._recent_spills)

    def _room_for_live(self, most: int, backlog: int) -> int:
        """New results get half of each batch, or every other batch if a batch holds one message."""
        self._live_turn = not self._live_turn
        return most if not backlog else most // 2 or int(self._live_turn)

    def _forget(self, number: int) -> bool:
        if was_there := self._memory.remove(number):
            self._state.notify_all()
        return was_there

    def _count(self, settled: int, rejected: int, reason: str) -> None:
        self._delivered += max(0, settled - rejected)
        self._drop(min(settled, rejected), reason)

    def _drop(self, count: int, reason: str) -> None:
        if count:
            self._dropped += count
            self._report_loss(reason)

    def _report_loss(self, reason: str) -> None:
        self._last_loss = reason, time.monotonic()
        if self._repeats.is_news(reason):
            log.error("sink %s is losing messages: %s", self.name, reason)

    def _adopt(self, opening: Opening) -> None:
        """Take in the rows of a spool that has just been opened or rebuilt."""
        if self._shift is None:
            self._shift = opening.last_number
        with self._state:
            total = max(opening.rows, self._on_disk or opening.rows_wanted)
            self._produced += total - self._on_disk
            self._dropped += total - opening.rows
            self._on_disk = opening.rows
            if opening.damaged:
                self._report_loss(
                    f"{DAMAGED}; {opening.rows} of {total} messages were saved, and the file is kept as "
                    ".corrupt. If this happens again, replace the card or disk"
                )
            self._state.notify_all()
