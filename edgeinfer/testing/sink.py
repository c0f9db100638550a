"""What every sink promises."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any, ClassVar

import pytest

from edgeinfer.api import Json, Message, Sink, SinkContext

Received = Callable[[int], Sequence[Json]]

_ODD_TEXT = 'é "雛" \\ +#/ \'; -- <b>'


class SinkContract:
    """Set `plugin`, and write two fixtures: `options`, with the sink's keys, and `received`, a function that returns
    the records at the far end once there are as many as it is told."""

    plugin: ClassVar[type[Sink]]

    @pytest.fixture
    def sink(self, options: Mapping[str, Any]) -> Iterator[Sink]:
        context = SinkContext("sink", "box", "instance", io.BytesIO())
        with closing(self.plugin(self.plugin.Options(**options), context)) as sink:
            yield sink

    def test_records_arrive_in_order_and_as_they_were(self, received: Received, sink: Sink) -> None:
        sink.connect()
        records = _deliver(sink, range(7))
        assert list(received(7)) == records

    def test_it_can_be_closed_at_any_time_and_connected_again(self, received: Received, sink: Sink) -> None:
        records = []
        for number in range(2):
            sink.close()
            sink.connect()
            sink.check()
            records += _deliver(sink, [number])
        assert list(received(2)) == records


def _deliver(sink: Sink, frames: Sequence[int]) -> list[Json]:
    common = {"schema": 1, "device_id": "box", "source": "camera", "time": "2027-01-05T09:14:03.120Z"}
    records = [{"id": f"run-{n}", "frame": n, **common, "results": {"model": {"label": _ODD_TEXT}}} for n in frames]
    messages = [Message("result", "camera", json.dumps(each, ensure_ascii=False).encode()) for each in records]
    for start in range(0, len(messages), sink.window):
        sink.deliver(messages[start : start + sink.window])
    return records
