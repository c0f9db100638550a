"""A digest that identifies a picture by its pixels, whatever its file is called."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Picture, Size

ENOUGH = Size(64, 64)


def digest_of(picture: Picture, extras: Sequence[float] = ()) -> int:
    """Checkpoints and bundles store this digest, and it decides a picture's split, so it must never change."""
    digest = hashlib.sha1(np.ascontiguousarray(picture.reduced(ENOUGH)).data)
    digest.update(repr(list(extras)).encode())
    return int.from_bytes(digest.digest()[:8], "little")
