"""The messages of one sink that are not yet on disk."""

from __future__ import annotations

import time
from collections import Counter, OrderedDict
from collections.abc import Iterator
from itertools import takewhile

from edgeinfer.api import Message
from edgeinfer.daemon.delivery.spool import Queued

_ENTRY_OVERHEAD = 400


class MemoryQueue:
    """Oldest first. A payload that several messages share, such as a frame's snapshot, is counted once."""

    def __init__(self) -> None:
        self.bytes = 0
        self._entries: OrderedDict[int, tuple[Message, float]] = OrderedDict()
        self._sharers: Counter[int] = Counter()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Queued]:
        return (Queued(number, message) for number, (message, _) in self._entries.items())

    def add(self, number: int, message: Message) -> None:
        self._entries[number] = message, time.monotonic()
        self.bytes += _ENTRY_OVERHEAD + (0 if id(message.payload) in self._sharers else len(message.payload))
        self._sharers[id(message.payload)] += 1

    def remove(self, number: int) -> bool:
        """Returns whether the message was in the queue."""
        if number not in self._entries:
            return False
        payload = self._entries.pop(number)[0].payload
        self.bytes -= _ENTRY_OVERHEAD
        self._sharers[id(payload)] -= 1
        if not self._sharers[id(payload)]:
            del self._sharers[id(payload)]
            self.bytes -= len(payload)
        return True

    def least_valuable(self) -> int:
        """The number of the oldest message that isn't an event, or else of the oldest event."""
        lesser = (number for number, (message, _) in self._entries.items() if message.kind != "event")
        return next(lesser, next(iter(self._entries)))

    def queued_at(self, number: int) -> float:
        return self._entries[number][1]

    def queued_by(self, moment: float) -> list[Queued]:
        return list(takewhile(lambda each: self.queued_at(each.number) <= moment, self))
