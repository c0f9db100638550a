"""Noticing that the state folder can't take a write, before an outage needs it to."""

from __future__ import annotations

import os
import threading
from pathlib import Path

from edgeinfer.api import describe
from edgeinfer.stalls import StallTimer

_LOOK_SECONDS = 2.0
_LEAST_FREE_BYTES = 64 << 10


class DiskMonitor:
    """It writes nothing, to spare the card, and looks from a thread of its own, since a disk can hang."""

    def __init__(self, folder: Path) -> None:
        self.timer = StallTimer()
        self.fault = _fault_of(folder)
        self._closed = threading.Event()
        threading.Thread(target=self._keep_looking, args=[folder], name="state disk", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _keep_looking(self, folder: Path) -> None:
        while not self._closed.wait(_LOOK_SECONDS):
            with self.timer:
                self.fault = _fault_of(folder)


def free_bytes(folder: Path) -> float:
    """The space that this user may use. Infinite on file systems that report a size of zero."""
    disk = os.statvfs(folder)
    if disk.f_files and not disk.f_ffree:
        return 0
    return (disk.f_bavail if os.geteuid() else disk.f_bfree) * disk.f_frsize if disk.f_blocks else float("inf")


def _fault_of(folder: Path) -> str | None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            return f"{folder} is read-only"
        return f"the disk of {folder} is full" if free_bytes(folder) < _LEAST_FREE_BYTES else None
    except OSError as error:
        return describe(error)
