"""One MP4, written in whole fragments, so that the file is playable even if writing stops early."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import av

from edgeinfer.api import Packet

UNFINISHED = ".clip-*.part"

# The header waits for the first fragment, since some streams have their parameters only in their packets.
_MUXING = {
    "movflags": "frag_keyframe+empty_moov+delay_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
_USUAL_STEP_SECONDS, _MOST_DRIFT_SECONDS = 0.04, 10


class _Buffer:
    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: bytes) -> int:
        self.data += data
        return len(data)


class _Muxer:
    """Construct it with the clip's first packet, a key frame, and then pass that packet to `mux` too."""

    def __init__(self, key: Packet, buffer: Any) -> None:
        self.container: Any = av.open(buffer, "w", format="mp4", container_options=dict(_MUXING))
        self._stream = self.container.add_stream_from_template(key.stream.template, opaque=True)
        codec = self._stream.codec_context
        if not codec.width:
            codec.width, codec.height = _size_of(key)
        if codec.name == "hevc":
            self._stream.codec_tag = "hvc1"  # Apple's players take no other.
        self._time_base = key.stream.template.time_base
        self._last, self._dts, self._earliest_pts = key, 0, key.pts
        self._step: int = key.duration or max(round(_USUAL_STEP_SECONDS / self._time_base), 1)

    def mux(self, packet: Packet) -> None:
        if packet is not self._last:
            self._earliest_pts = None if packet.is_key else self._earliest_pts
            if packet.pts is not None and self._earliest_pts is not None and packet.pts < self._earliest_pts:
                return  # In an open GOP, this frame depends on frames from before the clip.
            self._dts += self._step_to(packet)
        muxed, self._last = av.Packet(packet.data), packet
        delay = 0 if packet.pts is None or packet.dts is None else max(packet.pts - packet.dts, 0)
        muxed.dts, muxed.pts, muxed.duration = self._dts, self._dts + delay, packet.duration or self._step
        muxed.time_base, muxed.is_keyframe, muxed.stream = self._time_base, packet.is_key, self._stream
        self.container.mux(muxed)

    def _step_to(self, packet: Packet) -> int:
        """Cameras' time stamps go missing, repeat and jump, and an MP4 takes only rising ones."""
        if packet.dts is not None and self._last.dts is not None:
            step = packet.dts - self._last.dts
            if step > 0 and abs(step * self._time_base - (packet.clock - self._last.clock)) < _MOST_DRIFT_SECONDS:
                self._step = step
        return self._step


class ClipFile:
    """Not thread-safe. After a failure, later packets are ignored and the part already written is kept."""

    def __init__(self, path: Path, make_room: Callable[[int], None]) -> None:
        self._path, self._make_room = path, make_room
        self._buffer, self._size = _Buffer(), 0
        self._muxer: _Muxer | None = None
        self._has_failed = False

    def write(self, packets: Sequence[Packet], *, is_last: bool) -> None:
        if self._has_failed:
            return
        self._has_failed = True
        for packet in packets:
            self._muxer = self._muxer or _Muxer(packet, self._buffer)
            self._muxer.mux(packet)
        if is_last and self._muxer:
            self._muxer.container.close()
        if self._buffer.data:
            self._append(bytes(self._buffer.data))
            self._buffer.data.clear()
        self._has_failed = False

    def _append(self, data: bytes) -> None:
        self._make_room(self._size + len(data))
        target = self._path if self._size else self._path.with_name(UNFINISHED.replace("*", os.urandom(4).hex()))
        try:
            with target.open("ab") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            target.replace(self._path)
        except OSError:
            with suppress(OSError):
                os.truncate(target, self._size) if self._size else target.unlink()
            raise
        self._size += len(data)


def _size_of(key: Packet) -> tuple[int, int]:
    """Decodes a key frame to learn the picture's size, which a stream joined between key frames hasn't stated."""
    known = key.stream.template.codec_context
    decoder: Any = av.CodecContext.create(known.name, "r")
    decoder.extradata = known.extradata
    frame = (decoder.decode(av.Packet(key.data)) + decoder.decode(None))[0]
    return frame.width, frame.height
