"""A folder of files that belong to events, which keeps to a size and an age."""

from __future__ import annotations

import re
import time
from collections import OrderedDict
from collections.abc import Collection
from pathlib import Path

_LONGEST_NAME_BYTES = 96
_EARLIEST_TRUE_TIME = 1_600_000_000  # An earlier time means that the machine's clock wasn't set.


class EventFiles:
    """Only files whose names end in an event's id and this suffix are ever deleted. The oldest go first."""

    def __init__(self, folder: Path, suffix: str, limit: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        ours = re.compile(rf".*\.[a-z2-7]{{8}}-\d+-\d+{re.escape(suffix)}", re.DOTALL)
        found = {path.name: path.stat() for path in folder.iterdir() if ours.fullmatch(path.name)}
        oldest_first = sorted(found, key=lambda name: found[name].st_mtime)
        self._files = OrderedDict((name, (found[name].st_size, found[name].st_mtime)) for name in oldest_first)
        self._folder, self._limit, self._total = folder, limit, sum(each.st_size for each in found.values())

    def make_room(self, name: str, size: int, in_use: Collection[str] = ()) -> None:
        """Deletes the oldest files until this file fits at the given size."""
        self._total += size - self._files.pop(name, (0, 0))[0]
        self._files[name] = size, time.time()
        while self._total > self._limit:
            if not (oldest := next((each for each in self._files if each != name and each not in in_use), None)):
                return
            self._delete(oldest)

    def expire(self, seconds: float, in_use: Collection[str] = ()) -> None:
        limit = time.time() - seconds
        for name in [name for name, (_, written) in self._files.items() if _EARLIEST_TRUE_TIME < written < limit]:
            if name not in in_use:
                self._delete(name)

    def _delete(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)
        self._total -= self._files.pop(name)[0]


def file_name(*parts: str, suffix: str) -> str:
    """The last part is an event's id. What a path or a memory card's file system would act on is percent-encoded."""
    escaped = (re.sub(r'[%./\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", each) for each in parts)
    return ".".join(each.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") for each in escaped) + suffix
