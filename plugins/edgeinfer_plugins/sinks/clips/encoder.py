"""Packets for a source that has none, or whose pictures are blurred."""

from __future__ import annotations

import io
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import cv2

from edgeinfer.api import Array, Frame, Packet, PacketStream, Size

_TICK = Fraction(1, 1000)
_LONGEST_SIDE = 1280
_SHORTEST_STEP_SECONDS, _KEY_SECONDS = 0.06, 1
_LONGEST_STEP_SECONDS = 10
"""After a longer pause the encoder restarts, or the next clip would contain the whole pause."""
_SETTINGS = {"preset": "ultrafast", "crf": "26", "tune": "zerolatency", "forced-idr": "1"}


class Encoder:
    """It takes about 15 frames a second at most. Each keeps its own time, so dropped frames don't speed a clip up."""

    def __init__(self) -> None:
        self._scene: object = None
        self._clock = self._key_clock = 0.0

    def encode(self, frame: Frame) -> Iterator[Packet]:
        """Raises `InputError` for a picture that can't be read."""
        scene, step = (frame.video, frame.picture.size), frame.clock - self._clock
        if scene != self._scene or not 0 <= step <= _LONGEST_STEP_SECONDS:
            self._open(frame)
            self._scene = scene
        elif step < _SHORTEST_STEP_SECONDS:
            return
        pixels = cv2.resize(frame.picture.reduced(self._size), self._size)
        planes: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420)
        picture = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        picture.pts, picture.time_base, self._clock = round((frame.clock - self._origin) / _TICK), _TICK, frame.clock
        if frame.clock - self._key_clock >= _KEY_SECONDS:
            picture.pict_type, self._key_clock = av.video.frame.PictureType.I, frame.clock
        for each in self._codec.encode(picture):
            ticks = round(each.pts * _TICK / self._stream.template.time_base)  # The muxer has chosen its own.
            yield Packet(self._stream, bytes(each), each.is_keyframe, frame.clock, ticks, ticks, None)

    def _open(self, frame: Frame) -> None:
        scale = min(1, _LONGEST_SIDE / max(frame.picture.size))
        self._size = Size(*(max(round(side * scale / 2), 1) * 2 for side in frame.picture.size))
        container = av.open(io.BytesIO(), "w", format="mp4")  # It only holds the parameters, for the clips to copy.
        template = container.add_stream("libx264", rate=15, options=dict(_SETTINGS), time_base=_TICK)
        self._codec: Any = template.codec_context
        self._codec.width, self._codec.height = self._size
        self._codec.pix_fmt, self._codec.time_base, self._codec.thread_count = "yuv420p", _TICK, 1
        self._codec.colorspace = 6  # BT.601, which the conversion uses; players would guess otherwise.
        container.start_encoding()
        self._stream = PacketStream(template, frame.video)
        self._origin = self._key_clock = frame.clock
