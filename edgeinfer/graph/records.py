"""The result record: one JSON object for each processed frame."""

from __future__ import annotations

import itertools
import json
import os
import time
from base64 import b32encode
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone

from edgeinfer.api import EdgeInferError, Frame, InputError, Json, Result
from edgeinfer.graph.graph import Graph, NodeError, Turns

SCHEMA = 1


@dataclass(frozen=True)
class Outcome:
    """What became of one frame: results, or an error."""

    frame: Frame
    results: Mapping[str, Result] = field(default_factory=dict)
    body: Json = field(default_factory=dict)
    """The part of the record that depends on the results."""
    error: EdgeInferError | None = None


def outcome_of(graph: Graph, frame: Frame, turns: Turns) -> Outcome:
    try:
        processed = graph.process(frame, turns)
        width, height = frame.picture.size
        rendered = {name: None if result is None else _render(name, result) for name, result in processed.items()}
    except (InputError, NodeError) as error:
        return Outcome(frame, error=error)
    results = {name: result for name, result in processed.items() if result is not None}
    latency = round((time.monotonic() - frame.captured_at) * 1000, 1)
    return Outcome(
        frame, results, {"width": width, "height": height, "latency_ms": latency, "results": rendered, "events": []}
    )


def _render(name: str, result: Result) -> Json:
    try:
        rendered = result.to_json()
        if not type(result).__module__.startswith("edgeinfer"):  # A stranger's result may not be valid JSON.
            encode(rendered)
    except Exception as error:
        raise NodeError(name, error) from error
    return rendered


class Repeater:
    """Fills in the results that a gate held back. It is given one source's outcomes, in order."""

    def __init__(self) -> None:
        self._last: dict[str, tuple[Result, Json]] = {}

    def fill(self, outcome: Outcome) -> Outcome:
        if outcome.error:
            return outcome
        rendered = outcome.body["results"]
        self._last |= {name: (result, rendered[name]) for name, result in outcome.results.items()}
        if len(rendered) == len(outcome.results):
            return outcome
        last = {name: self._last[name] for name in rendered if name in self._last}
        filled = {
            name: shown if name in outcome.results else shown | {"repeated": True} for name, (_, shown) in last.items()
        }
        results = {name: result for name, (result, _) in last.items()}
        return replace(outcome, results=results, body=outcome.body | {"results": filled})


class Recorder:
    """Gives each record an id that no other run will use."""

    def __init__(self) -> None:
        self._run = b32encode(os.urandom(5)).decode().lower()
        self._numbers = itertools.count()

    def record(self, outcome: Outcome, device_id: str) -> Json:
        frame = outcome.frame
        record: Json = {
            "schema": SCHEMA,
            "id": f"{self._run}-{next(self._numbers)}",
            "device_id": device_id,
            "source": frame.source,
            "frame": frame.index,
            "time": timestamp(frame.time),
        }
        if frame.file is not None:
            record["file"] = frame.file
        if frame.offset_s is not None:
            record["offset_s"] = round(frame.offset_s, 3)
        return record | ({"error": str(outcome.error)} if outcome.error else outcome.body)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def encode(value: Json) -> bytes:
    """One line of ASCII, so that no file name or label, however odd, can break a reader."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).encode()
