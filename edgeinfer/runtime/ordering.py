"""Keeping one source's frames in order, while several workers have them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from edgeinfer.runtime.outcomes import Outcome, Repeater


@dataclass(eq=False)
class Ticket:
    """A frame's place in the order."""

    passed: set[str] = field(default_factory=set)
    outcome: Outcome | None = None


class FrameOrder:
    """The frames in progress for one source name. It survives a reload that replaces the source, as the nodes do."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._tickets: deque[Ticket] = deque()
        self._releasing = threading.Lock()
        self._repeater = Repeater()

    @property
    def in_progress(self) -> int:
        return len(self._tickets)

    def admit(self) -> Ticket:
        with self._changed:
            self._tickets.append(ticket := Ticket())
        return ticket

    @contextmanager
    def turn(self, ticket: Ticket, node: str) -> Iterator[None]:
        """Holds a frame until the earlier ones have passed this node, or ended without it."""

        def is_next() -> bool:
            return next(each for each in self._tickets if not (each.outcome or node in each.passed)) is ticket

        with self._changed:
            self._changed.wait_for(is_next)
        try:
            yield
        finally:
            with self._changed:
                ticket.passed.add(node)
                self._changed.notify_all()

    def finish(self, ticket: Ticket, outcome: Outcome) -> Iterator[Outcome]:
        """Yields the outcomes that are now next, with what gates held back filled in. One thread does so at a time."""
        with self._changed:
            ticket.outcome = outcome
            self._changed.notify_all()
        with self._releasing:
            while self._tickets and (ready := self._tickets[0].outcome):
                try:
                    yield self._repeater.fill(ready)
                finally:
                    with self._changed:
                        self._tickets.popleft()
