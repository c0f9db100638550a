"""Checking the format version of stored files. A file from a newer release is refused and left untouched."""

from __future__ import annotations

from pathlib import Path

from edgeinfer.api import RefusedError


def is_flipped(found: int, known: int) -> bool:
    """Whether `found` is one bit away from `known`, which means damage. Real format versions skip such numbers."""
    return (found ^ known).bit_count() == 1


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise RefusedError(f"{path} has format {found}, from a newer edgeinfer; upgrade, or move it away")
