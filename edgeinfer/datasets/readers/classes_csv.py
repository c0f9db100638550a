"""Roboflow's _classes.csv: a row for each picture of its folder, and a column of 0 or 1 for each class."""

from __future__ import annotations

import csv
import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from edgeinfer.api import Classes, InputError
from edgeinfer.datasets.dataset import Dataset, Sample, split_in
from edgeinfer.datasets.file_tree import FileTree, fold
from edgeinfer.datasets.label_files import few
from edgeinfer.datasets.split_lists import MAX_LIST_BYTES, Locator
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import natural_key

log = logging.getLogger(__name__)

_FILE_COLUMN = re.compile(r"file[ _]?name", re.IGNORECASE)
_NO_CLASS = re.compile(r"(?i)|unlabell?ed|Unnamed: \d+")  # The last is the index that pandas saved.
_WORDS = {"": "0", "false": "0", "true": "1"}


def read_classes_csv(tree: FileTree, files: Sequence[Path]) -> Dataset:
    labels: dict[Path, tuple[str, str]] = {}
    spellings: dict[str, str] = {}
    faults: list[str] = []
    left_out = defaultdict(list)
    several = []
    below = defaultdict(list)
    for each in tree.pictures:
        for folder in each.parents:
            below[folder].append(each)
    for file in files:
        locator = Locator(below[file.parent])
        split = split_in(tree.parts(file)[:-1] or [file.absolute().parent.name])
        for origin, stated, marked in _rows(file, spellings, faults):
            if len(marked) > 1:
                several.append(origin)
            elif not marked:
                left_out["rows have no class"].append(origin)
            elif not (picture := locator.find(stated, file)):
                left_out["rows have no picture"].append(f"{origin}: {stated}")
            elif labels.setdefault(picture, (split, marked[0])) != (split, marked[0]):
                faults.append(f"{origin}: an earlier row gives {stated} another class; remove one")
    if len(several) > len(labels):
        raise InputError(
            f"most rows have several classes ({few(several)}), and a classifier gives each picture one; "
            "export the data set with a single label for each"
        )
    if not (labels or faults):
        raise InputError(f"{files[0]}: no row has both a class and a picture beside this file; check the layout")
    left_out["rows have several classes"] = several
    left_out["pictures have no usable row"] = [str(file) for file in tree.pictures if file not in labels]
    for reason, places in left_out.items():
        if places:
            log.warning("%d %s, and are left out (%s)", len(places), reason, few(places))
    names = sorted(set(spellings.values()), key=natural_key)
    class_ids = {name: class_id for class_id, name in enumerate(names)}
    splits = defaultdict(list)
    for picture in filter(labels.__contains__, tree.pictures):
        split, name = labels[picture]
        splits[split].append(Sample.of_file(picture, class_ids[name]))
    return Dataset("Roboflow CSV", Classes.kind, names, dict(splits), faults, files)


def _rows(file: Path, spellings: dict[str, str], faults: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    """Each row's file and line, picture name and classes. Adds the file's classes to `spellings`."""
    rows = _table(file)
    header = rows[0][1]
    at = next(n for n, cell in enumerate(header) if _FILE_COLUMN.fullmatch(cell))
    columns = {n: cell for n, cell in enumerate(header) if n != at and not _NO_CLASS.fullmatch(cell)}
    for n in list(columns):
        filled = [cells[n] for _, cells in rows[1:] if n < len(cells) and cells[n]]
        if filled and all(_mark(cell) is None and not cell.isdecimal() for cell in filled):
            log.warning("%s: the column %s holds text, so it is not read as a class", file, columns.pop(n))
    if len(set(columns.values())) < len(columns):
        raise InputError(f"{file}:{rows[0][0]}: two columns have the same name; rename one")
    if len(set(map(fold, columns.values()))) == len(columns):  # Then case tells no classes apart.
        columns = {n: spellings.setdefault(fold(name), name) for n, name in columns.items()}
    else:
        spellings |= {name + "\0": name for name in columns.values()}
    for number, cells in rows[1:]:
        if cells == header:
            continue
        origin = f"{file}:{number}"
        if len(cells) <= max(at, *columns, 0) or any(cells[len(header) :]):
            faults.append(f"{origin}: expected {len(header)} cells, as in the header, and there are {len(cells)}")
            continue
        marks = {n: _mark(cells[n]) for n in columns}
        if odd := [n for n, mark in marks.items() if mark is None]:
            faults.append(f"{origin}: {columns[odd[0]]} is {cells[odd[0]]!r}; a class's column holds 0 or 1")
        else:
            yield origin, cells[at], [columns[n] for n, mark in marks.items() if mark]


def _mark(cell: str) -> bool | None:
    """None for anything but 0 or 1, however a spreadsheet writes them."""
    try:
        return {0.0: False, 1.0: True}.get(float(_WORDS.get(cell.lower(), cell).replace(",", ".")))
    except ValueError:
        return None


def _table(file: Path) -> list[tuple[int, list[str]]]:
    """The rows from the header on, with their lines. The delimiter is the one that gives a `filename` column."""
    text = read_text(file, MAX_LIST_BYTES)
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, cells) for row in reader if any(cells := [cell.strip() for cell in row])]
        except csv.Error as error:
            raise InputError(f"{file}:{reader.line_num}: this is not valid CSV ({error}); export it again") from None
        for start, (_, cells) in enumerate(rows):
            if len(cells) > 1 and any(map(_FILE_COLUMN.fullmatch, cells)):
                return rows[start:]
    raise InputError(f"{file}: expected a header with `filename` and a column for each class; export it again")
