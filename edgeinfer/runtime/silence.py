"""Noticing a source that has neither given anything nor failed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from edgeinfer.api import Capture, Damage
from edgeinfer.stalls import StallTimer


class Silence:
    """Times the waits for a source, and not those for a worker. Skipped frames don't end a wait."""

    def __init__(self, fps: float | None, stall_timeout: float = 0) -> None:
        self._timer = StallTimer(max(1 / fps if fps else 0, stall_timeout))
        self._has_been_idle = self._repeats_idle = False

    def timed(self, captures: Iterable[Capture | Damage | None]) -> Iterator[Capture | Damage | None]:
        was_idle = False
        self._timer.start()
        try:
            for capture in captures:
                if not isinstance(capture, Damage):
                    self._timer.stop()
                    self._has_been_idle |= capture is None
                    self._repeats_idle |= was_idle and capture is None
                    was_idle = capture is None
                yield capture
                self._timer.start()
        finally:
            self._timer.cancel()  # The end that follows a snapshot says nothing of how long one takes.

    @property
    def is_too_long(self) -> bool:
        """A source that yields None only once may then wait for any length of time."""
        return self._timer.is_stalled and (self._repeats_idle or not self._has_been_idle)
