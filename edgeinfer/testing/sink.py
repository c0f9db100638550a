"""What every sink promises."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pytest
from PIL import Image

from edgeinfer import __version__
from edgeinfer.api import Capture, Detections, Frame, Json, Message, Observation, Picture, Sink, SinkContext

Received = Callable[[int], Sequence[Json | bytes]]

_ODD_TEXT = 'é "雛" \\ +#/ \'; -- <b>'
_FRAMES = 20
_LATEST_ONLY_KINDS = ("state", "health", "layout")


class SinkContract:
    """Set `plugin`, and write two fixtures: `options`, with the sink's keys, and `received`, a function that returns
    the records at the far end once there are as many as it is told."""

    plugin: ClassVar[type[Sink]]
    message_kind: ClassVar[str] = "result"
    """Set it to another of the sink's `kinds` to have that sent in place of records. `received` then returns each
    snapshot or an alert's picture as its bytes, and any other message as parsed JSON."""

    @pytest.fixture
    def sink(self, options: Mapping[str, Any]) -> Iterator[Sink]:
        context = SinkContext("sink", "box", "instance", io.BytesIO())
        with closing(self.plugin(self.plugin.Options(**options), context)) as sink:
            yield sink

    def test_records_arrive_in_order_and_as_they_were(self, received: Received, sink: Sink) -> None:
        sink.connect()
        sent = self._deliver(sink, range(1 if self.message_kind in _LATEST_ONLY_KINDS else 7))
        assert list(received(len(sent))) == sent, self._mismatch(sink)

    def test_it_can_be_closed_at_any_time_and_connected_again(self, received: Received, sink: Sink) -> None:
        sent = []
        for number in range(2):
            sink.close()
            sink.connect()
            sink.check()
            # Where only the latest counts, an earlier one may rightly be gone.
            if number or self.message_kind not in _LATEST_ONLY_KINDS:
                sent += self._deliver(sink, [number])
        assert list(received(len(sent))) == sent, self._mismatch(sink)

    def _deliver(self, sink: Sink, frames: Sequence[int]) -> list[Json | bytes]:
        assert self.message_kind in {"result", *sink.kinds}, "`message_kind` is not among the sink's `kinds`"
        messages = [_message(self.message_kind, frame) for frame in frames]
        for start in range(0, len(messages), sink.window):
            sink.deliver(messages[start : start + sink.window])
        return [
            _picture(frame) if self.message_kind in ("snapshot", "alert") else json.loads(each.payload)
            for frame, each in zip(frames, messages, strict=True)
        ]

    def _mismatch(self, sink: Sink) -> str:
        if self.message_kind in sink.kinds:
            return "what arrived is not what was sent"
        return "it takes no results, so set `message_kind` to one of its `kinds`"


class ObserverContract:
    """For a sink that `observes`. Set `plugin`, and write two fixtures: `options`, with the sink's keys, and `written`,
    a function that returns the files that it has made."""

    plugin: ClassVar[type[Sink]]

    @pytest.fixture
    def sink(self, options: Mapping[str, Any]) -> Sink:
        return self.plugin(self.plugin.Options(**options), SinkContext("sink", "box", "instance", io.BytesIO()))

    def test_all_is_written_once_it_is_closed(self, sink: Sink, written: Callable[[], Sequence[Path]]) -> None:
        assert sink.observes, "it is shown no frames unless it sets `observes`"
        sink.connect()
        for index in range(_FRAMES):
            seen = _observation(index)
            json.dumps(sink.observe(seen), allow_nan=False)
            sink.check()
            assert np.array_equal(seen.frame.picture.rgb(), _observation(index).frame.picture.rgb()), (
                "it draws on frames"
            )
        sink.close()
        assert written(), "it has written nothing"
        assert sink.health_problem() is None

    def test_an_unreadable_frame_does_no_harm(self, sink: Sink) -> None:
        sink.connect()
        sink.observe(Observation(Frame("camera", 0, Capture.unreadable("a.jpg", "it is gone").picture, 1e9, 0), {}, ()))
        sink.close()
        assert sink.health_problem() is None, "a frame's own record reports that"


def _observation(index: int) -> Observation:
    """An unsure box on a changing picture, with one event."""
    rgb = np.random.default_rng(index).integers(0, 255, (6, 8, 3), np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    found = Detections(np.array([[8, 8, 40, 40]], np.float32), np.array([0.4]), np.array([0]), (_ODD_TEXT,))
    events = [json.loads(_message("event", index).payload)] if index == _FRAMES // 2 else []
    return Observation(Frame("camera", index, Picture.of(rgb), 1.8e9 + index, index), {"objects": found}, events)


def _picture(frame: int) -> bytes:
    Image.new("RGB", (16 + frame, 16)).save(jpeg := io.BytesIO(), "JPEG")
    return jpeg.getvalue()


def _message(kind: str, frame: int) -> Message:
    event_id = f"contract-{frame}-0"
    if kind in ("snapshot", "alert"):
        event = _message("event", frame).payload + b"\n" if kind == "alert" else b""
        return Message(kind, "camera", event + _picture(frame), f"door/{event_id}")
    common = {"schema": 1, "device_id": "box", "source": "camera", "time": "2027-01-05T09:14:03.120Z"}
    bodies: dict[str, Json] = {
        "result": {"id": f"run-{frame}", "frame": frame, **common, "results": {"model": {"label": _ODD_TEXT}}},
        "event": {"id": event_id, "frame": frame, **common, "node": "door", "type": "changed", "label": _ODD_TEXT},
        "state": {"label": _ODD_TEXT},
        "health": {"ok": False, "problems": [_ODD_TEXT], "device_id": "box", "sources": {}, "sinks": {}},
        "layout": {"version": __version__, "sources": {"camera": {"door": {"readings": [], "events": True}}}},
    }
    source = "" if kind in ("health", "layout") else "camera"
    payload = json.dumps(bodies[kind], ensure_ascii=False).encode()
    return Message(kind, source, payload, "door" if kind == "state" else "")
