"""A folder in which our own files keep to a size. The oldest go first, and no other file is ever touched."""

from __future__ import annotations

import hashlib
import itertools
import logging
import os
import re
from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

log = logging.getLogger(__name__)

_MARK = re.compile(rb"edgeinfer run --save: number (\d{1,12}) of ([0-9a-f]{16})")
_HEAD_BYTES = 4096
_SUFFIXES = (".mp4", ".jpg", ".jpeg", ".png")
_LONGEST_STEM_BYTES = 230  # Room for a number and a suffix, in a name of 255.


@dataclass(eq=False)
class OwnFile:
    path: Path
    number: int
    """Among the files of one name: 1 for gate.mp4, and 2 for gate-2.mp4."""
    size: int = 0

    @property
    def mark(self) -> str:
        """To be written near the file's start. It holds the file's name, so a copy or a renamed file isn't ours."""
        return f"edgeinfer run --save: number {self.number} of {_digest(self.path.name)}"

    @property
    def series(self) -> tuple[str, str]:
        stem = self.path.stem
        return stem.removesuffix(f"-{self.number}") if self.number > 1 else stem, self.path.suffix


class CappedFolder:
    """Each of our files holds a mark, so there is no index to lose in a crash or on a full disk."""

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit = path, limit
        self._finished: OrderedDict[OwnFile, None] = OrderedDict()
        self._latest: dict[tuple[str, str], OwnFile] = {}
        self._total = 0
        self._has_deleted = False
        path.mkdir(parents=True, exist_ok=True)
        for file in _found_in(path):
            self._count(file)
            self.finish(file)

    def begin(self, stem: str, suffix: str) -> OwnFile:
        """A new and empty file, which isn't deleted before `finish`. Numbers rise, even once the low ones are free."""
        stem = os.fsdecode(os.fsencode(stem)[:_LONGEST_STEM_BYTES])
        latest = self._latest.get((stem, suffix))
        for number in itertools.count(latest.number + 1 if latest else 1):
            file = OwnFile(self._path / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}", number)
            with suppress(FileExistsError):
                file.path.touch(exist_ok=False)
                break
        self._count(file)
        return file

    def reserve(self, file: OwnFile, size: int) -> None:
        """Make room for an unfinished file to have this size."""
        self._total += size - file.size
        file.size = size
        self.trim()

    def finish(self, file: OwnFile) -> None:
        """From now on the file may be deleted. An empty file is deleted at once."""
        size = 0
        with suppress(OSError):
            if not (size := file.path.stat().st_size):
                file.path.unlink()
        self._total += size - file.size
        file.size = size
        if size:
            self._finished[file] = None
        else:
            self._forget(file)

    def trim(self) -> None:
        while self._total > self._limit and self._finished:
            oldest = next(iter(self._finished))
            if _read(oldest.path):  # Somebody may have put another file in its place.
                self._warn_once()
                oldest.path.unlink(missing_ok=True)
            del self._finished[oldest]
            self._forget(oldest)

    def _count(self, file: OwnFile) -> None:
        self._total += file.size
        if file.number >= self._latest.get(file.series, file).number:
            self._latest[file.series] = file

    def _forget(self, file: OwnFile) -> None:
        self._total -= file.size
        if self._latest.get(file.series) is file:
            del self._latest[file.series]

    def _warn_once(self) -> None:
        if not self._has_deleted:
            self._has_deleted = True
            log.warning("%s has reached --save-size, so its oldest saved files are now deleted", self._path)


def is_own_file(path: Path, folder: Path) -> bool:
    return path.parent.resolve() == folder.resolve() and _read(path) is not None


def _found_in(folder: Path) -> list[OwnFile]:
    """The oldest first."""
    found = []
    for path in folder.iterdir():
        with suppress(OSError):
            if file := _read(path):
                status = path.stat()
                file.size = status.st_size
                found.append((status.st_mtime_ns, file.number, path.name, file))
    return [file for *_, file in sorted(found)]


def _read(path: Path) -> OwnFile | None:
    """None unless it is one of ours."""
    with suppress(OSError):
        if path.suffix.lower() in _SUFFIXES and path.is_file() and not path.is_symlink():
            with path.open("rb") as file:
                mark = _MARK.search(file.read(_HEAD_BYTES))
            if mark and mark[2].decode() == _digest(path.name):
                return OwnFile(path, int(mark[1]))
    return None


def _digest(name: str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
