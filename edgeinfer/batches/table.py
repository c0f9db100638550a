"""The CSV file. It is also the record for `--resume`, so there is no second file to fall out of step."""

from __future__ import annotations

import csv
import fcntl
import hashlib
import os
import shutil
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import BinaryIO, Literal, NamedTuple

import numpy as np

from edgeinfer.api import EdgeInferError
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.spreadsheets import text_cell, text_in
from edgeinfer.documents.text import utf8_safe

IfPresent = Literal["resume", "replace", "refuse"]

EMPTY, FAILED = "(nothing)", "(error)"


class Row(NamedTuple):
    file: str
    taken: str = ""
    offset_s: str = ""
    found: str = ""
    """How many rows with a label this picture has."""
    label: str = ""
    score: str = ""
    x1: str = ""
    y1: str = ""
    x2: str = ""
    y2: str = ""
    error: str = ""
    model: str = ""


_TEXTS = ("file", "label", "error", "model")
_HEADER = ",".join(Row._fields).encode() + b"\r\n"


class Table:
    """One thread adds to it at a time. Any may ask what was done before."""

    def __init__(self, path: Path, model: str, if_present: IfPresent, is_an_input: Callable[[str], bool]) -> None:
        self._is_an_input = is_an_input
        self.path, self._model, self._is_ascii = path, utf8_safe(model), True
        self.pictures, self.objects = Counter[str](), Counter[str]()
        """By label, with those of earlier runs."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file: BinaryIO = path.open("a+b")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeInferError(f"another run is writing {path}; wait for it, or name another file") from None
        if if_present == "replace":
            self._file.truncate(0)
        if if_present == "refuse" and self._file.tell() > len(_HEADER):
            raise EdgeInferError(f"{path} exists already; add --resume to go on with it, or delete it")
        self.earlier_frames = 0
        self._done = np.sort(np.fromiter(self._recover(), np.uint64))

    def was_done(self, file: str) -> bool:
        place = self._done.searchsorted(key := np.uint64(_key_of(file)))
        return bool(place < len(self._done) and self._done[place] == key)

    def add(self, rows: Sequence[Row]) -> None:
        """Appends one picture's rows."""
        cells = (each._replace(model=self._model)._asdict().items() for each in rows)
        lines = (",".join(text_cell(cell) if key in _TEXTS else cell for key, cell in each) for each in cells)
        self._file.write(data := "".join(f"{line}\r\n" for line in lines).encode())
        self._file.flush()
        self._is_ascii &= data.isascii()
        self._tally(rows)

    def close(self) -> None:
        """Excel reads UTF-8 only after a byte order mark. That confuses other readers, so pure ASCII gets none."""
        with self._file as file:
            os.fsync(file.fileno())
            file.seek(0)
            if not self._is_ascii and file.read(3) != BOM_UTF8:
                file.seek(0)
                with (marked := (real := self.path.resolve()).with_name(f".{real.name}.part")).open("wb") as copy:
                    copy.write(BOM_UTF8)
                    shutil.copyfileobj(file, copy)
                    copy.flush()
                    os.fsync(copy.fileno())
                marked.replace(real)

    def _tally(self, rows: Sequence[Row]) -> None:
        labels = [each.label for each in rows if each.label]
        self.objects.update(labels)
        self.pictures.update(set(labels) or [FAILED if rows[0].error else EMPTY])

    def _recover(self) -> Iterator[int]:
        """Yields the key of each file whose rows are complete. Later rows are cut off, so their file is redone."""
        self._file.seek(0)
        first = self._file.readline(2 * len(_HEADER)).removeprefix(BOM_UTF8)
        if not _HEADER.startswith(first):
            raise EdgeInferError(f"{self.path} is not a table that `predict` wrote; name another file")
        end = self._file.tell() if first == _HEADER else 0
        last: list[tuple[Row, int]] = []
        for _, group in groupby(self._rows(), lambda each: each[0].file):
            yield from self._accept(last)
            end, last = last[-1][1] if last else end, list(group)
        if last and self._stays([row for row, _ in last]):
            yield from self._accept(last)
            end = last[-1][1]
        self._file.truncate(end)
        self._file.seek(end)
        self._file.write(b"" if end else _HEADER)

    def _stays(self, last: Sequence[Row]) -> bool:
        file, found, is_a_video = Path(last[0].file), int(last[0].found or 0), last[0].offset_s
        if len(file.parts) > 1 and not last[0].error and not Path(file.parts[0]).exists():
            raise EdgeInferError(f"{self.path} names {file}, which isn't here; run this in the same folder as before")
        # Nothing says that a video has reached its end, so it is done again if it can be.
        return not self._is_an_input(last[0].file) if is_a_video else len(last) >= found

    def _accept(self, rows: Sequence[tuple[Row, int]]) -> Iterator[int]:
        for _, of_a_frame in groupby((row for row, _ in rows), lambda each: each.offset_s):
            self._tally(list(of_a_frame))
            self.earlier_frames += 1
        yield from (_key_of(row.file) for row, _ in rows[:1])

    def _rows(self) -> Iterator[tuple[Row, int]]:
        """Each complete row, and the offset at which it ends."""
        reader = csv.reader((each.decode(errors="replace") for each in self._file if each.endswith(b"\n")), strict=True)
        try:
            for cells in reader:
                row = Row._make(map(text_in, cells))
                int(row.found or 0)
                if row.model != self._model:
                    raise EdgeInferError(f"{self.path} was made with {row.model}; use that model, or another file")
                self._is_ascii &= all(map(str.isascii, cells))
                yield row, self._file.tell()
        except (csv.Error, TypeError, ValueError):
            if self._file.read(1):
                raise EdgeInferError(f"{self.path}:{reader.line_num + 1}: this row is damaged; delete it") from None


def _key_of(file: str) -> int:
    """A hash of the path, which is the same whether the input was `photos/`, `./photos` or absolute."""
    path = str(normalized(file)).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(path, digest_size=8).digest(), "big")
