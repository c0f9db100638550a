"""Packets to upright pictures, for video files, streams and cameras alike. Imported only when needed."""

from __future__ import annotations

import logging
import struct
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from edgeinfer.api import Array, Damage, InputError, Picture

log = logging.getLogger(__name__)

_NOTABLE_STRETCH = 1.25
# Some streams refresh gradually and never send a key frame.
_LONGEST_WAIT_FOR_KEY_FRAME = 300

_scalers = threading.local()


class VideoDecoder:
    """Decodes a container's video packet by packet, so that a damaged one doesn't end it."""

    def __init__(self, container: Any, threads: int) -> None:
        cover = av.stream.Disposition.attached_pic
        self.stream: Any = next((each for each in container.streams.video if not each.disposition & cover), None)
        if self.stream is None or self.stream.codec_context is None:
            raise InputError("it holds no video that can be decoded")
        self._codec = self.stream.codec_context
        if not 1 / _NOTABLE_STRETCH < (stretch := float(self.stream.sample_aspect_ratio or 1)) < _NOTABLE_STRETCH:
            log.warning("a video's pixels are %.2g times as wide as high, so models see it squeezed", stretch)
        self._codec.thread_count = threads
        self._codec.thread_type = "AUTO"
        self._matrix: tuple[int, ...] | None = None
        self._skipping = 0
        self._is_transport_stream = container.format.name == "mpegts"
        self._doubt_next = False
        self._doubtful: Any = None

    def decode(self, packet: Any) -> Iterator[tuple[Picture, float | None] | Damage]:
        """Each picture with its time in the stream. The empty packet at the end flushes the decoder."""
        # MPEG-TS flags the packet before one that lost data. It does the same where two recordings
        # were joined, but there a key frame follows.
        doubtful, self._doubtful = self._doubtful, None
        if doubtful is not None and (packet.is_keyframe or not packet.size):
            yield from self._decode(doubtful)
        elif doubtful is not None:
            self._skipping = _LONGEST_WAIT_FOR_KEY_FRAME
            yield Damage("data is missing")
        if self._doubt_next and packet.size:
            self._doubtful = packet
        else:
            yield from self._decode(packet)
        self._doubt_next = self._is_transport_stream and packet.is_corrupt

    def _decode(self, packet: Any) -> Iterator[tuple[Picture, float | None] | Damage]:
        try:
            frames = self._codec.decode(packet)
        except av.FFmpegError as error:
            self._skipping = _LONGEST_WAIT_FOR_KEY_FRAME
            yield Damage(f"a packet is damaged ({error.strerror})")
            return
        for frame in frames:
            if frame.is_corrupt:
                self._skipping = self._skipping or _LONGEST_WAIT_FOR_KEY_FRAME
            elif frame.key_frame:
                self._skipping = 0
            if self._skipping:  # What follows a damaged frame is predicted from it.
                self._skipping -= 1
                yield Damage("a frame is damaged")
                continue
            if self._matrix is None:
                self._matrix = _display_matrix(frame)
            seconds = None if frame.pts is None else float(frame.pts * self.stream.time_base)
            yield Picture(partial(_to_rgb, frame, self._matrix)), seconds


def _display_matrix(frame: Any) -> tuple[int, ...]:
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return 1, 0, 0, 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(data))
    return a, b, c, d


def _to_rgb(frame: Any, matrix: tuple[int, ...]) -> Array:
    if not hasattr(_scalers, "own"):  # A scaler is slow to set up, and serves one thread.
        _scalers.own = VideoReformatter()
    try:
        rgb: Array = _scalers.own.reformat(frame, format="rgb24", threads=1).to_ndarray()
    except av.FFmpegError as error:
        raise InputError(f"a {frame.format.name} frame can't be converted to RGB: {error.strerror}") from None
    # The matrix shows the point (x, y) at (a x + c y, b x + d y).
    a, b, c, d = matrix
    if abs(b) > abs(a):
        rgb, a, d = cv2.transpose(rgb), c, b
    return np.ascontiguousarray(rgb[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]) if min(a, d) < 0 else rgb
