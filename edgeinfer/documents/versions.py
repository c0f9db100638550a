"""Checking the format version of stored files. A file from a newer release is refused and left untouched."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from edgeinfer.api import RefusedError

_IMPLAUSIBLE_FORMAT = 1000  # Such a header is damaged.


def is_flipped(found: int, known: int) -> bool:
    """Whether `found` is one bit away from `known`, which means damage. Real format versions skip such numbers."""
    return (found ^ known).bit_count() == 1


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise RefusedError(f"{path} has format {found}, from a newer edgeinfer; upgrade, or move it away")


def require_known_database(path: Path, newest: int) -> None:
    """Reads SQLite's `user_version` from the header, since opening the database could change it."""
    with suppress(OSError), path.open("rb") as file:
        found = int.from_bytes((header := file.read(64))[60:], "big")
        if header.startswith(b"SQLite format 3\0") and found < _IMPLAUSIBLE_FORMAT and not is_flipped(found, newest):
            require_known_format(path, found, newest)
