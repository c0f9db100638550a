"""Telling label files from the other files of a folder, so that none is passed over in silence."""

from __future__ import annotations

import json
import logging
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from edgeinfer.api import InputError, Json
from edgeinfer.datasets.dataset import Dataset
from edgeinfer.documents.abridge import abridge
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.text import MAX_TEXT_BYTES, read_text, utf8_safe

log = logging.getLogger(__name__)

_PEEKED_BYTES = 16 << 10
_MOST_NAMED = 200
_YOLO_ROW = re.compile(r"\s*\S+([^\S\n]+[-+]?[\d.][\d.,eE+-]*){3}")


def peek(path: Path) -> str:
    """The start of a file that may be of any size, and needn't be text."""
    with path.open("rb") as file:
        start = file.read(_PEEKED_BYTES)
    return start.decode(json.detect_encoding(start), "replace")


def read_xml(file: Path, limit: int = MAX_TEXT_BYTES) -> ElementTree.Element:
    text = read_text(file, limit)
    if "<!ENTITY" in text:  # They can expand without bound.
        raise InputError(f"{file}: it defines XML entities, which annotations don't need; remove them")
    try:
        # The text is decoded already, and its declaration may name another encoding.
        return ElementTree.fromstring(re.sub(r"^(\s*)<\?xml.*?\?>", r"\1", text))
    except ElementTree.ParseError as error:
        raise InputError(f"{file}:{error.position[0]}: this is not valid XML ({error}); is it whole?") from None


def is_yolo(path: Path) -> bool:
    """Captions and lists are .txt files too, but have no row of numbers."""
    return bool(_YOLO_ROW.match(peek(path)))


def is_voc(path: Path) -> bool:
    return bool(re.search(r"<annotation\b", peek(path)))


def is_labelme(path: Path) -> bool:
    keys = set(re.findall(r'"(shapes|points|imagePath|imageData)"\s*:', peek(path)))
    if "shapes" in keys:
        return len(keys) > 1
    return "imageData" in keys and path.stat().st_size > _PEEKED_BYTES  # The picture may come first.


def is_classes_csv(path: Path) -> bool:
    return path.name.lower() == "_classes.csv"


def is_label_file(path: Path) -> bool:
    """Whether this is a label file of any format, even one that has no reader."""
    if path.name.lower().startswith("_annotations.") or is_classes_csv(path):
        return True
    if (suffix := path.suffix.lower()) in (".json", ".xml") and not path.stat().st_size:  # A save that failed.
        return True
    if suffix == ".json":
        return is_labelme(path) or bool(re.search(r'"(annotations|file_name|bbox)"\s*:', peek(path)))
    return is_yolo(path) if suffix == ".txt" else suffix == ".xml" and "<annotation" in peek(path)


def with_unread(data: Dataset, files: Iterable[Path]) -> Dataset:
    """Adds the label files among `files` that weren't read."""
    known = set(map(normalized, [*data.files_read, *data.files_unread]))
    written = (file for file in files if file.suffix.lower() in (".txt", ".xml", ".json", ".csv"))
    others = {key: file for file in written if (key := normalized(file)) not in known and file.is_file()}
    return replace(data, files_unread=[*data.files_unread, *filter(is_label_file, others.values())])


def count_label_files(data: Dataset) -> Json:
    """The counts of read and unread label files, for the reports of `eval` and `train`."""
    unread = [utf8_safe(str(file)) for file in data.files_unread[:_MOST_NAMED]]
    return {"read": len(data.files_read), "unread": len(data.files_unread), "unread_files": unread}


def log_label_files(data: Dataset) -> None:
    counts = f"{data.format}: label files: {len(data.files_read):,} read, {len(data.files_unread):,} not read"
    if data.files_unread:
        log.warning(
            "%s (%s). They have no picture, are in no split, are empty, or are of another format or task",
            counts,
            few(data.files_unread),
        )
    else:
        log.info("%s", counts)


def few(items: Iterable[object]) -> str:
    return utf8_safe(", ".join(map(str, abridge(list(items), 3))))
