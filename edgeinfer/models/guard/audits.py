"""For one source: when the teacher checks the student, and when it takes over."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from edgeinfer.api import Array
from edgeinfer.models.guard.agreement import CONFIDENT, SHOWN, Tally
from edgeinfer.models.guard.scene import Scene

_FRAMES_AFTER_A_CUT = 3
_CUT_SHARE, _LARGE_CHANGE_SHARE, _CHANGE_SHARE = 0.2, 0.02, 0.002
_UNSURE_SHARE = 0.3
_MOST_CREDIT = 3
"""Audits that may be saved up, or owed."""
_LONGEST_INTERVALS, _LONGEST_SECONDS = 3, 10
"""After this many audit intervals or seconds, an audit is due even if nothing has changed."""
# Doubt is the sum of the wrong boxes beyond a usual share. It falls with each audit that has fewer.
_USUAL_WRONG_SHARE = 0.1
_MOST_STEP, _LEAST_RELIEF, _FOLLOWED_UP_STEP = 2.0, 0.25, 0.75
_TAKEOVER_DOUBT, _MOST_DOUBT = 4.0, 5.0


class Takeover(NamedTuple):
    reason: str
    since: float
    """On the monotonic clock."""
    needed_for: float = 0
    """Seconds from `since` to the last audit that confirmed the takeover.

    Behind a gate, the frames that would end it may come much later.
    """


class Audits:
    """Not thread-safe: the guard holds its lock around every call."""

    def __init__(self, audit_every: int, taught: Collection[str], learnt: Scene) -> None:
        self.takeover: Takeover | None = None
        self.frames = self.by_teacher = 0
        self._audit_every, self._taught, self._learnt = audit_every, taught, learnt
        self._audited: Scene | None = None
        self._audited_at, self._audited_frame = 0.0, 0
        self._owed, self._credit, self._doubt = 0, 0.0, 0.0

    def is_due(self, scene: Scene, scores: Array, clock: float) -> bool:
        """Whether the teacher is to see this frame, for which the student gave these scores."""
        self.frames += 1
        self._credit = min(self._credit + 1 / self._audit_every, _MOST_CREDIT)
        if is_due := bool(self.takeover) or self._has_cause(scene, scores, clock):
            self._audited, self._audited_at, self._audited_frame = scene, clock, self.frames
            self._owed = max(self._owed - 1, 0)
            self._credit = 0 if self.takeover else max(self._credit - 1, -_MOST_CREDIT)
            self.by_teacher += 1
        return is_due

    def note(self, tally: Tally, scene: Scene) -> bool:
        """Returns whether the two disagreed on this frame."""
        untaught = sorted(label for label in tally.missed if label not in self._taught)
        pairs = (tally.missed, tally.expected), (tally.false, tally.given)
        excess = max(wrong.total() - _USUAL_WRONG_SHARE * all_.total() for wrong, all_ in pairs)
        step = _MOST_STEP if untaught else min(excess, _MOST_STEP if excess > 0 else -_LEAST_RELIEF)
        if not (tally.expected or tally.given) and scene.difference_from(self._learnt):
            step = 0  # An empty street at night doesn't show that the student could see someone in it.
        self._doubt = min(max(self._doubt + step, 0), _MOST_DOUBT)
        self._owed = max(self._owed, step >= _FOLLOWED_UP_STEP)
        if not self._doubt:
            self.takeover = None
        elif self.takeover and step >= 0:
            self.takeover = self.takeover._replace(needed_for=time.monotonic() - self.takeover.since)
        elif self._doubt >= _TAKEOVER_DOUBT and not self.takeover:
            self.takeover = Takeover(self._explain(tally, untaught, scene), time.monotonic())
        return step >= _FOLLOWED_UP_STEP

    def _has_cause(self, scene: Scene, scores: Array, clock: float) -> bool:
        change = scene.unexplained_change(self._audited) if self._audited else 1
        if change >= _CUT_SHARE:
            self._owed = _FRAMES_AFTER_A_CUT
        intervals = (self.frames - self._audited_frame) / self._audit_every
        if self._owed or intervals >= _LONGEST_INTERVALS or abs(clock - self._audited_at) >= _LONGEST_SECONDS:
            return True
        if change >= _LARGE_CHANGE_SHARE and self._credit - 1 >= -_MOST_CREDIT:
            return True
        shown = scores[scores >= SHOWN / 2]
        is_unsure = int(np.count_nonzero(shown < CONFIDENT)) > _UNSURE_SHARE * len(shown)
        return self._credit >= 1 and (is_unsure or change >= _CHANGE_SHARE)

    def _explain(self, tally: Tally, untaught: list[str], scene: Scene) -> str:
        if difference := scene.difference_from(self._learnt):
            return difference
        if untaught:
            return f"the teacher finds {' and '.join(untaught[:3])}, which the student wasn't taught"
        if tally.missed.total() >= tally.false.total():
            return f"the student misses {' and '.join(sorted(tally.missed)[:3])} that the teacher finds"
        return f"the student finds {' and '.join(sorted(tally.false)[:3])} that the teacher doesn't"
