"""Matching class names that were spelt by different people."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence

# Darknet and Pascal VOC against COCO. Spaces, hyphens and case never count.
_OTHER_SPELLINGS = {
    "motorbike": "motorcycle",
    "aeroplane": "airplane",
    "sofa": "couch",
    "tvmonitor": "tv",
    "hairdryer": "hairdrier",
    "doughnut": "donut",
}


class NameIndex:
    """Finds the class ids that a name stands for: exactly, or else in another spelling."""

    def __init__(self, labels: Sequence[str]) -> None:
        self._exact: dict[str, list[int]] = {}
        self._folded: dict[str, list[int]] = {}
        self._synonyms: dict[str, list[int]] = {}
        for class_id, label in enumerate(labels):
            self._exact.setdefault(label, []).append(class_id)
            self._folded.setdefault(_fold(label), []).append(class_id)
            self._synonyms.setdefault(_first_synonym(label), []).append(class_id)

    def find(self, name: str) -> list[int]:
        return self._exact.get(name) or self._folded.get(_fold(name)) or self._synonyms.get(_first_synonym(name), [])


def _fold(name: str) -> str:
    folded = re.sub(r"[\s_-]+", "", unicodedata.normalize("NFC", name).casefold())
    return _OTHER_SPELLINGS.get(folded, folded)


def _first_synonym(name: str) -> str:
    """ImageNet's names come as `tench`, `tench, Tinca tinca` and `n01440764 tench`."""
    return _fold(re.sub(r"^n\d{8}[\s_-]+", "", name).partition(", ")[0])
