"""Telling a poison message, which always fails, from a receiver that accepts no message at all."""

from __future__ import annotations

import time
from collections.abc import Sequence

from edgeinfer.api import Message

_RETRIES_AFTER_A_CONTROL = 6
_PROOFS_TO_CONVICT = 2
_FURTHEST_CONTROL = 64
_PATIENCE_FOR_EVENTS_SECONDS = 600


class PoisonFinder:
    """After a batch fails, its messages go one by one. When one fails alone, a later one is sent as a control.

    The suspect counts as poison only if, twice, a control is delivered and the suspect then fails many times in a row.
    """

    def __init__(self) -> None:
        self.singles = 0
        """How many of the oldest messages are still to be sent alone."""
        self.control_due = False
        self.control_place = 1
        """How far behind the suspect the control is taken. It varies, since a neighbour may be as bad."""
        self._suspect: Message | None = None
        self._retries = self._proofs = 0
        self._since = 0.0

    @property
    def is_testing(self) -> bool:
        """Whether the next attempt is part of the test, and shouldn't wait for a back-off."""
        return self.control_due or self._retries > 0 or (self.singles > 0 and self._suspect is None)

    def failed(self, messages: Sequence[Message]) -> bool:
        """Returns whether this failure proves the message to be poison."""
        self.singles = max(self.singles, len(messages))
        if len(messages) != 1:
            return False
        if messages[0] != self._suspect:
            self._suspect, self._retries, self._proofs = messages[0], 0, 0
            self._since = time.monotonic()
        self._proofs += self._retries == 1
        self._retries = max(0, self._retries - 1)
        self.control_due = not self._retries
        return self._proofs >= _PROOFS_TO_CONVICT

    def admits(self, control: Sequence[Message]) -> bool:
        """A control is sent out of order, so it may be an event only once the queue has been stuck for a long time."""
        desperate = time.monotonic() - self._since > _PATIENCE_FOR_EVENTS_SECONDS
        return desperate or all(message.kind == "result" for message in control)

    def control_ended(self, *, passed: bool) -> None:
        self.control_due = False
        if passed:
            self._retries = _RETRIES_AFTER_A_CONTROL
        else:
            self.control_place = self.control_place * 2 if self.control_place < _FURTHEST_CONTROL else 1

    def settled(self) -> None:
        self.singles = max(0, self.singles - 1)
        self._suspect, self._retries, self.control_due = None, 0, False
