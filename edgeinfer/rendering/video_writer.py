"""Writing pictures to an MP4 file that plays anywhere."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from edgeinfer.api import Array

_TICK = Fraction(1, 1000)
# In fragments of two seconds, each written at once: a file that was never closed still plays, and a full disk shows.
_MUXING = {"movflags": "frag_keyframe+empty_moov", "frag_duration": "2000000", "flush_packets": "1"}
_ENCODING = {"preset": "ultrafast", "crf": "26", "tune": "zerolatency"}  # No frame is held back, so `size` has all.
_HEADER_BYTES, _BYTES_BESIDE_A_FRAME = 2048, 160  # At most, with a fragment for every frame.


class VideoWriter:
    """Takes its size from the first picture. Each keeps its own time, so dropped frames don't speed it up."""

    def __init__(self, path: Path, comment: str = "") -> None:
        self.size = _HEADER_BYTES
        """An upper bound on the file's size in bytes, if it were closed now."""
        self._path = path.absolute()
        self._container = av.open(str(self._path), "w", format="mp4", container_options=dict(_MUXING))
        if comment:
            self._container.metadata["comment"] = comment
        self._stream: Any = None
        self._origin = 0.0
        self._last_tick = -1
        self._header_end = self._last_fragment_end = 0
        self._is_damaged = False

    def write(self, rgb: Array, seconds: float) -> None:
        if self._stream is None:
            self._stream, self._origin = self._add_stream(rgb), seconds
        frame = av.VideoFrame.from_ndarray(rgb, format="rgb24")
        self._last_tick = max(round((seconds - self._origin) / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._mux(self._stream.encode(frame))

    def close(self) -> None:
        """If writing has failed, the file is cut back to its last whole fragment, which may leave it empty."""
        try:
            with self._watching_for_damage(), self._container:
                if self._stream is not None:
                    self._container.mux(self._stream.encode())
        finally:
            if self._is_damaged:
                with suppress(OSError):
                    os.truncate(self._path, self._last_fragment_end)

    def _mux(self, packets: list[Any]) -> None:
        self.size += sum(packet.size + _BYTES_BESIDE_A_FRAME for packet in packets)
        with self._watching_for_damage():
            self._container.mux(packets)
        written = self._path.stat().st_size
        self._header_end = self._header_end or written
        self._last_fragment_end = written if written > self._header_end else 0

    @contextmanager
    def _watching_for_damage(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self._is_damaged = True
            raise

    def _add_stream(self, rgb: Array) -> Any:
        stream = self._container.add_stream("h264", rate=25, options=dict(_ENCODING))
        codec = stream.codec_context
        codec.height, codec.width = (side + side % 2 for side in rgb.shape[:2])  # 4:2:0 needs even sides.
        codec.pix_fmt, codec.time_base, codec.thread_count = "yuv420p", _TICK, 1
        codec.colorspace = 6  # BT.601, which the conversion uses; players would guess otherwise.
        return stream
