"""A video as it came from its camera or file, still compressed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False)
class PacketStream:
    """One opening of a video. Its packets can be written one after another, and those of two openings can't."""

    template: Any
    """A PyAV stream for `add_stream_from_template`, which outlasts the input."""
    video: str | None = None
    """The file, as in `Frame.video`."""
    is_main: bool = False
    """Whether it is a camera's better stream, and not the one that gives the frames."""


class Packet(NamedTuple):
    stream: PacketStream
    data: bytes
    is_key: bool
    clock: float
    """As `Frame.clock`."""
    pts: int | None
    """This and the next two are in the template's time base."""
    dts: int | None
    duration: int | None
