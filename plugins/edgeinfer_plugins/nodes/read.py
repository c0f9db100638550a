"""Raises one event for each track whose text has been read, such as a car's plate."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import Field

from edgeinfer.api import (
    Detections,
    Event,
    Fraction,
    Frame,
    Json,
    Node,
    Outline,
    PluginOptions,
    Reading,
    Result,
    Selection,
    Text,
    Vote,
)
from edgeinfer_plugins.nodes.places import about_track


class ReadOptions(PluginOptions):
    min_score: Fraction = Field(
        default=0.8,
        description="The lowest score at which a text counts as read. A track that ends below it raises `unread`.",
    )
    debounce: float = Field(
        default=0.5, ge=0, description="Seconds for which a text must stay the same before it is reported."
    )
    cooldown: float = Field(
        default=30,
        ge=0,
        description="The same text is not reported again until it has been out of view for this many seconds.",
    )


@dataclass(frozen=True)
class LatestText(Result):
    kind = "latest-text"

    text: str | None
    happened: Sequence[Event]
    due: float

    def to_json(self) -> Json:
        return {"text": self.text}

    def state(self) -> Json:
        return self.to_json()

    def events(self) -> Sequence[Event]:
        return self.happened

    def outline(self) -> Outline:
        return Outline(self.text or "nothing yet", lit=bool(self.happened))

    def good_until(self) -> float:
        return self.due


@dataclass
class _Visit:
    about: Json
    vote: Vote
    best: Text = Text("", 0)  # noqa: RUF009 (frozen)
    since: float = math.inf
    """The clock time since which `best` has been unchanged with a high enough score."""
    is_over: bool = False


class Read(Node):
    """A track that ends without a confident text raises `unread`, so that no track goes unreported."""

    name = "read"
    Options = ReadOptions
    accepts, produces = Detections.kind, LatestText.kind
    stateful = raises_events = True
    event_types = ("read", "unread")
    tracks = "needs"
    readings = (Reading(("text",), "text"),)

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._visits: dict[int, _Visit] = {}
        self._last_seen: dict[str, float] = {}
        """When each reported text was last seen, by the frames' clock."""
        self._video: str | None = None
        self._lacks_reader = False

    def process(self, frame: Frame, given: Result | None) -> LatestText:
        assert isinstance(given, Detections)
        assert given.tracking
        options, visits, now = self._options, self._visits, frame.clock
        self._lacks_reader = not given.attached
        happened = []
        for track in sorted(visits.keys() - given.tracking.alive):
            if not (visit := visits.pop(track)).is_over:
                happened += self._report(visit, now)
        if frame.video != self._video:
            self._video, self._last_seen = frame.video, {}
        for row, found in enumerate(given):
            assert found.track_id is not None
            if not (found.results or found.track_id in visits):  # No model looks at its class.
                continue
            visit = visits.setdefault(found.track_id, _Visit({}, Text.vote_type()))
            if not visit.is_over:
                visit.about = {key: value for key, value in about_track(given, row).items() if key != "texts"}
                self._look(visit, found.results.values(), now)
                if now - visit.since >= options.debounce - 1e-6:
                    happened += self._report(visit, now)
        # A track may outlast the cooldown, also while a gate holds the frames back.
        self._last_seen |= {each.best.text: now for each in visits.values() if each.is_over}
        self._last_seen = {text: seen for text, seen in self._last_seen.items() if now - seen <= options.cooldown}
        earliest = min((each.since for each in visits.values() if not each.is_over), default=math.inf)
        return LatestText(self.memory.value.get("text"), happened, earliest + options.debounce)

    def health_problem(self) -> str | None:
        return (
            "no model reads its tracks; put one with `of` between the tracker and this node"
            if self._lacks_reader
            else None
        )

    def _look(self, visit: _Visit, results: Iterable[Result], now: float) -> None:
        """The host votes on a track's own crop. A box inside it, such as a car's plate, is voted on here."""
        results = list(results)
        best = next((each for each in results if isinstance(each, Text)), None)
        if best is None and (inner := next(_texts_inside(results), None)):
            visit.vote.add(inner)
            best = visit.vote.winner(Selection(threshold=0))  # type: ignore[assignment]
        if best is not None:
            if not (best.text and best.score >= self._options.min_score):
                visit.since = math.inf
            elif best.text != visit.best.text or visit.since == math.inf:
                visit.since = now
            visit.best = best

    def _report(self, visit: _Visit, now: float) -> list[Event]:
        visit.is_over, text = True, visit.best.text
        if visit.since == math.inf:
            return [Event("unread", visit.about | visit.best.to_json())]
        is_repeat = now - self._last_seen.get(text, -math.inf) < self._options.cooldown
        self._last_seen[text] = now
        self.memory.update(lambda _: {"text": text})
        return [] if is_repeat else [Event("read", visit.about | visit.best.to_json())]


def _texts_inside(results: Iterable[Result]) -> Iterator[Text]:
    """Those of the best boxes first."""
    for result in results:
        if isinstance(result, Text) and result.text:
            yield result
        elif isinstance(result, Detections):
            for found in result:
                yield from _texts_inside(found.results.values())
