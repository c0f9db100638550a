"""Reading the members of a zip, or of a zip in a zip, without holding them in memory."""

from __future__ import annotations

import io
import logging
import shutil
import struct
import tempfile
import zipfile
from typing import Any

import numpy as np

from edgeinfer.api import Array, InputError
from edgeinfer.machine import cache_folder

log = logging.getLogger(__name__)

_LOCAL_HEADER = struct.Struct("<26xHH")
_WORTH_A_WORD_BYTES = 200 << 20


class MappedFile(io.RawIOBase):
    """A file over mapped bytes."""

    def __init__(self, data: Array) -> None:
        self._data, self._position = data, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, len(self._data))[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        block = self._data[self._position : self._position + len(buffer)]
        buffer[: len(block)] = block.data
        self._position += len(block)
        return len(block)


class MappedZip:
    def __init__(self, data: Array) -> None:
        self._data, self._zip = data, zipfile.ZipFile(MappedFile(data))
        self.names = self._zip.namelist()

    def size_of(self, name: str) -> int:
        return self._zip.getinfo(name).file_size

    def member(self, name: str) -> Array:
        """The member's bytes. A compressed member is unpacked into an unnamed file that is freed by process exit."""
        member = self._zip.getinfo(name)
        if member.compress_type == zipfile.ZIP_STORED or not member.file_size:
            header = self._data[member.header_offset :][: _LOCAL_HEADER.size].tobytes()
            start = member.header_offset + _LOCAL_HEADER.size + sum(_LOCAL_HEADER.unpack(header))
            return self._data[start : start + member.file_size]
        (folder := cache_folder()).mkdir(parents=True, exist_ok=True)  # /tmp is often memory.
        if member.file_size > shutil.disk_usage(folder).free:
            raise InputError(
                f"{name} unpacks to {member.file_size >> 20:,} MiB, for which {folder} has no room; "
                "set EDGEINFER_CACHE to a folder on a larger disk"
            )
        if member.file_size > _WORTH_A_WORD_BYTES:
            log.info("unpacking %s for this run; unzip it once to save the wait", name)
        with self._zip.open(member) as packed, tempfile.TemporaryFile(dir=folder) as unpacked:
            shutil.copyfileobj(packed, unpacked)
            unpacked.flush()
            return np.memmap(unpacked, np.uint8, "r")
