"""Raises `raised` once a test has held for long enough, and `cleared` once it has failed for as long."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edgeinfer.api import ANY, Cadence, Canvas, Detections, Event, Frame, Input, Json, Node, Outline, Reading, Result
from edgeinfer_plugins.nodes.places import about_track
from edgeinfer_plugins.nodes.rules.condition import RuleOptions
from edgeinfer_plugins.nodes.rules.hours import Hours
from edgeinfer_plugins.nodes.speed import SPEED

log = logging.getLogger(__name__)

_ROUNDING_SECONDS = 1e-6
_MARK_COLOR = (255, 110, 100)
_ADOPTION_SECONDS, _LONGEST_RESTART_SECONDS, _REMINDER_SECONDS = 3, 180, 60


@dataclass(frozen=True, eq=False)
class Verdict(Result):
    kind = "verdict"

    active: bool
    happened: Sequence[Event] = ()
    due: float = math.inf
    culprits: Detections | None = None

    def to_json(self) -> Json:
        return {"active": self.active}

    def state(self) -> Json:
        return self.to_json()

    def events(self) -> Sequence[Event]:
        return self.happened

    def good_until(self) -> float:
        return self.due

    def draw_on(self, canvas: Canvas) -> None:
        for each in self.culprits or ():
            (left, top, right, bottom), speed = each.box, each.columns.get(SPEED)
            canvas.line([[left, top], [right, top], [right, bottom], [left, bottom], [left, top]], _MARK_COLOR)
            if speed:  # Drawn again, since other captions may cover this box's.
                canvas.box(each.box, f"{each.label} #{each.track_id} at {speed:.0f} km/h", _MARK_COLOR)

    def outline(self) -> Outline | None:
        return Outline("active", lit=True) if self.active else None


@dataclass
class _Latch:
    """An on/off state that flips once the test has disagreed with it for long enough."""

    is_on: bool = False
    contradicted_since: float | None = None

    def due(self, holds: bool, clock: float, seconds: float) -> float:
        """The clock time at which the latch may flip if the test's result stays the same."""
        if holds == self.is_on:
            self.contradicted_since = None
            return math.inf
        if self.contradicted_since is None:
            self.contradicted_since = clock
        return self.contradicted_since + seconds - _ROUNDING_SECONDS

    def flip(self) -> None:
        self.is_on, self.contradicted_since = not self.is_on, None


@dataclass
class _Suspect(_Latch):
    about: Json | None = None
    """The details of the track's `raised` event. A track is raised only once."""


