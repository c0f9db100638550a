"""A table with a row for each picture: its file, and the text in it. A header is optional."""

from __future__ import annotations

import csv
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edgeinfer.api import InputError, Text
from edgeinfer.datasets.dataset import Dataset, Sample, Transcript, split_in
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.label_files import few, peek
from edgeinfer.datasets.split_lists import MAX_LIST_BYTES, Locator
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import PICTURE_SUFFIXES

log = logging.getLogger(__name__)

_DELIMITERS = "\t,;| "
_TEXT_TITLE = re.compile(r"(?i)(plate|ground|true)?[ _-]?(text|string|label|word|plate|truth|transcript(ion)?)s?|gt")

Row = tuple[int, list[str]]
"""A line's number, and its cells."""


def is_text_table(path: Path) -> bool:
    return path.suffix.lower() in (".tsv", ".csv", ".txt", ".tab") and bool(_rows(peek(path))[1])


def read_text_tables(tree: FileTree, files: Sequence[Path]) -> Dataset:
    locator = Locator(tree.pictures)
    faults: list[str] = []
    labelled: dict[Path, Sample] = {}
    splits = defaultdict(list)
    for file in files:
        split = split_in([*tree.parts(file)[:-1], file.stem])
        for origin, stated, text in _entries(file, faults):
            if not (picture := locator.find(stated, file)):
                faults.append(f"{origin}: there is no picture {stated} in {tree.root}; correct or remove the row")
            elif picture not in labelled:
                labelled[picture] = Sample.of_file(picture, Transcript(text))
                splits[split].append(labelled[picture])
            elif labelled[picture].truth != Transcript(text):
                faults.append(f"{origin}: an earlier row gives {stated} another text; remove one")
    if rest := [each for each in tree.pictures if each not in labelled]:
        log.warning("%d pictures have no row, and are left out (%s)", len(rest), few(rest))
    return Dataset("table of texts", Text.kind, [Text.kind], dict(splits), faults, files)


def _entries(file: Path, faults: list[str]) -> list[tuple[str, str, str]]:
    """Each row's file and line, picture name and text."""
    rows, named = _rows(read_text(file, MAX_LIST_BYTES))
    if not named:
        raise InputError(f"{file}: expected rows of a picture's file and its text, with a tab or a comma between")
    file_at = Counter(named.values()).most_common(1)[0][0]
    start = next(n for n, (number, _) in enumerate(rows) if number in named)
    headers = [cells for _, cells in rows[:start] if len(cells) > 1 and any(map(_TEXT_TITLE.fullmatch, cells))]
    header = headers[-1] if headers else []
    body = [(number, cells) for number, cells in rows[start:] if cells != header and not cells[0].startswith("# ")]
    text_at = _text_column(file, header, [cells for number, cells in body if number in named], file_at)
    width = max(len(header), file_at + 1, text_at + 1)
    entries = []
    for number, cells in body:
        stated, text = (cells[at] if at < len(cells) else "" for at in (file_at, text_at))
        if not stated or any(cells[width:]):
            faults.append(f"{file}:{number}: expected a file and its text; put quotes round a text with a separator")
        elif not text:
            faults.append(f"{file}:{number}: {stated} has no text; add it, or remove the row")
        else:
            entries.append((f"{file}:{number}", stated, text))
    return entries


def _text_column(file: Path, header: Sequence[str], rows: Sequence[Sequence[str]], file_at: int) -> int:
    found = [at for at, title in enumerate(header) if at != file_at and _TEXT_TITLE.fullmatch(title)]
    if len(found) > 1:
        found = [at for at in found if header[at].lower() == "text"] or found
    if not found:
        filled = Counter(at for cells in rows for at, cell in enumerate(cells) if cell and at != file_at)
        found = [at for at, count in filled.items() if count * 2 > len(rows)]
    if len(found) != 1:
        raise InputError(
            f"{file}: {len(found)} columns could hold the text; keep only the file and the text, "
            "or add a header that calls one column `text`. Each picture must be cropped to its text"
        )
    return found[0]


def _rows(text: str) -> tuple[list[Row], dict[int, int]]:
    """The rows, and by line number the column that names a picture.

    The delimiter is the one that separates the most picture names.
    """
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    best: tuple[list[Row], dict[int, int]] = [], {}
    for delimiter in filter(text.__contains__, _DELIMITERS):
        rows = [(number, cells) for number, line in lines if any(cells := _cells(line, delimiter))]
        named = {n: at for n, cells in rows if sum(map(bool, cells)) > 1 and (at := _picture_cell(cells)) is not None}
        if len(named) > len(best[1]):
            best = rows, named
    return best


def _cells(line: str, delimiter: str) -> list[str]:
    """Parses one line alone, since most such tables leave the quotes in their texts unescaped."""
    try:
        cells = next(
            csv.reader([line.strip(" \r")], delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True)
        )
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in ([cells[0], " ".join(cells[1:])] if delimiter == " " and cells else cells)]


def _picture_cell(cells: Sequence[str]) -> int | None:
    return next((at for at, cell in enumerate(cells) if PureWindowsPath(cell).suffix.lower() in PICTURE_SUFFIXES), None)
