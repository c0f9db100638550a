"""JSON Lines in a file, rotated by size."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Annotated, BinaryIO

from pydantic import ByteSize, Field

from edgeinfer.api import LocalPath, Message, PluginOptions, Sink, SinkContext

_SYNC_SECONDS = 0.4


class FileOptions(PluginOptions):
    path: LocalPath = Field(description="The JSON Lines file to append to.")
    max_size: Annotated[ByteSize, Field(ge=1024)] = Field(
        default=ByteSize(16 << 20), description="The size at which the file is rotated, such as 10MB."
    )
    keep: int = Field(
        default=5, ge=1, le=1000, description="How many rotated files are kept, as PATH.1, PATH.2 and so on."
    )


class File(Sink):
    name = "file"
    Options = FileOptions

    def __init__(self, options: FileOptions, context: SinkContext) -> None:
        self._options = options
        self._file: BinaryIO | None = None
        self._unsynced_since: float | None = None

    def connect(self) -> None:
        path = self._options.path
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = file = path.open("a+b", buffering=0)
        # A power cut can leave half a line, which must not swallow the next record.
        if (size := file.tell()) and os.pread(file.fileno(), 1, size - 1) != b"\n":
            self._append(b"\n")

    def deliver(self, batch: Sequence[Message]) -> None:
        self.check()
        lines = b""
        for message in batch:
            if 0 < self._size() + len(lines) > self._options.max_size - len(message.payload) - 1:
                self._append(lines)
                self._rotate()
                lines = b""
            lines += message.payload + b"\n"
        self._append(lines)
        if len(batch) > 1:  # It may be a backlog, which the spool lets go of when we return.
            self._sync()

    def check(self) -> None:
        assert self._file
        if self._unsynced_since and time.monotonic() - self._unsynced_since > _SYNC_SECONDS:
            self._sync()
        path = self._options.path
        if not (path.exists() and os.path.samestat(path.stat(), os.fstat(self._file.fileno()))):
            self.close()  # It was moved or deleted, as by logrotate.
            self.connect()

    def close(self) -> None:
        file, self._file = self._file, None
        if file:
            with file, suppress(OSError):
                os.fsync(file.fileno())

    def _sync(self) -> None:
        assert self._file
        os.fsync(self._file.fileno())
        self._unsynced_since = None

    def _size(self) -> int:
        assert self._file
        return os.fstat(self._file.fileno()).st_size

    def _append(self, data: bytes) -> None:
        """All of it or none, so that a full disk leaves no half line."""
        assert self._file
        size = self._size()
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError:
            with suppress(OSError):
                self._file.truncate(size)
            raise
        self._unsynced_since = self._unsynced_since or time.monotonic()

    def _rotate(self) -> None:
        self.close()
        names = [self._options.path, *(Path(f"{self._options.path}.{n + 1}") for n in range(self._options.keep))]
        for newer, older in reversed(list(pairwise(names))):
            with suppress(FileNotFoundError):
                newer.replace(older)
        self.connect()
