"""One spelling for a path."""

from __future__ import annotations

import os
from pathlib import Path


def normalized(path: str | Path) -> Path:
    """Absolute and without `..`, but with its links left as they are."""
    return Path(os.path.normpath(Path(path).absolute()))
