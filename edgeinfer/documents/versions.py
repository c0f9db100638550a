"""What a newer release has stored is refused, and left as it is."""

from __future__ import annotations

from pathlib import Path

from edgeinfer.api import RefusedError


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise RefusedError(f"{path} has format {found}, from a newer edgeinfer; upgrade, or move it away")
