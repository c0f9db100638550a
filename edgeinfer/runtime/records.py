"""The result record: one JSON object for each processed frame."""

from __future__ import annotations

import itertools
import os
from base64 import b32encode
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timezone
from typing import NamedTuple

from edgeinfer.api import Json
from edgeinfer.runtime.outcomes import Outcome, encode

SCHEMA = 1


class Record(NamedTuple):
    outcome: Outcome
    header: Json
    """All but its results and events."""
    line: bytes
    """The whole of it in JSON, with no line break."""


class Recorder:
    """Gives each record an id that no other run will use."""

    def __init__(self, scrub: Callable[[str], str]) -> None:
        self._run = b32encode(os.urandom(5)).decode().lower()
        self._numbers = itertools.count()
        self._scrub = scrub

    def record(self, outcome: Outcome, device_id: str) -> Record:
        frame = outcome.frame
        header: Json = {
            "schema": SCHEMA,
            "id": f"{self._run}-{next(self._numbers)}",
            "device_id": device_id,
            "source": frame.source,
            "frame": frame.index,
            "time": timestamp(frame.time),
        }
        if frame.file is not None:
            header["file"] = frame.file
        if frame.offset_s is not None:
            header["offset_s"] = round(frame.offset_s, 3)
        header |= {"error": self._scrub(str(outcome.error))} if outcome.error else outcome.figures
        return Record(outcome, header, line_of(outcome, header, outcome.published, outcome.events))


def line_of(outcome: Outcome, header: Json, nodes: Iterable[str], events: Sequence[Json]) -> bytes:
    """A record with the results of these nodes, and these events."""
    if outcome.error:
        return encode(header | {"events": events} if events else header)
    encoded = ((name, outcome.published[name].json) for name in nodes)
    results = b",".join(
        b"%s:%s" % (encode(name), _extended(each, b'"repeated":true') if name in outcome.held else each)
        for name, each in encoded
    )
    return _extended(encode(header), b'"results":{%s},"events":%s' % (results, encode(events) if events else b"[]"))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _extended(encoded: bytes, members: bytes) -> bytes:
    """A JSON object with more members. A plugin's result that is no object has no place for them."""
    if not encoded.startswith(b"{"):
        return encoded
    return b"%s%s%s}" % (encoded[:-1], b"," * (encoded != b"{}"), members)
