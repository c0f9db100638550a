"""Whether a source gives frames often enough for what moves in them, judged over its latest steps."""

from __future__ import annotations

import logging
import time
from collections import deque
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from edgeinfer.api import Array, Frame
from edgeinfer_plugins.nodes.tracking.doubts import PROVEN_STEPS, Step

log = logging.getLogger(__name__)

# The latest 15 s are judged. Where few objects moved in those, so are earlier steps.
_WINDOW_SECONDS, _LONGEST_WINDOW_SECONDS = 15, 120
_FEWEST_STEPS, _FEWEST_MOVES, _MOST_STEPS = 4, 30, 2000
_HOLD_SECONDS, _HOLD_STEPS = 25, 2.5
_BAD_SHARE, _BROKEN_SHARE = 0.25, 0.5
_FEWEST_BAD_STEPS, _FEWEST_LOST, _LEAST_LOST_SECONDS = 2, 3, 1
_STEPS_A_SIZE = 2  # Objects are followed well if they move by half their size in a step.
_SLOWEST_SPEED, _FEWEST_SPEEDS, _SPEEDS_KEPT = 0.3, 20, 300
_USUAL_NEED = 10  # For when no speed is known.


class _Entry(NamedTuple):
    clock: float
    seconds: float
    frames: int
    lost: int
    moved: int


class _Alarm(NamedTuple):
    text: str
    rate: float
    clock: float
    """The clock of the latest frame that confirmed the alarm."""
    monotonic: float


class Pace:
    def __init__(self) -> None:
        self._steps: deque[_Entry] = deque()
        self._moves = 0
        self._alarm: _Alarm | None = None
        self._hold_seconds: float = _HOLD_SECONDS
        self._speeds: deque[float] = deque(maxlen=_SPEEDS_KEPT)
        """The speed of the fastest object in each recent step in which nothing was lost."""

    @property
    def is_failing(self) -> bool:
        return self._alarm is not None

    def problem(self) -> str | None:
        """Thread-safe. The problem expires by real time too, since a gate may hold back every frame."""
        alarm = self._alarm
        return alarm.text if alarm and time.monotonic() - alarm.monotonic < self._hold_seconds else None

    def note(self, frame: Frame, step: Step, seconds: float, frames: int) -> None:
        """The step to this frame took `seconds`, in which the source gave `frames`."""
        clock = frame.clock
        self._remember(_Entry(clock, seconds, frames, step.lost, step.moved))
        self._hold_seconds = max(_HOLD_SECONDS, _HOLD_STEPS * seconds)
        if step.lost and step.lost >= _BAD_SHARE * step.moved and (rate := self._failing_rate()):
            self._raise(frame, rate)
        elif self._alarm and not 0 <= clock - self._alarm.clock < self._hold_seconds:
            self._alarm = None
        if not (self._alarm or step.lost) and (speed := float(step.speeds.max(initial=0))) > _SLOWEST_SPEED:
            self._speeds.append(speed)

    def distrusted(self, step: Step, sure_steps: Array) -> Array:
        """For each track, whether its movement in this step must not be counted. `sure_steps` includes this step."""
        is_proven = sure_steps > PROVEN_STEPS
        if _is_broken(step.lost, step.moved):  # Some of the others only seem right, by chance.
            return np.asarray(~(is_proven & step.is_still) if self._alarm else ~is_proven)
        if self._alarm:
            return np.asarray(~is_proven)
        return np.asarray(step.is_suspect & (step.lost >= max(_BROKEN_SHARE * step.moved, 1)))

    def _remember(self, entry: _Entry) -> None:
        steps = self._steps
        if steps and entry.clock < steps[-1].clock:  # The next video file.
            steps.clear()
            self._moves = 0
        if not entry.moved:
            return
        steps.append(entry)
        self._moves += entry.moved
        while len(steps) > _FEWEST_STEPS:
            has_enough = self._moves - steps[0].moved >= _FEWEST_MOVES
            window = _WINDOW_SECONDS if has_enough else _LONGEST_WINDOW_SECONDS
            if entry.clock - steps[0].clock <= window and len(steps) <= _MOST_STEPS:
                break
            self._moves -= steps.popleft().moved

    def _failing_rate(self) -> float | None:
        """The frame rate at which too many objects were lost. None if few were, or if the rate has since risen."""
        clocks, seconds, frames, lost, moved = np.array(self._steps).T
        # The worst step is left out, since one outage, or one cut in a video, says nothing of the rate.
        rest = np.arange(len(lost)) != np.argmax(seconds * (lost > 0))
        rest &= clocks[-1] - clocks <= np.maximum(_LONGEST_WINDOW_SECONDS, _FEWEST_STEPS * seconds[-1])
        is_bad = rest & (lost > 0) & (lost >= _BAD_SHARE * moved)
        if is_bad.sum() < _FEWEST_BAD_STEPS or lost[rest].sum() < _FEWEST_LOST:
            return None
        # An overloaded machine reads a stream in bursts, so frames that are far apart seem to arrive together.
        seconds = np.maximum(seconds, (frames > 1) * frames * seconds[rest].sum() / frames[rest].sum())
        latest, seconds = seconds[-1], seconds * rest
        # Nothing is counted in a broken step, so a few of those are too many, however good the others.
        is_failing = (
            seconds @ lost >= _BAD_SHARE * (seconds @ moved) or _is_broken(lost, moved)[rest].sum() >= _FEWEST_LOST
        )
        if not is_failing or seconds[is_bad].sum() < _LEAST_LOST_SECONDS:
            return None
        rate = float((seconds @ lost) / (seconds**2 @ lost))
        return rate if latest * rate > 1 / 3 else None

    def _raise(self, frame: Frame, rate: float) -> None:
        old = self._alarm
        if old and 0.5 < rate / old.rate < 2:  # Health is published anew whenever its words change.
            text, rate = old.text, old.rate
        else:
            is_known = len(self._speeds) >= _FEWEST_SPEEDS
            need = max(2 * rate, _STEPS_A_SIZE * median(self._speeds) if is_known else _USUAL_NEED, 1)
            text = (
                "objects move too far between frames to be followed, so crossings are missed and zone events repeat; "
                f"this source needs about {need:.0f} frames a second, and gets {float(f'{rate:.2g}'):g}: raise its "
                "`fps` or the camera's rate, or if the box can't keep up, use a smaller model or fewer sources"
            )
        if not old:
            log.warning("source %s: %s", frame.source, text)
        self._alarm = _Alarm(text, rate, frame.clock, time.monotonic())


def _is_broken(lost: Any, moved: Any) -> Any:
    return (lost >= _FEWEST_LOST) & (lost >= _BROKEN_SHARE * moved)
