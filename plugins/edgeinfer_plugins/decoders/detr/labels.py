"""Fitting labels to a DETR's columns, which may be COCO's ids with their gaps, or have one to spare."""

from __future__ import annotations

from edgeinfer.api import Head, Metadata, ModelError, how_to_set
from edgeinfer.documents import is_background, with_coco_gaps

COCO_IDS = 91
_UNUSED = "???"


def fit_to_columns(head: Head, class_count: int, *, has_no_object: bool) -> list[Metadata]:
    labels, offset = tuple(head.facts.get("labels", ())), head.facts.get("label_offset")
    if not labels or offset:
        return []
    if (class_count, len(labels), labels[0].lower(), labels[-1].lower()) == (COCO_IDS, 80, "person", "toothbrush"):
        return [Metadata("with the gaps in COCO's ids", {"labels": (_UNUSED, *with_coco_gaps(labels))})]
    if has_no_object and len(labels) == class_count + 1 and _is_no_object(labels[-1]):
        return [Metadata("without the last, which stands for no object", {"labels": labels[:-1]})]
    if not has_no_object and len(labels) == class_count - 1:
        if offset is None:
            raise ModelError(
                f"it has {class_count} columns for {len(labels)} labels, as RF-DETR has, and doesn't show which is the "
                f"spare one. If its first class is 0: {how_to_set('label_offset', '0')} If it is 1, give -1"
            )
        return [Metadata("with a spare last column", {"labels": (*labels, _UNUSED)})]
    return []


def _is_no_object(label: str) -> bool:
    return is_background(label) or "".join(filter(str.isalpha, label.lower())) == "noobject"
