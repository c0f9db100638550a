"""Offering a video's packets to the host, while it wants them."""

from __future__ import annotations

import io
from collections.abc import Callable
from typing import Any, Protocol

from edgeinfer.api import Packet, PacketStream, Stillness

_PLAYABLE = ("h264", "hevc")
"""Others are decoded and encoded again, since few players take them in an MP4."""


class Host(Protocol):
    """The attributes of a `Source` that the host sets, and changes at a reload."""

    stillness: Stillness | None
    on_packet: Callable[[Packet], None] | None


class Tap:
    def __init__(self, host: Host | None, stream: Any, video: str | None = None, *, is_main: bool = False) -> None:
        self._host, self._input, self._video, self._is_main = host, stream, video, is_main
        self.is_playable: bool = stream.codec_context.name in _PLAYABLE
        self._stream: PacketStream | None = None

    def offer(self, packet: Any, clock: float) -> None:
        if (on_packet := self._host and self._host.on_packet) and self.is_playable and packet.size:
            self._stream = self._stream or PacketStream(detached(self._input), self._video, self._is_main)
            on_packet(
                Packet(self._stream, bytes(packet), packet.is_keyframe, clock, packet.pts, packet.dts, packet.duration)
            )


def detached(stream: Any) -> Any:
    """A copy of its parameters. PyAV takes no template whose input has been closed, as at a reconnection."""
    import av

    return av.open(io.BytesIO(), "w", format="mp4").add_stream_from_template(stream, opaque=True)
