"""The latest events with their pictures, for the live page."""

from __future__ import annotations

import time
from collections import deque
from typing import NamedTuple

from edgeinfer.api import Json

_KEPT = 20
_VIEWED_SECONDS, _PAUSE_SECONDS = 60, 1


class Entry(NamedTuple):
    event: Json
    jpeg: bytes | None


class RecentEvents:
    """Rules' events are kept separately, so that a busy line can't push them out. Any thread may call it."""

    def __init__(self) -> None:
        self.has_page = False
        self._of_rules: deque[Entry] = deque(maxlen=_KEPT)
        self._others: deque[Entry] = deque(maxlen=_KEPT)
        self._viewed_at = self._drawn_at = float("-inf")

    def wants_picture(self, *, of_a_rule: bool) -> bool:
        """A rule's event always gets a picture. Others get one only while the page is viewed, at most once a second."""
        now = time.monotonic()
        if is_due := now - self._viewed_at < _VIEWED_SECONDS and now - self._drawn_at > _PAUSE_SECONDS:
            self._drawn_at = now
        return self.has_page and (of_a_rule or is_due)

    def add(self, event: Json, jpeg: bytes | None, *, of_a_rule: bool) -> None:
        if self.has_page:
            (self._of_rules if of_a_rule else self._others).append(Entry(event, jpeg))

    def forget_pictures(self, source: str) -> None:
        for kept in (self._of_rules, self._others):
            for place, (event, _) in enumerate(kept.copy()):
                if event["source"] == source:
                    kept[place] = Entry({key: each for key, each in event.items() if key != "clip"}, None)

    def entries(self) -> list[Entry]:
        """The oldest first."""
        self._viewed_at = time.monotonic()
        return sorted([*self._others.copy(), *self._of_rules.copy()], key=lambda each: each.event["time"])
