"""Pictures and videos on disk: one file, a folder, or a glob."""

from __future__ import annotations

import glob
import os
import re
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cached_property
from itertools import islice
from pathlib import Path
from threading import Event

from pydantic import Field, ValidationInfo, field_validator, model_validator

from edgeinfer.api import (
    Capture,
    Captures,
    Damage,
    InputError,
    Picture,
    PluginOptions,
    Source,
    base_folder,
    public_address,
)
from edgeinfer.vision import StoredPicture, ValueRange, find_media, media_kind
from edgeinfer_plugins.sources.watch.watcher import FolderWatcher

_MOST_VIDEOS_TO_COUNT = 20
_BLOCKED_SECONDS = 30


class FilesOptions(PluginOptions):
    uri: str = Field(min_length=1, description="A picture, a video, a folder or a glob.")
    watch: bool = Field(
        default=False,
        description="Keep watching the folder or glob, and process each new file once it is completely written.",
    )
    catch_up: float | None = Field(
        default=None,
        ge=0,
        description="With `watch`: of the files that are there at a start, take only those written in the last so many "
        "seconds. Default: all.",
    )
    decode_threads: int = Field(default=1, ge=1, le=16, description="Threads for decoding video.")
    value_range: ValueRange = None

    @field_validator("uri")
    @classmethod
    def _locate(cls, uri: str, info: ValidationInfo) -> str:
        path = os.path.expanduser(uri.removeprefix("file://"))  # noqa: PTH111 (pathlib raises for ~nobody)
        folder = base_folder(info)
        if _exists(str(folder / path)):
            return str(folder / path)
        if public_address(uri) != uri:  # Checked before it is made a path, which would change its slashes.
            raise ValueError(
                f"{public_address(uri)} is neither a file nor an address such as rtsp://HOST/PATH; check it"
            )
        if not re.search(r"[*?[]", path):
            raise ValueError(f"there is no file or folder at {folder / path}; check the path")
        # The part of the path that exists is taken literally, even if it contains brackets.
        fixed = next(parent for parent in (folder / path).parents if _exists(str(parent)))
        return str(Path(glob.escape(str(fixed)), (folder / path).relative_to(fixed)))

    @model_validator(mode="after")
    def _watch_needs_a_folder(self) -> FilesOptions:
        if self.watch and _exists(self.uri) and not Path(self.uri).is_dir():
            raise ValueError("watch follows a folder or a glob, and this is one file; give its folder")
        if self.catch_up is not None and not self.watch:
            raise ValueError("catch_up is for a watched folder; add `watch: true`, or remove it")
        return self


class Files(Source):
    name = "files"
    Options = FilesOptions
    gives_tags = True
    replays = True

    def __init__(self, options: FilesOptions) -> None:
        self._options = options
        self.endless = options.watch
        # It outlives each opening, so that a failure doesn't make every file new again.
        self._watcher = FolderWatcher(options.uri, options.value_range, options.catch_up) if options.watch else None
        self._reading = options.uri
        self._asked_at: float | None = None

    @classmethod
    def handles(cls, uri: str) -> bool:
        return not re.match(r"(?!file:)[\w+.-]+://|rpicam:|/dev/(video|v4l/)", uri)

    def captures(self, stop: Event) -> Captures:
        self._asked_at = time.monotonic()
        try:
            with closing(self._captures(stop)) as captures:
                for capture in captures:
                    self._asked_at = None
                    yield capture
                    self._asked_at = time.monotonic()
        finally:
            self._asked_at = None

    def health_problem(self) -> str | None:
        # A call that blocks in the kernel can't be ended. It goes on by itself when the share returns.
        if (asked_at := self._asked_at) is not None and time.monotonic() - asked_at > _BLOCKED_SECONDS:
            return f"reading {self._reading} is blocked; check its disk or share, or what writes to it if it is a pipe"
        return self._watcher.trouble if self._watcher else None

    def _captures(self, stop: Event) -> Captures:
        if self._watcher:
            yield None
            files: Iterator[str | None] = self._watcher.follow(stop)
        elif self._files:
            files = iter(self._files)
        else:
            raise InputError(f"{self._options.uri} holds no pictures or videos; check the path")
        for file in files:
            if file and self.is_done and self.is_done(file):
                continue
            self._reading = file or self._options.uri
            yield from self._read(file) if file else [None]
            self._reading = self._options.uri

    def expected_frames(self) -> int | None:
        if self._options.watch:
            return None
        videos = [file for file in self._files if media_kind(file, trust_extension=True) != "picture"]
        if not videos or len(videos) > _MOST_VIDEOS_TO_COUNT:
            return None if videos else len(self._files)
        from edgeinfer_plugins.sources.video_file import count_frames

        counts = [1 if media_kind(file) == "picture" else count_frames(file) for file in videos]
        return None if None in counts else len(self._files) - len(videos) + sum(filter(None, counts))

    def peek(self) -> Picture | None:
        # A pipe may block, and what is read from it is used up.
        for file in filter(os.path.isfile, islice(find_media(self._options.uri), 1)):
            return next((each.picture for each in self._read(file) if isinstance(each, Capture)), None)
        return None

    @cached_property
    def _files(self) -> list[str]:
        return list(find_media(self._options.uri))

    def _read(self, file: str) -> Iterator[Capture | Damage]:
        if media_kind(file) == "picture":
            # Decoding is left to the workers, which run side by side.
            written_at = _written_at(file) if self._options.watch else None
            yield Capture(StoredPicture(Path(file), self._options.value_range), file, written_at=written_at)
        else:
            from edgeinfer_plugins.sources.video_file import read_video

            yield from read_video(file, self._options.decode_threads, self._options.value_range, self)


def _exists(path: str) -> bool:
    return os.path.lexists(path)


def _written_at(file: str) -> float | None:
    try:
        return Path(file).stat().st_mtime
    except OSError:  # Reading it will say what is wrong.
        return None
