"""A camera's HTTP response, read as it arrives and within the picture's deadline."""

from __future__ import annotations

import io
import re
import socket
import time
from collections.abc import Iterator
from http.client import HTTPResponse
from threading import Event
from typing import Any

from edgeinfer.api import InputError
from edgeinfer_plugins.sources.live import POLL_SECONDS, Deadline

_READ_BYTES = 1 << 16
_LONGEST_LINE = 1024


class StoppedError(Exception):
    """The source was told to stop while it waited for the camera."""


class Response(HTTPResponse):
    """Unlike `HTTPResponse`, this keeps to one deadline over all reads, and tolerates cheap cameras' bad framing."""

    def __init__(self, sock: socket.socket, *arguments: Any, deadline: Deadline, stop: Event, **keywords: Any) -> None:
        super().__init__(sock, *arguments, **keywords)
        self._reader = _TimedReader(sock, self.fp, deadline, stop)
        self.fp = io.BufferedReader(self._reader, _READ_BYTES)

    @property
    def is_multipart(self) -> bool:
        # A first part with no boundary before it can add a second Content-Type.
        return "multipart" in " ".join(self.headers.get_all("Content-Type", [])).lower()

    @property
    def stated_length(self) -> int | None:
        return None if self.is_multipart else self.length

    def end_when_quiet(self, seconds: float | None) -> None:
        """From now on the body ends at a silence this long, or a reset. None takes that back."""
        self._reader.ending_silence = seconds

    def pieces(self) -> Iterator[bytes]:
        """The body. What comes beyond a stated length is given too."""
        if self.chunked:
            yield from self._chunks()
            return
        received = 0
        while received != self.stated_length and (piece := self.fp.read1(_READ_BYTES)):
            received += len(piece)
            yield piece

    def _chunks(self) -> Iterator[bytes]:
        while line := self.fp.readline(_LONGEST_LINE):
            if line.isspace():
                continue
            if not (size := re.match(rb"\s*([0-9a-fA-F]+)\s*(;|$)", line)):
                raise InputError("its chunked answer is malformed; restart the camera, or update its firmware")
            if not (left := int(size[1], 16)):
                return
            while left and (piece := self.fp.read1(min(left, _READ_BYTES))):
                left -= len(piece)
                yield piece


class _TimedReader(io.RawIOBase):
    def __init__(self, sock: socket.socket, file: io.IOBase, deadline: Deadline, stop: Event) -> None:
        """The socket stays open for as long as its `file` does."""
        self._socket, self._file, self._deadline, self._stop = sock, file, deadline, stop
        self.ending_silence: float | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        timeout = self._socket.gettimeout()
        self._socket.settimeout(POLL_SECONDS)
        try:
            return self._receive(buffer)
        finally:
            self._socket.settimeout(timeout)  # After a proxy's answer comes the TLS handshake.

    def _receive(self, buffer: Any) -> int:
        started = time.monotonic()
        while self.ending_silence is None or time.monotonic() - started < self.ending_silence:
            if self._stop.is_set():
                raise StoppedError
            self._deadline.check()
            try:
                count = self._socket.recv_into(buffer)
            except TimeoutError:
                continue
            except ConnectionResetError:
                if self.ending_silence is None:
                    raise
                break
            self._deadline.note_data()
            return count
        return 0

    def close(self) -> None:
        self._file.close()
        super().close()
