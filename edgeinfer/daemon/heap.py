"""Handing freed memory back to the system."""

from __future__ import annotations

import ctypes
import gc
from contextlib import suppress


def release_memory() -> None:
    """glibc keeps what each thread has freed for that thread, so replaced models and decoders would add up."""
    gc.collect()
    with suppress(AttributeError):  # Other C libraries lack the call.
        ctypes.CDLL(None).malloc_trim(0)
