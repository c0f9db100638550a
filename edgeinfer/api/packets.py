"""A video as it came from its camera or file, still compressed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False)
class PacketStream:
    """One opening of a video. Only packets of the same opening can be written to one file."""

    template: Any
    """A PyAV stream for `add_stream_from_template`. It stays valid after the input is closed."""
    video: str | None = None
    """The file, as in `Frame.video`."""
    is_main: bool = False
    """Whether this is a camera's high-quality stream, as opposed to the stream that is decoded into frames."""


class Packet(NamedTuple):
    stream: PacketStream
    data: bytes
    is_key: bool
    clock: float
    """As `Frame.clock`."""
    pts: int | None
    """`pts`, `dts` and `duration` are in the template's time base."""
    dts: int | None
    duration: int | None
