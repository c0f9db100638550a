"""One thread for each source: it numbers the frames, caps their rate, polls snapshots, and reopens what fails."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import Literal

from edgeinfer.api import Capture, Damage, Frame, InputError, Json, LoginError, Source, describe
from edgeinfer.config.sections import SourceKeys
from edgeinfer.logs import Repeats
from edgeinfer.runtime.backoff import FIRST_LOGIN_SECONDS, FIRST_SECONDS, LATER_LOGIN_SECONDS, Backoff
from edgeinfer.runtime.inbox import Inbox, Lane
from edgeinfer.runtime.ordering import FrameOrder
from edgeinfer.runtime.silence import Silence
from edgeinfer.runtime.timestamps import Dating, PictureSeries

log = logging.getLogger(__name__)

State = Literal["connecting", "running", "idle", "down", "ended", "failed"]

_RATE_SECONDS = 10
_STEADY_SECONDS = 5
_ROUNDING_SECONDS = 0.001
_DEFAULT_POLLS_A_SECOND = 1


class CaptureThread:
    def __init__(
        self, name: str, source: Source, order: FrameOrder, keys: SourceKeys, *, reopen: bool, limit: int | None = None
    ) -> None:
        """Without `reopen`, a polled source is asked for `limit` pictures, or else for one."""
        self.name, self.source, fps = name, source, keys.fps
        self.lane = Lane(source.live, order)
        self.state: State = "connecting"
        self.last_error: str | None = None
        self.damaged = self._undecoded = 0
        self._clock = 0.0
        self._silence = Silence(fps, source.stall_timeout)
        self._cap, self._series = _RateCap(fps), PictureSeries(fps)
        self._dating = Dating(keys.start.timestamp() if keys.start else None)
        self._reopen = reopen and source.endless
        self._poll_seconds = 1 / (fps or _DEFAULT_POLLS_A_SECOND)
        self._snapshots_wanted = limit or 1
        self._login_pause = FIRST_LOGIN_SECONDS
        self._stop = threading.Event()
        self._repeats = Repeats()
        self._index = 0
        self._processed = 0
        self._processed_at: deque[float] = deque(maxlen=1000)
        self._captured_at: float | None = None

    def start(self, inbox: Inbox, on_end: Callable[[], None]) -> None:
        def run() -> None:
            self._read_until_stopped(inbox)
            inbox.end(self.lane)
            on_end()

        self._thread = threading.Thread(target=run, name=f"capture {self.name}", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Doesn't wait: the thread may be blocked on a silent camera until its deadline."""
        self._stop.set()

    def join(self, seconds: float) -> None:
        if self._thread is not threading.current_thread():
            self._thread.join(max(seconds, 0))

    def count_processed(self) -> None:
        self._processed += 1
        self._processed_at.append(time.monotonic())

    def health(self) -> Json:
        now = time.monotonic()
        recent = [moment for moment in self._processed_at.copy() if now - moment < _RATE_SECONDS]
        return {
            "state": self.state,
            "stalled": self.state in ("running", "idle") and self._silence.is_too_long,
            "fps": round((len(recent) - 1) / (now - recent[0]), 1) if len(recent) > 1 else 0.0,
            "processed": self._processed,
            "dropped": self.lane.dropped,
            "skipped": self._cap.skipped,
            "undecoded": self._undecoded,
            "damaged": self.damaged,
            "last_frame_age_s": None if self._captured_at is None else round(now - self._captured_at, 1),
            "last_error": self.last_error,
        }

    def _read_until_stopped(self, inbox: Inbox) -> None:
        backoff = Backoff()
        while not self._stop.is_set():
            opened = time.monotonic()
            try:
                self._read_or_poll(inbox)
                if not self._reopen or self._stop.is_set():
                    self.state = "ended"
                    return
                raise InputError("the stream ended")
            except Exception as error:
                log.debug("source %s failed", self.name, exc_info=True)
                # A camera that gives one frame and fails is not to be called back at full speed.
                if self.state == "running" and time.monotonic() - opened > _STEADY_SECONDS:
                    backoff.reset()
                if self._reopen and isinstance(error, LoginError):
                    self._wait_out_refusal(error)
                    continue
                self._fail(describe(error))
            if not self._reopen:
                return
            # An attempt that spent its time waiting for an answer has had its pause.
            self._stop.wait(max(backoff.next() - (time.monotonic() - opened), FIRST_SECONDS))

    def _wait_out_refusal(self, error: LoginError) -> None:
        pause, self._login_pause = self._login_pause, LATER_LOGIN_SECONDS
        self._fail(
            f"{error}. So that the camera doesn't lock this box out, the next attempt comes {pause / 60:g} minutes "
            "after the last; a reload with another password, or a restart, tries at once"
        )
        self._stop.wait(pause)

    def _read_or_poll(self, inbox: Inbox) -> None:
        due = time.monotonic()
        self._read(inbox)
        while self.source.polled and (self._reopen or self._index - self.lane.dropped < self._snapshots_wanted):
            now = time.monotonic()
            due = max(due + self._poll_seconds, now)
            if self._stop.wait(due - now):
                return
            self._cap.restart()  # The requests keep the rate, however unevenly they are answered.
            self._read(inbox)

    def _read(self, inbox: Inbox) -> None:
        with closing(self.source.captures(self._stop)) as captures:
            for capture in self._silence.timed(captures):
                if self._stop.is_set():
                    return
                if isinstance(capture, Damage):
                    self._count_damage(capture)
                    continue
                self._become("idle" if capture is None else "running")
                before = self._clock
                if capture and (frame := self._number(capture)):
                    frame = frame if self.source.live else self._dating.dated(frame)
                    # A late frame waits for half of its interval, so a source that is behind still catches up.
                    inbox.put(self.lane, frame, (frame.clock - before) / 2 if capture.late_s else 0)

    def _number(self, capture: Capture) -> Frame | None:
        self._captured_at = now = time.monotonic()
        self._undecoded += capture.undecoded
        self._index += capture.undecoded
        late_s = min(capture.late_s, max(now - self._clock, 0))  # With jitter, a kept frame could predate the last.
        times = time.time() - late_s, now - late_s
        frame = Frame(self.name, self._index, capture.picture, *times, capture.file, capture.offset_s)
        self._index += 1
        if capture.undecoded:
            frame = replace(
                frame, idle_s=max(frame.clock - self._clock, 0) * capture.undecoded / (capture.undecoded + 1)
            )
        self._clock = frame.clock
        if self.source.live or capture.offset_s is not None:
            return frame if self._cap.admits(frame.clock) else None
        is_stored = capture.written_at is not None or (capture.file and not self.source.endless)
        return replace(frame, series_s=self._series.time_of(capture)) if is_stored else frame

    def _count_damage(self, damage: Damage) -> None:
        self.damaged += damage.frames
        self._index += damage.frames
        if self._repeats.is_news("damage"):
            log.warning("source %s: %s; skipping to the next key frame", self.name, damage.reason)

    def _become(self, state: State) -> None:
        if self._reopen and self.state in ("connecting", "down"):
            log.info("source %s is up", self.name)
        self.state, self._login_pause = state, FIRST_LOGIN_SECONDS

    def _fail(self, reason: str) -> None:
        reason = reason.removeprefix(f"{self.name}: ")  # `predict` names a source by its address.
        if not self._reopen:
            log.error("source %s: %s", self.name, reason)
        elif self.state != "down" or reason != self.last_error:
            log.warning("source %s is down, and will be tried again: %s", self.name, reason)
        self.state, self.last_error = "down" if self._reopen else "failed", reason


class _RateCap:
    """Keeps to a grid of moments, so that jitter in the arrivals doesn't lower the rate."""

    def __init__(self, fps: float | None) -> None:
        self._interval = 1 / fps if fps else 0
        self._due = self._last = float("-inf")
        self.skipped = 0

    def restart(self) -> None:
        self._due = float("-inf")

    def admits(self, clock: float) -> bool:
        restarted, self._last = clock <= self._last, clock  # As at the start of the next file.
        if not restarted and clock < self._due - _ROUNDING_SECONDS:
            self.skipped += 1
            return False
        late = restarted or clock > self._due + self._interval
        self._due = (clock if late else self._due) + self._interval
        return True
