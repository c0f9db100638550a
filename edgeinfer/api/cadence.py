"""Telling a source's usual interval between frames from a gap in its stream."""

from __future__ import annotations

from edgeinfer.api.frames import Frame

_LONGEST_USUAL_SECONDS = 5
_STEPS_OF_A_SILENCE = 3


class Cadence:
    """Measures the time between frames. Give it one source's frames, in order."""

    def __init__(self) -> None:
        self._last: tuple[str | None, float, float, float] | None = None
        self._steps = (0.0, 0.0)

    def seconds_to(self, frame: Frame) -> float | None:
        """Seconds since the previous frame, or None for the first frame and after a gap in the stream.

        Time spent behind a shut gate is not a gap.
        """
        last, self._last = self._last, (frame.video, frame.clock, frame.held_s, frame.moment)
        if last is None:
            return None
        video, clock, held_s, moment = last
        # A recording with a `start` goes on from one file to the next.
        is_next_file = frame.video != video and frame.time == frame.shot_at
        seconds = frame.moment - moment if is_next_file else frame.clock - clock
        if seconds < 0 or (frame.video != video and not is_next_file):
            return None
        step = seconds - max(frame.held_s - held_s, frame.idle_s)
        # A camera that regularly gives one picture a minute is slow, and has no gaps.
        longest = max(_LONGEST_USUAL_SECONDS, _STEPS_OF_A_SILENCE * min(self._steps))
        self._steps = self._steps[1], step
        return seconds if step <= longest else None
