"""Packets to upright pictures, for video files, streams and cameras alike. Imported only when needed."""

from __future__ import annotations

import logging
import struct
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from edgeinfer.api import Array, Damage, InputError, Picture, Size
from edgeinfer.vision import ValueRange, stretch

log = logging.getLogger(__name__)

_NOTABLE_STRETCH = 1.25
_MOST_SCALERS = 8
_PLANAR_420 = frozenset({"yuv420p", "yuvj420p"})
_LUMA_FIRST = _PLANAR_420 | frozenset("yuv422p yuvj422p yuv444p yuvj444p nv12 nv21 gray".split())
_DEEP_GREY = frozenset(f"gray{bits}{order}" for bits in (9, 10, 12, 14, 16) for order in ("le", "be"))
# Some streams refresh gradually and never send a key frame.
_LONGEST_WAIT_FOR_KEY_FRAME = 300

_scalers = threading.local()


def open_container(address_or_file: Any, settings: Mapping[str, str], **keywords: Any) -> Any:
    """Tags that aren't UTF-8 are no fault. PyAV has to be told so before version 19, and can't be from then on."""
    if int(av.__version__.partition(".")[0]) < 19:
        keywords["metadata_errors"] = "replace"
    return av.open(address_or_file, container_options=dict(settings), **keywords)


class VideoDecoder:
    """Decodes a container's video packet by packet, so that a damaged one doesn't end it."""

    def __init__(self, container: Any, threads: int, value_range: ValueRange = None) -> None:
        self._value_range = value_range
        cover = av.stream.Disposition.attached_pic
        self.stream: Any = next((each for each in container.streams.video if not each.disposition & cover), None)
        if self.stream is None or self.stream.codec_context is None:
            raise InputError("it holds no video that can be decoded")
        self._codec = self.stream.codec_context
        if not 1 / _NOTABLE_STRETCH < (aspect := float(self.stream.sample_aspect_ratio or 1)) < _NOTABLE_STRETCH:
            log.warning("a video's pixels are %.2g times as wide as high, so models see it squeezed", aspect)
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

    def finish(self) -> Iterator[tuple[Picture, float | None] | Damage]:
        """Flushes the decoder's remaining pictures. The next packet must be a key frame."""
        if self._doubtful is not None:
            yield from self._decode(self._doubtful)
        yield from self._decode(None)
        self._codec.flush_buffers()
        self._doubtful, self._doubt_next = None, False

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
            yield _VideoPicture(frame, self._matrix, self._value_range), seconds


class _VideoPicture(Picture):
    """Its size and its brightness need no conversion, so a frame that a gate holds back costs only its decoding."""

    def __init__(self, frame: Any, matrix: tuple[int, ...], value_range: ValueRange) -> None:
        super().__init__(partial(_to_rgb, frame, matrix, value_range))
        self._frame, self._matrix = frame, matrix
        self._reductions: dict[Size, Array] = {}

    @property
    def size(self) -> Size:
        a, b, _, _ = self._matrix
        size = Size(self._frame.width, self._frame.height)
        return Size(*size[::-1]) if abs(b) > abs(a) else size

    def reduced(self, least: Size) -> Array:
        """Shrinking the planes and converting what is left takes a third of the time."""
        frame, size = self._frame, self.size
        if frame.format.name not in _PLANAR_420 or size.width < 2 * least.width or any(side % 2 for side in least):
            return self.rgb()
        if least not in self._reductions:
            width, height = least if size.width == frame.width else least[::-1]
            small = av.VideoFrame(width, height, frame.format.name)
            small.colorspace, small.color_range = frame.colorspace, frame.color_range
            for source, target in zip(frame.planes, small.planes, strict=True):
                _samples(target)[:] = cv2.resize(_samples(source), (target.width, target.height))
            self._reductions[least] = _to_rgb(small, self._matrix)
        return self._reductions[least]

    def brightness(self, least: Size) -> Array:
        if self._frame.format.name not in _LUMA_FIRST:
            return super().brightness(least)
        return _upright(_samples(self._frame.planes[0]), self._matrix)


def _samples(plane: Any) -> Array:
    return np.frombuffer(plane, np.uint8).reshape(plane.height, -1)[:, : plane.width]


def _display_matrix(frame: Any) -> tuple[int, ...]:
    data = frame.side_data.get("DISPLAYMATRIX")
    if data is None:
        return 1, 0, 0, 1
    a, b, _, c, d = struct.unpack_from("=5i", bytes(data))
    return a, b, c, d


def _stretched(frame: Any, value_range: ValueRange) -> Array | None:
    """Fewer than 16 bits are stretched only when asked, since a dark scene from an ordinary camera has those."""
    name, plane = frame.format.name, frame.planes[0]
    if not (value_range or name.startswith("gray16")):
        return None
    values = np.frombuffer(plane, ">u2" if name.endswith("be") else "<u2").reshape(plane.height, -1)
    return stretch(values[:, : plane.width], value_range)


def _to_rgb(frame: Any, matrix: tuple[int, ...], value_range: ValueRange = None) -> Array:
    if frame.format.name in _DEEP_GREY and (grey := _stretched(frame, value_range)) is not None:
        return _upright(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), matrix)
    # A scaler is slow to set up for a new size, and serves one thread.
    scalers = _scalers.__dict__.setdefault("by_size", defaultdict(VideoReformatter))
    if len(scalers) > _MOST_SCALERS:
        scalers.clear()
    try:
        rgb: Array = scalers[frame.width, frame.height].reformat(frame, format="rgb24", threads=1).to_ndarray()
    except av.FFmpegError as error:
        raise InputError(f"a {frame.format.name} frame can't be converted to RGB: {error.strerror}") from None
    return _upright(rgb, matrix)


def _upright(pixels: Array, matrix: tuple[int, ...]) -> Array:
    # The matrix shows the point (x, y) at (a x + c y, b x + d y).
    a, b, c, d = matrix
    if abs(b) > abs(a):
        pixels, a, d = cv2.transpose(pixels), c, b
    return np.ascontiguousarray(pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]) if min(a, d) < 0 else pixels
