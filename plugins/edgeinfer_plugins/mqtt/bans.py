"""Messages that a broker is known to refuse. Bans outlive a connection, since some brokers refuse by hanging up."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edgeinfer.api import DeliveryError
from edgeinfer_plugins.mqtt.errors import Code, HangUpError
from edgeinfer_plugins.mqtt.topics import Publication

_BAN_SECONDS = 15  # Short enough for health to recover within 45 s of the broker being fixed.
_TRIALS = 3
_SMALLEST_SIZE_LIMIT = 1024
_ABOUT_THE_TOPIC = (Code.MALFORMED_PACKET, Code.NOT_AUTHORIZED, Code.BAD_TOPIC)


class _Ban(NamedTuple):
    until: float
    from_size: int
    reason: str


class Bans:
    """A ban covers one topic's messages above a size. It expires, so that a fixed broker is noticed."""

    def __init__(self) -> None:
        self._by_topic: dict[str, _Ban] = {}
        self._largest_taken = _SMALLEST_SIZE_LIMIT

    def add(self, topic: str, reason: str, from_size: int = 0) -> None:
        self._by_topic[topic] = _Ban(time.monotonic() + _BAN_SECONDS, from_size, reason)

    def reason_against(self, publication: Publication) -> str | None:
        ban = self._by_topic.get(publication.topic)
        return ban.reason if ban and time.monotonic() < ban.until and publication.size >= ban.from_size else None

    def is_largest_yet(self, publication: Publication) -> bool:
        return publication.size > self._largest_taken

    def note_taken(self, publication: Publication) -> None:
        self._largest_taken = max(self._largest_taken, publication.size)

    def investigate(
        self, error: HangUpError, in_doubt: Sequence[Publication], send_alone: Callable[[Publication], bool]
    ) -> str | None:
        """After a hang-up: ban the message that caused it, if one did, and return the reason.

        `send_alone` returns whether the broker takes the message, on a new connection that has already worked.
        """
        if not in_doubt:
            return None
        largest = max(in_doubt, key=lambda each: each.size)
        if error.code in _ABOUT_THE_TOPIC:
            suspect, from_size = in_doubt[0], 0
            reason = f"the broker hangs up on {suspect.topic}; check its access rules and its limits on topics"
        elif error.code == Code.TOO_LARGE or (error.code is None and self.is_largest_yet(largest)):
            suspect, from_size = largest, largest.size
            reason = (
                f"the broker hangs up on {from_size} bytes for {suspect.topic}; "
                "raise its size limit, or check its access rules"
            )
        else:
            return None
        try:
            if any(send_alone(suspect) for _ in range(_TRIALS)):
                return None
        except DeliveryError:  # An outage proves nothing about the message.
            return None
        self.add(suspect.topic, reason, from_size)
        return reason
