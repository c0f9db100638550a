"""Choosing how to read a folder that has label files of several formats."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path

from edgeinfer.api import EdgeInferError, InputError
from edgeinfer.datasets.dataset import Boxes, Dataset
from edgeinfer.datasets.file_tree import FileTree, fold
from edgeinfer.datasets.label_files import few

log = logging.getLogger(__name__)


def choose_reading(tree: FileTree, readers: Mapping[str, Callable[[], Dataset]], declared: str | None) -> Dataset:
    """Runs every reader, and returns the first result that covers all labelled pictures. The keys are titles.

    Failing that, `declared` (the reader for a data.yaml or an obj.data) is used if it labels the most pictures.
    """
    if len(readers) == 1:
        return next(iter(readers.values()))()
    readings, failures = {}, {}
    for title, read in readers.items():
        try:
            readings[title] = read()
        except EdgeInferError as error:
            failures[title] = error
    labelled = {title: _labelled(data) for title, data in readings.items()}
    wanted: Counter[str] = Counter()
    for each in labelled.values():
        wanted |= each
    chosen = next((title for title, each in labelled.items() if each == wanted), None)
    # If the preferred reader failed, another may replace it only by labelling every picture in the folder.
    if (first := next(iter(readers))) in failures and not (
        chosen and {fold(p.stem) for p in tree.pictures} <= set(wanted)
    ):
        raise failures[first]
    if chosen is None and declared in labelled and declared == max(labelled, key=lambda each: labelled[each].total()):
        chosen = declared
    if chosen is None:
        ways = " or as ".join(
            f"{title} ({each.total()} pictures; none for {few(wanted - each)})" for title, each in labelled.items()
        )
        raise InputError(
            f"{tree.root} can be read as {ways}, and no way uses all its labels; name the file or folder to use, "
            "or convert the labels to one format"
        )
    for title, failure in failures.items():
        log.warning("%s can't be read as %s: %s", tree.root, title, failure)
    if others := [f"{title} ({each.total()})" for title, each in labelled.items() if title != chosen]:
        log.warning(
            "%s is read as %s, which has %d of the %d labelled pictures, and not as %s",
            *(tree.root, chosen, labelled[chosen].total(), wanted.total(), " or ".join(others)),
        )
    return readings[chosen]


def _labelled(data: Dataset) -> Counter[str]:
    """Counts labelled pictures by name, as each format may have its own copies.

    Crowds and difficult objects don't count, because converters drop them.
    """
    files = {
        Path(each.name)
        for samples in data.splits.values()
        for each in samples
        if not isinstance(each.truth, Boxes) or any(not (row.crowd or row.difficult) for row in each.truth.rows)
    }
    return Counter(fold(file.stem) for file in files if file.exists())
