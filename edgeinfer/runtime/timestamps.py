"""The times of frames that come from files, which don't depend on how fast the box is."""

from __future__ import annotations

from dataclasses import replace

from edgeinfer.api import Capture, Frame

_DEFAULT_PICTURES_A_SECOND = 10


class Dating:
    """Without a `start`, each video begins when it is opened. With one, the files follow each other from then."""

    def __init__(self, start: float | None) -> None:
        self._start = start
        self._video: str | None = None
        self._origin: float | None = None
        self._clock = self._step = 0.0

    def dated(self, frame: Frame) -> Frame:
        if frame.offset_s is None and (frame.series_s is None or self._start is None):
            return frame
        if self._origin is None or frame.video != self._video or frame.clock < self._clock:
            following = self._start if self._origin is None else self._origin + self._clock + self._step
            self._origin = (frame.time if self._start is None or following is None else following) - frame.clock
        else:
            self._step = frame.clock - self._clock
        self._video, self._clock, moment = frame.video, frame.clock, self._origin + frame.clock
        return replace(frame, shot_at=moment, time=frame.time if self._start is None else moment)


class PictureSeries:
    """A clock for picture files, which have no time of their own. It doesn't depend on how fast the box is."""

    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / (fps or _DEFAULT_PICTURES_A_SECOND)
        self._seconds = -self._interval
        self._written_at: float | None = None

    def time_of(self, capture: Capture) -> float:
        """One interval after the last, or as much later as it was written."""
        before, self._written_at = self._written_at, capture.written_at
        pause = 0 if before is None or capture.written_at is None else capture.written_at - before
        self._seconds += max(self._interval, pause)
        return self._seconds
