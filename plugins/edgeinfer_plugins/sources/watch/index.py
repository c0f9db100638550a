"""What a watched folder holds, kept up to date at a small part of the cost of looking at every file."""

from __future__ import annotations

import errno
import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from edgeinfer.vision import is_hidden
from edgeinfer_plugins.sources.watch.pattern import Pattern, Progress
from edgeinfer_plugins.sources.watch.taken_files import FileVersion

_SWEPT_A_SECOND = 1000
_FEWEST_SWEPT, _MOST_SWEPT = 250, 2000
_RECENT_FILES = 50
_COARSEST_TIME_STAMP_SECONDS = 2.0  # FAT's.
_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


class Change(NamedTuple):
    old: FileVersion | None
    new: FileVersion | None


Changes = Iterator[Change | None]
"""None comes at each folder, so that the reader keeps control during a long search that finds nothing."""


@dataclass(eq=False, slots=True)
class _Folder:
    path: str
    real_paths: tuple[str, ...]
    """The real paths of this folder and its ancestors, to detect a symbolic link that loops."""
    progress: Progress
    stamp: tuple[int, ...] | None = None
    stamp_seen_at: float = 0
    is_settled: bool = False
    inodes: dict[str, int] = field(default_factory=dict)
    subfolders: dict[str, _Folder] = field(default_factory=dict)
    files: dict[str, FileVersion | None] = field(default_factory=dict)

    def path_of(self, name: str) -> str:
        return f"{self.path.rstrip('/')}/{name}".removeprefix("./")


