"""The outcome of one frame. Each worker encodes its own, in parallel and before any lock is taken."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from edgeinfer.api import EdgeInferError, Frame, InputError, Json, Result
from edgeinfer.graph.gates import Passage
from edgeinfer.graph.graph import Graph, Turns
from edgeinfer.graph.node import NodeError, blamed_on

_ENCODER = json.JSONEncoder(separators=(",", ":"), allow_nan=False)


def encode(value: Any) -> bytes:
    """One line of ASCII, so that no file name or label, however odd, can break a reader."""
    return _ENCODER.encode(value).encode()


class EncodedResult(NamedTuple):
    json: bytes
    state: Json | None


@dataclass(frozen=True)
class Outcome:
    """Results, or an error."""

    frame: Frame
    graph: Graph
    error: EdgeInferError | None = None
    results: Mapping[str, Result] = field(default_factory=dict)
    """Of every node, the unpublished ones too."""
    published: Mapping[str, EncodedResult] = field(default_factory=dict)
    """In the record's order."""
    events: Sequence[Json] = ()
    held: Sequence[str] = ()
    """The nodes that a gate held back."""
    figures: Json = field(default_factory=dict)
    """The record's `width`, `height` and `latency_ms`."""


def outcome_of(graph: Graph, frame: Frame, turns: Turns) -> Outcome:
    try:
        passage = graph.process(frame, turns)
        results = graph.visibility.results_of(passage)
        width, height = frame.picture.size
        keys = graph.visibility.keys
        published = {name: _encoded(name, result, passage) for name, result in results.items() if name in keys}
        events = [event for name, result in results.items() for event in _events(name, result)]
    except (InputError, NodeError) as error:
        graph.gates.wake(frame.source)  # Or the results from before the failure would be repeated.
        return Outcome(frame, graph, error, events=_events_before(error))
    figures = {"width": width, "height": height, "latency_ms": round((time.monotonic() - frame.captured_at) * 1000, 1)}
    return Outcome(frame, graph, None, results, published, events, passage.held, figures)


def _encoded(node: str, result: Result, passage: Passage) -> EncodedResult:
    try:
        if (state := result.state()) is not None:
            encode(state)
        return EncodedResult(encode(result.to_json()), state)
    except Exception as error:
        # The fault may lie in a result that a later model attached. Encoding each node's own result finds that model.
        names = list(passage.results)
        for name in names[names.index(node) :]:
            with blamed_on(name):
                encode(passage.results[name].to_json())
        raise NodeError(node, error) from error


def _events_before(error: EdgeInferError) -> list[Json]:
    events = []
    for name, result in error.results.items() if isinstance(error, NodeError) else ():
        with suppress(NodeError):
            events += _events(name, result)
    return events


def _events(node: str, result: Result) -> list[Json]:
    with blamed_on(node):
        if events := [{"node": node, "type": kind, **details} for kind, details in result.events()]:
            encode(events)
        return events


class Repeater:
    """Fills in the results that a gate held back. It is given one source's outcomes, in order."""

    def __init__(self) -> None:
        self._results: Mapping[str, Result] = {}
        self._published: Mapping[str, EncodedResult] = {}

    def fill(self, outcome: Outcome) -> Outcome:
        if outcome.error:
            return outcome
        if outcome.held:
            known = {name: self._published[name] for name in outcome.held if name in self._published}
            known |= outcome.published
            keys = [name for name in outcome.graph.nodes if name in known and name in outcome.graph.visibility.keys]
            repeated = {name: self._results[name] for name in outcome.held if name in self._results}
            outcome = replace(outcome, results={**outcome.results, **repeated}, published={n: known[n] for n in keys})
        self._results, self._published = outcome.results, outcome.published
        return outcome
