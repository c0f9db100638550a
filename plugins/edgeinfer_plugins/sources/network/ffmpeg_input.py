"""Reading a stream through FFmpeg, and explaining its errors."""

from __future__ import annotations

import re
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import av

from edgeinfer.api import Captures, InputError, LoginError
from edgeinfer_plugins.sources.live import Deadline, read_live
from edgeinfer_plugins.sources.network.options import StreamOptions
from edgeinfer_plugins.sources.network.refusals import refusal
from edgeinfer_plugins.sources.tap import Host, Tap
from edgeinfer_plugins.sources.video_decoder import open_container

_SETTINGS = {
    "allowed_media_types": "video",
    # The frame rate isn't needed, and measuring it would hold the first frames back.
    "analyzeduration": "500000",
    "fpsprobesize": "0",
    "tls_verify": "0",  # Cameras sign their own certificates, and FFmpeg's default has changed.
    "protocol_whitelist": "rtsp,rtsps,rtp,srtp,rtmp,rtmps,http,https,tcp,udp,tls,crypto",
}
# By a pattern for the scheme and FFmpeg's reason.
_FIXES = {
    "^rtsp.*(Protocol not supported|Invalid data)": "check the address, or try the other `transport` (tcp or udp)",
    "^http.*Invalid data": "give the address of the stream or the snapshot itself, and not of a web page",
    "Invalid data": "check the address",
}


def read_address(options: StreamOptions, deadline: Deadline, stop: Event, host: Host) -> Captures:
    """FFmpeg makes the connection."""
    with _connected(options, deadline) as container:
        yield from read_live(container, _packets(container), options, deadline, stop, host)


def tap_address(options: StreamOptions, deadline: Deadline, stop: Event, host: Host) -> Generator[None, None, None]:
    """Offers its packets as the main stream's, and decodes none. Yields after each."""
    with _connected(options, deadline) as container:
        stream = next(iter(container.streams.video), None)
        if not (stream and stream.codec_context and (tap := Tap(host, stream, is_main=True)).is_playable):
            raise InputError("it has no H.264 or H.265 video, which clips are cut from; set the camera to one of those")
        for packet in _packets(container):
            if packet is not None and packet.stream_index == stream.index:
                tap.offer(packet, time.monotonic())
                deadline.note_picture()
                yield
            if stop.is_set():
                return
            deadline.check()


@contextmanager
def _connected(options: StreamOptions, deadline: Deadline) -> Iterator[Any]:
    settings = _SETTINGS | {"rtsp_transport": options.transport}
    if options.checks_certificate:
        from edgeinfer_plugins.sources.network.tls import ffmpeg_settings

        # For a playlist's segments FFmpeg makes new connections, and passes none of its TLS settings on.
        settings |= ffmpeg_settings(options) | {"format_whitelist": _without_playlists()}
    opened = False
    try:
        timeouts = max(deadline.seconds_left(), 0.001), options.stall_timeout
        with open_container(options.address(), settings, timeout=timeouts) as container:
            opened = True
            deadline.note_answer()
            yield container
    except av.FFmpegError as error:
        # Its text holds the password, and a time-out can surface as any kind of error.
        if isinstance(error, av.ExitError) or (not opened and deadline.seconds_left() <= 0):
            raise deadline.error() from None
        raise _explain(error, options) from None


def read_pieces(
    pieces: Iterator[bytes], options: StreamOptions, deadline: Deadline, stop: Event, host: Host
) -> Captures:
    """The connection is made already, and keeps to the deadline by itself."""
    file = _PiecesAsFile(pieces, urlsplit(options.uri).path)
    try:
        with open_container(file, _SETTINGS | {"format_whitelist": _without_playlists()}) as container:
            yield from read_live(container, container.demux(), options, deadline, stop, host)
    except (av.FFmpegError, InputError) as error:
        if not file.error:
            raise (error if isinstance(error, InputError) else _explain(error, options)) from None
    if file.error:
        raise file.error


class _PiecesAsFile:
    """A file over an iterator of bytes. Errors are stored, since PyAV prints the traceback of any raised in `read`."""

    def __init__(self, pieces: Iterator[bytes], name: str) -> None:
        self.name = name  # Its extension helps to tell the format.
        self.error: Exception | None = None
        self._pieces, self._rest = pieces, b""

    def read(self, size: int) -> bytes:
        try:
            data = self._rest or next(self._pieces, b"")
        except Exception as error:
            self.error, data = error, b""
        self._rest = data[size:]
        return data[:size]


def _without_playlists() -> str:
    return ",".join(av.formats_available - {"hls", "dash"})


def _explain(error: av.FFmpegError, options: StreamOptions) -> InputError:
    reason = error.strerror or "unknown error"
    if isinstance(error, av.HTTPUnauthorizedError):
        return LoginError(
            f"{refusal(401, 'Unauthorized')}, and that the camera's digest login is set to MD5, "
            "since this kind of stream can't use SHA-256"
        )
    if status := re.match(r"Server returned (40[34]) (Forbidden|Not Found)", reason):
        return refusal(int(status[1]), status[2])
    if options.checks_certificate:
        from edgeinfer_plugins.sources.network.tls import find_distrust

        if distrust := find_distrust(options):
            return distrust
        if options.scheme == "https" and isinstance(error, av.ArgumentError):
            return InputError("the certificates of a playlist's segments can't be checked; set verify_tls: false")
    fix = next((fix for sign, fix in _FIXES.items() if re.search(sign, f"{options.scheme} {reason}")), None)
    return InputError(f"{reason}; {fix or 'check the camera'}")


def _packets(container: Any) -> Iterator[Any]:
    """The first picture may take longer than one read is allowed, so a read that times out is no failure yet."""
    while True:
        started = time.monotonic()
        try:
            for packet in container.demux():
                yield packet
                started = time.monotonic()
        except av.ExitError:
            if time.monotonic() - started < container.read_timeout / 2:  # The connection won't take another read.
                raise
            yield None
        else:
            return
