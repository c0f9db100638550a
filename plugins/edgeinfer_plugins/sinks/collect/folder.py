"""The folder of samples. It keeps to a size by deleting only what no person has touched."""

from __future__ import annotations

import io
import os
import re
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from edgeinfer.api import Detections, EdgeInferError
from edgeinfer.documents import NOTICE, NOTICE_FILE, as_file_name, decode_text, utf8_safe, write_whole, yolo_rows
from edgeinfer_plugins.sinks.collect.worth import Candidate

_CLASSES = "classes.txt"
_OURS = re.compile(r"\d{8}-\d{6}-\d{3}_.*_([0-9a-f]{8})\.jpg", re.DOTALL)
_EXPORTS = (".json", ".xml", ".zip")
_RECOUNT_SECONDS = 600


class SampleFolder:
    """A sample's name ends in a checksum of its label and of its files' date, which any correction changes.

    So there is no list to lose, and a folder that has been copied without its dates counts as corrected.
    """

    def __init__(self, path: Path, limit: int) -> None:
        self._path, self._limit = path, limit
        self._bytes, self._recount_at = 0, 0.0

    def add(self, sample: Candidate, source: str, labels: Sequence[str]) -> None:
        Image.fromarray(sample.picture.rgb()).save(jpeg := io.BytesIO(), "JPEG", quality=92)
        self._make_room(jpeg.tell())
        if not (self._path / NOTICE_FILE).exists():
            write_whole(self._path / NOTICE_FILE, NOTICE.encode())
        answer, has_boxes = sample.answer, isinstance(sample.answer, Detections)
        if isinstance(answer, Detections):
            label = yolo_rows(answer, sample.picture.size, self._classes_with([*labels, *answer.labels]))
        else:
            label = as_file_name(answer.labels[0])
        written = int(time.time()) // 2 * 2  # A memory card's file system knows only even seconds.
        when = time.strftime("%Y%m%d-%H%M%S", time.localtime(sample.moment)) + f"-{int(sample.moment % 1 * 1000):03}"
        name = f"{when}_{as_file_name(source)}_{sample.reason}_{_checksum(label.encode(), written)}.jpg"
        picture = self._path / ("images" if has_boxes else label) / name
        # The label first, since a picture without one would be learnt as having no objects.
        files = {self._label_of(picture): label.encode()} if has_boxes else {}
        for path, data in (files | {picture: jpeg.getvalue()}).items() if not picture.exists() else ():
            write_whole(path, data)
            os.utime(path, (written, written))
            self._bytes += len(data)

    def _classes_with(self, labels: Sequence[str]) -> list[str]:
        """Names are only ever added at the end, so the ids of earlier labels hold through a change of model."""
        path = self._path / _CLASSES
        text = decode_text(path.read_bytes(), str(path)) if path.exists() else ""
        names = [line.strip() for line in text.rstrip().splitlines()]
        if new := [each for each in dict.fromkeys(labels) if _on_one_line(each) not in names]:
            names += map(_on_one_line, new)
            write_whole(path, "".join(f"{each}\n" for each in names).encode())
        spelt = {_on_one_line(each): each for each in labels}
        return [spelt.get(each, each) for each in names]

    def _make_room(self, size: int) -> None:
        if self._bytes + size <= self._limit and time.monotonic() < self._recount_at:
            return
        files = {each: each.stat().st_size for each in self._path.rglob("*") if each.is_file()}
        self._bytes, self._recount_at = sum(files.values()), time.monotonic() + _RECOUNT_SECONDS
        stems = Counter(each.stem for each in files)
        # A labelling tool's export only names its pictures, and leaves them as they were.
        exports = (
            each for each in files if each.suffix.lower() in _EXPORTS and not _OURS.fullmatch(f"{each.stem}.jpg")
        )
        exported_at = max((each.stat().st_mtime for each in exports), default=0)
        # A twentieth more goes at once, so that a full folder isn't listed for every sample.
        wanted = self._limit * 0.95 if self._bytes + size > self._limit else self._limit
        for picture in sorted((each for each in files if _OURS.fullmatch(each.name)), key=lambda each: each.name):
            if self._bytes + size <= wanted:
                break
            own = self._untouched_files(picture) if picture.stat().st_mtime > exported_at else []
            for path in own if len(own) == stems[picture.stem] else ():  # A tool may have put its own file beside it.
                path.unlink()
                self._bytes -= files[path]
        if self._bytes + size > self._limit:
            raise EdgeInferError(
                f"{self._path} is full of files that have been corrected; move them, or raise max_size"
            )

    def _untouched_files(self, picture: Path) -> list[Path]:
        has_boxes = picture.parent == self._path / "images"
        own = [picture, self._label_of(picture)] if has_boxes else [picture]
        with suppress(OSError):
            label = own[1].read_bytes() if has_boxes else os.fsencode(picture.parent.relative_to(self._path))
            if all(picture.stem.endswith(_checksum(label, each.stat().st_mtime)) for each in own):
                return own
        return []

    def _label_of(self, picture: Path) -> Path:
        return self._path / "labels" / f"{picture.stem}.txt"


def _checksum(label: bytes, written: float) -> str:
    return f"{zlib.crc32(label + repr(float(written)).encode()):08x}"


def _on_one_line(label: str) -> str:
    return " ".join(utf8_safe(label).split())
