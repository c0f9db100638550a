"""Taking each file of a watched folder once it is whole."""

from __future__ import annotations

import logging
import time
from collections.abc import Generator, Iterator
from pathlib import Path
from threading import Event

from edgeinfer.api import InputError
from edgeinfer.vision import ValueRange, is_media, media_kind, read_picture
from edgeinfer_plugins.sources.watch.backlog import Backlog, Waiting
from edgeinfer_plugins.sources.watch.index import Change, FolderIndex
from edgeinfer_plugins.sources.watch.taken_files import FileVersion, TakenFiles

log = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 1.5
_SHARE_OF_A_CORE = 0.01
_SIGN_OF_LIFE_SECONDS = 2.0
_PICTURE_SETTLES_SECONDS = 0.5
_VIDEO_SETTLES_SECONDS = 5.0
_GIVE_UP_SECONDS = 60.0


class FolderWatcher:
    """Yields each file of a folder or a glob once it is whole, and again whenever it is replaced."""

    def __init__(self, uri: str, value_range: ValueRange = None, catch_up: float | None = None) -> None:
        self._value_range, self._catch_up = value_range, catch_up
        self._index, self._taken, self._backlog = FolderIndex(uri), TakenFiles(), Backlog()
        self._untaken: dict[FileVersion, float] = {}
        """When each waiting file was first seen. The backlog may also hold files that have since changed or gone."""
        self._arrivals: set[FileVersion] = set()
        self.trouble: str | None = None
        """What can't be seen, with the fix. The rest is watched all the same."""

    def follow(self, stop: Event) -> Iterator[str | None]:
        """Yields each file's path, and None whenever no file has been ready for two seconds."""
        spoke_at = time.monotonic()
        for file in self._work(stop):
            if file or time.monotonic() - spoke_at > _SIGN_OF_LIFE_SECONDS:
                yield file
                spoke_at = time.monotonic()

    def _work(self, stop: Event) -> Iterator[str | None]:
        while not stop.is_set():
            pause = yield from self._poll()
            next_poll = time.monotonic() + pause
            while (now := time.monotonic()) < next_poll and (waiting := self._backlog.take(now)):
                yield self._try(waiting)
            self._queue_arrivals()
            if now < next_poll:
                stop.wait(max(min(next_poll, self._backlog.next_due()) - now, _SHORTEST_PAUSE_SECONDS))

    def _poll(self) -> Generator[None, None, float]:
        """Returns the seconds to wait before the next poll."""
        started, started_cpu = time.monotonic(), time.thread_time()
        for change in self._index.poll():
            if change:
                self._note(change)
            yield None
        if self._catch_up is not None:
            self._skip_older_than(self._catch_up)
            self._catch_up = None  # A file that comes later is new, whatever its date.
        self._taken.end_poll()
        self._queue_arrivals()
        self._report_troubles()
        # On a slow share a poll takes little CPU and much time, which the backlog needs too.
        pause = max((time.thread_time() - started_cpu) / _SHARE_OF_A_CORE, time.monotonic() - started)
        return min(max(pause, _SHORTEST_PAUSE_SECONDS), _LONGEST_PAUSE_SECONDS)

    def _note(self, change: Change) -> None:
        if change.old:
            self._taken.note_missing(change.old)
            self._untaken.pop(change.old, None)
            self._arrivals.discard(change.old)
        if change.new and not self._taken.is_back(change.new):
            self._arrivals.add(change.new)

    def _skip_older_than(self, seconds: float) -> None:
        oldest_ns = (time.time() - seconds) * 1e9
        if old := {file for file in self._arrivals if file.mtime_ns < oldest_ns}:
            log.info("%d files are older than catch_up, and are skipped", len(old))
        self._arrivals -= old
        for file in old:
            self._taken.add(file)

    def _queue_arrivals(self) -> None:
        now = time.monotonic()
        self._untaken.update(dict.fromkeys(self._arrivals, now))
        self._backlog.add((Waiting(file, now) for file in self._arrivals), now + _PICTURE_SETTLES_SECONDS)
        self._arrivals.clear()

    def _try(self, waiting: Waiting) -> str | None:
        """The file's path if it is taken now."""
        file, age = waiting.file, time.monotonic() - waiting.seen_at
        if self._untaken.get(file) != waiting.seen_at:
            return None
        if not is_media(file.path):
            del self._untaken[file]
            return None
        # After so long it will never be whole, and gets its error record.
        delay = 0 if age > _GIVE_UP_SECONDS else self._seconds_until_ready(file.path, age)
        for change in self._index.look_at(file.path):  # Behind a backlog the listing is old.
            self._note(change)
        if file not in self._untaken:
            return None
        if delay:
            self._backlog.add([waiting], waiting.seen_at + min(age + delay, _GIVE_UP_SECONDS))
            return None
        del self._untaken[file]
        self._taken.add(file)
        return file.path

    def _seconds_until_ready(self, file: str, age: float) -> float:
        """An estimate. A file that stays unreadable is retried less and less often, but at once when it changes."""
        if media_kind(file) == "picture":
            is_whole = _is_whole_picture(file, self._value_range)
        elif age < _VIDEO_SETTLES_SECONDS:
            return _VIDEO_SETTLES_SECONDS - age
        else:
            from edgeinfer_plugins.sources.video_file import can_open

            is_whole = can_open(file)
        return 0 if is_whole else max(age / 2, _SHORTEST_PAUSE_SECONDS)

    def _report_troubles(self) -> None:
        troubles = self._index.troubles
        trouble = troubles[min(troubles)] if troubles else None
        if len(troubles) > 1:
            trouble = f"{trouble} ({len(troubles) - 1} more can't be seen either)"
        if trouble and not self.trouble:
            log.warning("%s", trouble)
        self.trouble = trouble


def _is_whole_picture(file: str, value_range: ValueRange) -> bool:
    """An upload can pause for any length of time, so only decoding tells."""
    try:
        read_picture(Path(file), 8, value_range)
    except InputError:
        return False
    return True
