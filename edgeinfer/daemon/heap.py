"""Handing freed memory back to the system."""

from __future__ import annotations

import ctypes
import gc
import os
from contextlib import suppress

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call before starting threads. glibc would give each thread an arena, whose top `malloc_trim` doesn't free."""
    if "MALLOC_ARENA_MAX" not in os.environ:
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def release_memory() -> None:
    """glibc keeps what has been freed, so replaced models and decoders would add up."""
    gc.collect()
    with suppress(AttributeError):  # Other C libraries lack the call.
        ctypes.CDLL(None).malloc_trim(0)
