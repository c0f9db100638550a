"""Retained messages that a broker has turned away for now."""

from __future__ import annotations

import time
from collections.abc import Iterable

from edgeinfer_plugins.mqtt.topics import Publication

_PAUSE_SECONDS = 2.0
_OVERDUE_SECONDS = 15.0


class Postponed:
    """A broker may have a quota for retained messages alone, so they wait here and hold up no others.

    Only the latest of a topic is kept, as the broker would do.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, Publication] = {}
        self._refused_since: dict[str, float] = {}
        self._due = 0.0

    def __contains__(self, topic: str) -> bool:
        return topic in self._waiting

    def add(self, publication: Publication) -> None:
        self._waiting[publication.topic] = publication
        self._refused_since.setdefault(publication.topic, time.monotonic())
        self._due = time.monotonic() + (_OVERDUE_SECONDS if self.overdue_topic() else _PAUSE_SECONDS)

    def settle(self, topic: str) -> None:
        """The broker has taken a message for this topic, or refused it for good."""
        self._waiting.pop(topic, None)
        self._refused_since.pop(topic, None)

    def merged_with(self, publications: Iterable[Publication]) -> list[Publication]:
        """The messages to send now: postponed ones that are due, and new ones whose topics aren't postponed."""
        ready = []
        for publication in publications:
            if publication.retain and publication.topic in self._waiting:
                self._waiting[publication.topic] = publication
            else:
                ready.append(publication)
        if time.monotonic() < self._due:
            return ready
        due, self._waiting = self._waiting, {}
        return [*due.values(), *ready]

    def overdue_topic(self) -> str | None:
        """A topic that the broker has been refusing for a long time, if any. Thread-safe."""
        long_ago = time.monotonic() - _OVERDUE_SECONDS
        return next((topic for topic, since in self._refused_since.copy().items() if since < long_ago), None)
