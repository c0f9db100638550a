"""What a route answers."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import BinaryIO, NamedTuple

POLICY = "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class FilePart(NamedTuple):
    """It is read piece by piece as the client takes it, and then closed."""

    file: BinaryIO
    start: int
    size: int


class Reply(NamedTuple):
    status: int
    type: str
    body: bytes
    headers: Mapping[str, str] = MappingProxyType({})
    part: FilePart | None = None
    """It takes the place of the body."""

    @staticmethod
    def of_file(path: Path, kind: str, wanted: str | None) -> Reply:
        """`wanted` is a Range header, without which Safari plays no video. Raises `OSError`."""
        file = path.open("rb")
        size = os.fstat(file.fileno()).st_size
        found = re.fullmatch(r"bytes=(\d{1,15})-(\d{0,15})", wanted or "")
        start, end = (int(found[1]), min(int(found[2] or size) + 1, size)) if found else (0, size)
        if found and start >= end:
            file.close()
            return Reply(416, kind, b"", {"Content-Range": f"bytes */{size}"})
        headers = {"Accept-Ranges": "bytes", "Content-Length": str(end - start)}
        headers |= {"Content-Range": f"bytes {start}-{end - 1}/{size}"} if found else {}
        return Reply(206 if found else 200, kind, b"", headers, FilePart(file, start, end - start))

    @staticmethod
    def text(status: int, text: str) -> Reply:
        return Reply(status, "text/plain; charset=utf-8", f"{text}\n".encode(errors="backslashreplace"))

    def with_headers(self, headers: Mapping[str, str]) -> Reply:
        return self._replace(headers={**self.headers, **headers})

    def all_headers(self) -> dict[str, str]:
        return {**_HEADERS, "Content-Type": self.type, "Content-Length": str(len(self.body)), **self.headers}


BUSY = Reply.text(503, "Too many requests at once. Try again in a moment.").with_headers({"Retry-After": "1"})
