"""What an HTTP address gives, told by its first bytes, since cameras get Content-Type wrong."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from edgeinfer.api import Damage, InputError
from edgeinfer.vision import picture_format
from edgeinfer_plugins.sources.jpeg_splitter import LONGEST_PICTURE, START, JpegSplitter
from edgeinfer_plugins.sources.network.http_response import Response

_TEXT = re.compile(rb"[\s -~]*")
_SIGNATURE_BYTES = 32
_LONGEST_PREAMBLE = 4096
_NEXT_PICTURE_SECONDS = 1.0


class HttpMedia:
    """MJPEG, a snapshot, or something for FFmpeg."""

    def __init__(self, response: Response) -> None:
        self._response = response
        pieces = response.pieces()
        start, text = _read_start(pieces)
        if not start:
            raise InputError("its answer is empty; check the address, or restart the camera")
        self._pieces = chain([start], pieces)
        self._format = picture_format(start.lstrip())
        self._is_jpeg = start.startswith(START, text) or (response.is_multipart and not self._format)
        self.has_pictures = self._is_jpeg or self._format not in (None, "GIF")
        self.is_live_video = response.stated_length is None and text < len(start) and not start.startswith((b"#", b"<"))
        """Whether this is streamed video, as opposed to a file (which needs seeking) or a playlist."""
        self.is_snapshot = False
        """Known once `pictures` has ended."""

    def pieces(self) -> Iterator[bytes]:
        return self._pieces

    def pictures(self) -> Iterator[bytes | Damage]:
        """Raises `InputError` if there is none."""
        response, count = self._response, 0
        may_be_snapshot = bool(self._format) and not response.is_multipart
        says_so = response.stated_length is not None and response.headers.get_content_maintype() == "image"
        for found in self._jpegs() if self._is_jpeg else [self._whole()]:
            yield found
            if isinstance(found, bytes):
                count += 1
                if may_be_snapshot and says_so:
                    break
                # Some boards never hang up after a snapshot, and others send bare JPEGs one after another.
                response.end_when_quiet(_NEXT_PICTURE_SECONDS if may_be_snapshot and count == 1 else None)
        if not count:
            raise InputError("its answer ended without a whole picture; check the camera and its link")
        self.is_snapshot = bool(self._format) and count == 1

    def _jpegs(self) -> Iterator[bytes | Damage]:
        splitter = JpegSplitter()
        for piece in self._pieces:
            yield from splitter.feed(piece)
        yield from splitter.finish()

    def _whole(self) -> bytes:
        picture = bytearray()
        for piece in self._pieces:
            picture += piece
            if len(picture) > LONGEST_PICTURE:
                raise InputError(f"its picture is larger than {LONGEST_PICTURE >> 20} MB; lower the resolution")
        return bytes(picture).lstrip()


def _read_start(pieces: Iterator[bytes]) -> tuple[bytes, int]:
    """Enough to see what follows any boundary and part headers, and the length of that text."""
    start, text = b"", 0
    for piece in pieces:
        start += piece
        text = len(start) - len(_TEXT.sub(b"", start, count=1))
        if len(start) >= text + _SIGNATURE_BYTES or text > _LONGEST_PREAMBLE:
            break
    return start, text
