"""A model's answers, written as labels that a person will correct."""

from __future__ import annotations

import re
from collections.abc import Sequence

from edgeinfer.api import Detections, Size

NOTICE = (
    "The labels in this folder are a model's answers. No person has checked them.\n"
    "Correct them in a labelling tool before you train on them, or the new model learns the old one's mistakes.\n"
)
NOTICE_FILE = "README.md"

_LONGEST_NAME_BYTES = 120


def yolo_rows(found: Detections, size: Size, names: Sequence[str]) -> str:
    """Boxes as YOLO label rows. There is no score, since CVAT would take a sixth column for a track id."""
    rows = []
    for label, (left, top, right, bottom) in zip(found.labels, (found.boxes / (*size, *size)).tolist(), strict=True):
        numbers = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        rows.append(" ".join([str(names.index(label)), *(f"{each:.6f}" for each in numbers)]) + "\n")
    return "".join(rows)


def as_file_name(text: str) -> str:
    """Escape text into a file name that is valid and not hidden on any file system. Ordinary names are unchanged."""
    acted_on = r'[%/\\:*?"<>|\x00-\x1f\x7f\ud800-\udfff]|^[. ]|[. ]$'
    escaped = re.sub(acted_on, lambda found: f"%{ord(found[0]):02X}", text)
    return escaped.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore") or "%"
