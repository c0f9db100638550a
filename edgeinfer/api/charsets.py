"""Turning bytes into text, for files and for EXIF. It isn't exported to plugins."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

WINDOWS_1252 = "cp1252"


def match_charset(data: bytes) -> CharsetMatch | None:
    """UTF-8, UTF-16 or UTF-32 if it is valid as that, else Windows-1252, else None. `str()` of it is the text."""
    from charset_normalizer import from_bytes  # Imported late: a model with embedded labels never needs it.

    return from_bytes(
        data,
        # If offered every Unicode encoding, the detector reads "µm" in Windows-1252 as one UTF-16 character.
        cp_isolation=[json.detect_encoding(data).removesuffix("-sig"), WINDOWS_1252],
        # An empty sample turns off the scoring of how natural the text looks, which misreads short files.
        steps=1,
        chunk_size=0,
        preemptive_behaviour=False,
    ).best()