class Rule(Node):
    """Its memory holds `active` and `raised_at`, and with `each` how many tracks are raised."""

    name = "rule"
    Options = RuleOptions
    accepts, produces = ANY, Verdict.kind
    stateful = durable = raises_events = True
    event_types, measures = ("raised", "cleared"), ("raised",)
    readings = (Reading(("active",), "alarm"),)

    def __init__(self, options: RuleOptions) -> None:
        self._options, self._cadence = options, Cadence()
        self._hours = Hours(options.during) if options.during else None
        self._latch = _Latch()
        self._suspects: dict[int, _Suspect] = {}
        self._rests_until = self._adopts_until = -math.inf
        self._to_adopt = 0
        self._clock: float | None = None

    def check_input(self, given: Input) -> Iterator[tuple[str, str]]:
        return self._options.faults_with(given)

    def remembered_state(self) -> Json:
        return {"active": self.memory.value.get("active", False)}

    def process(self, frame: Frame, given: Result | None) -> Verdict:
        assert given is not None
        given = self._options.tested_part(given)
        applies, seconds = self._hours.at(frame.moment) if self._hours else (True, math.inf)
        if self._clock is None and not applies:
            hours, advice = (
                ", ".join(self._options.during or ()),
                "; set `start` to give a recording its time" * bool(frame.video),
            )
            log.info("source %s: a rule rests until its hours, %s%s", frame.source, hours, advice)
        self._keep_time(frame, self._cadence.seconds_to(frame))
        self._clock = frame.clock
        if self._options.each:
            assert isinstance(given, Detections)
            verdict = self._judge_each(frame, given, applies, frame.clock + seconds)
        else:
            verdict = self._judge(frame, given, applies, frame.clock + seconds)
        kept = self.memory.value
        is_stale = kept.get("tracks") and abs(frame.moment - kept["at"]) > _REMINDER_SECONDS
        if verdict.happened or is_stale or verdict.active != kept.get("active", False):
            self._remember(frame, verdict)
        return verdict

    def _keep_time(self, frame: Frame, seconds: float | None) -> None:
        """Restarts the `for` timers after a gap in the frames, and shifts the timers to a new video's clock."""
        if self._clock is None:
            self._recall(frame)
            return
        passed = frame.clock - self._clock
        shift = min(passed, 0) if seconds is None else passed - seconds
        self._rests_until += shift
        for latch in (self._latch, *self._suspects.values()):
            since = latch.contradicted_since
            latch.contradicted_since = None if seconds is None or since is None else since + shift

    def _recall(self, frame: Frame) -> None:
        """Restores the rule's state from memory after a reload or a restart."""
        kept = self.memory.value
        self._latch.is_on = kept.get("active", False)
        self._to_adopt = kept.get("tracks", 0) if self._options.each else 0
        was_brief = abs(frame.moment - kept.get("at", math.inf)) < _LONGEST_RESTART_SECONDS
        self._adopts_until = frame.clock + _ADOPTION_SECONDS * was_brief
        if "raised_at" in kept:
            self._rests_until = frame.clock + self._options.cooldown - max(frame.moment - kept["raised_at"], 0)

    def _judge(self, frame: Frame, given: Result, applies: bool, hours_change: float) -> Verdict:
        options, latch, state = self._options, self._latch, given.state() or {}
        holds, happened = applies and options.holds_for(state), []
        due = self._due(latch, holds, frame)
        if repeats := options.repeat and holds and latch.is_on:
            due = self._rests_until - _ROUNDING_SECONDS
        if frame.clock >= due:
            latch.is_on &= not repeats  # So that the flip raises it again.
            details = {
                "value": options.value_in(state),
                **({"by_class": state.get("by_class", {})} if "count" in state else {}),
            }
            if isinstance(given, Detections) and given.track_ids is not None and len(given) == 1:
                details |= about_track(given, 0)
            happened = [self._flip(latch, frame, details)]
            due = self._rests_until if options.repeat and holds else math.inf
        culprits = given if latch.is_on and isinstance(given, Detections) else None
        return Verdict(latch.is_on, happened, min(due, hours_change), culprits)

    def _judge_each(self, frame: Frame, given: Detections, applies: bool, hours_change: float) -> Verdict:
        assert given.tracking
        assert given.track_ids is not None
        rows = {track: row for row, track in enumerate(given.track_ids.tolist())} if applies else {}
        for track in sorted(rows.keys() - self._suspects.keys()):
            self._suspects[track] = self._new_suspect(frame, about_track(given, rows[track]))
        happened, dues = [], [hours_change]
        for track, suspect in list(self._suspects.items()):
            has_ended = track not in given.tracking.alive
            if suspect.is_on:  # It is cleared with its track, so one that is hidden for a moment stays raised.
                due = frame.clock if has_ended or not applies else math.inf
            else:
                due = self._due(suspect, track in rows and not suspect.about, frame)
            if frame.clock >= due:
                suspect.about = suspect.about or about_track(given, rows[track])
                about = {key: each for key, each in suspect.about.items() if key != "box" or not suspect.is_on}
                happened.append(self._flip(suspect, frame, about))
            else:
                dues.append(due)
            if has_ended:
                del self._suspects[track]
        if self._to_adopt and frame.clock >= self._adopts_until:  # The unmatched tracks have left.
            happened, self._to_adopt = happened + [Event("cleared", {})] * self._to_adopt, 0
        dues += [self._adopts_until] if self._to_adopt else []
        raised = [track for track, each in self._suspects.items() if each.is_on]
        culprits = given[[rows[track] for track in raised if track in rows]] if raised else None
        return Verdict(bool(raised or self._to_adopt), happened, min(dues), culprits)

    def _new_suspect(self, frame: Frame, about: Json) -> _Suspect:
        """Track ids change at a restart, so the first new tracks stand in for those that were raised before it."""
        if self._to_adopt and frame.clock < self._adopts_until:
            self._to_adopt -= 1
            return _Suspect(is_on=True, about=about)
        return _Suspect()

    def _due(self, latch: _Latch, holds: bool, frame: Frame) -> float:
        due = latch.due(holds, frame.clock, self._options.for_)
        return due if latch.is_on else max(due, self._rests_until - _ROUNDING_SECONDS)

    def _flip(self, latch: _Latch, frame: Frame, details: Json) -> Event:
        latch.flip()
        if not latch.is_on:
            return Event("cleared", details)
        options, self._rests_until = self._options, frame.clock + self._options.cooldown
        more = {"for_s": options.for_, "message": options.message}
        return Event("raised", details | {key: value for key, value in more.items() if value})

    def _remember(self, frame: Frame, verdict: Verdict) -> None:
        tracks = self._to_adopt + sum(each.is_on for each in self._suspects.values())
        now: Json = {"active": verdict.active, "tracks": tracks, "at": frame.moment}
        if any(kind == "raised" for kind, _ in verdict.happened):
            now["raised_at"] = frame.moment
        self.memory.update(lambda kept: kept | now)