class FolderIndex:
    """A poll lists only the folders whose time stamp has moved, and looks only at the names that are new there.

    That misses a file that is overwritten in place, and all on a file system that doesn't stamp its folders. So each
    poll also looks at the files that changed last, and at the next few of a sweep through everything.
    """

    def __init__(self, uri: str) -> None:
        self._pattern = pattern = Pattern(uri)
        self._root = _Folder(pattern.root, (os.path.realpath(pattern.root),), pattern.start)
        self._folders = {self._root.path_of(""): self._root}
        self._recent: deque[str] = deque(maxlen=_RECENT_FILES)
        self._sweep: Iterator[str] = iter(())
        self._swept_at = time.monotonic()
        self.troubles: dict[str, str] = {}
        """By path: why it can't be seen, and the fix."""

    def poll(self) -> Changes:
        known = {*self._recent, *self._next_of_sweep()}
        waiting = [self._root]
        while waiting:
            yield from self._update(folder := waiting.pop())
            waiting += folder.subfolders.values()
            yield None
        for path in known:
            yield from self.look_at(path)

    def look_at(self, path: str) -> Iterator[Change]:
        """The change to one file, if there is any."""
        name = path.rpartition("/")[2]
        if (folder := self._folders.get(path.removesuffix(name))) and name in folder.files:
            yield from self._look_at(folder, name)

    def _next_of_sweep(self) -> list[str]:
        before, self._swept_at = self._swept_at, time.monotonic()
        count = min(max(int((self._swept_at - before) * _SWEPT_A_SECOND), _FEWEST_SWEPT), _MOST_SWEPT)
        if not (swept := list(islice(self._sweep, count))):
            self._sweep = self._all_files()
            swept = list(islice(self._sweep, count))
        return swept

    def _all_files(self) -> Iterator[str]:
        """Yields every known path, and marks each folder to be listed again when the sweep reaches it."""
        for folder in list(self._folders.values()):
            folder.is_settled = False
            yield folder.path_of("")  # So that an empty folder counts towards the poll's share.
            yield from map(folder.path_of, list(folder.files))

    def _update(self, folder: _Folder) -> Changes:
        now = time.monotonic()
        try:
            status = os.stat(folder.path)  # noqa: PTH116 (this runs for every folder at every poll)
            stamp = status.st_dev, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
            if stamp == folder.stamp and folder.is_settled:
                return
            with os.scandir(folder.path) as entries:
                listing = {entry.name: entry for entry in entries}
        except OSError as error:
            yield from self._empty(folder)
            self._note_unlisted(folder, error)
            return
        self.troubles.pop(folder.path, None)
        if stamp != folder.stamp:
            folder.stamp, folder.stamp_seen_at, folder.is_settled = stamp, now, False
        for name in folder.inodes.keys() - listing.keys():
            yield from self._remove(folder, name)
        for name, entry in listing.items():
            if folder.inodes.get(name) != entry.inode():
                yield from self._add(folder, entry)
        # Until the stamp's clock has ticked, a further change would leave it as it is.
        folder.is_settled = now - folder.stamp_seen_at > _COARSEST_TIME_STAMP_SECONDS

    def _add(self, folder: _Folder, entry: os.DirEntry[str]) -> Iterator[Change]:
        name, progress = entry.name, self._pattern.step(folder.progress, entry.name)
        try:
            is_folder, is_link = entry.is_dir(), entry.is_symlink()
        except OSError:  # It is tried as a file, which reports the reason.
            is_folder = is_link = False
        if name in (folder.files if is_folder else folder.subfolders):
            yield from self._remove(folder, name)
        if is_folder and name not in folder.subfolders and self._pattern.enters_folder(progress):
            path = folder.path_of(name)
            real_path = os.path.realpath(path) if is_link else f"{folder.real_paths[-1].rstrip('/')}/{name}"
            if real_path not in folder.real_paths:
                subfolder = _Folder(path, (*folder.real_paths, real_path), progress)
                folder.subfolders[name] = self._folders[f"{path}/"] = subfolder
        elif not is_folder and self._pattern.takes_file(progress):
            folder.files.setdefault(name)
            yield from self._look_at(folder, name)
        elif not is_folder and is_link and self._pattern.enters_folder(progress):
            return  # Its folder may be away, so it is looked at again.
        folder.inodes[name] = entry.inode()

    def _look_at(self, folder: _Folder, name: str) -> Iterator[Change]:
        path, old, new = folder.path_of(name), folder.files[name], None
        self.troubles.pop(path, None)
        try:
            status = os.stat(path)  # noqa: PTH116
        except OSError as error:
            if error.errno not in _GONE:
                self.troubles[path] = f"{path} can't be read: {error.strerror}; check its permissions, or its share"
        else:
            if stat.S_ISREG(status.st_mode):  # Opening a pipe or a device may block for ever.
                new = FileVersion(path, status.st_size, status.st_mtime_ns)
            elif stat.S_ISDIR(status.st_mode):  # A broken link has come to lead to a folder.
                folder.inodes[name], folder.is_settled = -1, False
        if new != old:
            folder.files[name] = new
            if new:
                self._recent.append(path)
            yield Change(old, new)

    def _remove(self, folder: _Folder, name: str) -> Iterator[Change]:
        if subfolder := folder.subfolders.get(name):
            yield from self._empty(subfolder)
            del folder.subfolders[name], self._folders[subfolder.path_of("")]
        folder.inodes.pop(name, None)
        self.troubles.pop(folder.path_of(name), None)
        if old := folder.files.pop(name, None):
            yield Change(old, None)

    def _empty(self, folder: _Folder) -> Iterator[Change]:
        folder.stamp = None
        for name in list(folder.inodes):
            yield from self._remove(folder, name)

    def _note_unlisted(self, folder: _Folder, error: OSError) -> None:
        # A glob can lead into lost+found, which only root may list.
        if error.errno not in _GONE and (folder is self._root or not is_hidden(folder.path.rpartition("/")[2])):
            self.troubles[folder.path] = (
                f"the folder {folder.path} can't be listed: {error.strerror}; check its permissions, or its share"
            )
        elif folder is self._root:  # A subfolder may just have been removed.
            self.troubles[folder.path] = f"the folder {folder.path} is away; mount it or make it again"
        else:
            self.troubles.pop(folder.path, None)
