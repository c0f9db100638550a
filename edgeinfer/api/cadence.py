"""Telling a source's usual step between two frames from a silence."""

from __future__ import annotations

from edgeinfer.api.frames import Frame

_LONGEST_USUAL_SECONDS = 5
_STEPS_OF_A_SILENCE = 3


class Cadence:
    """It is given one source's frames, in order."""

    def __init__(self) -> None:
        self._last: tuple[str | None, float, float] | None = None
        self._step = 0.0

    def seconds_to(self, frame: Frame) -> float | None:
        """Since the last frame. None for the first, and after a silence. Time behind a shut gate is no silence."""
        last, self._last = self._last, (frame.video, frame.clock, frame.held_s)
        if last is None or frame.video != last[0] or frame.clock < last[1]:
            return None
        step = frame.clock - last[1] - max(frame.held_s - last[2], frame.idle_s)
        # A camera that gives a picture a minute is slow, and not silent.
        longest = max(_LONGEST_USUAL_SECONDS, _STEPS_OF_A_SILENCE * self._step)
        self._step = step
        return frame.clock - last[1] if step <= longest else None
