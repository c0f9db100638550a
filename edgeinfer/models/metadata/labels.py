"""Fitting labels to a model's classes, and finding classes by name."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from edgeinfer.api import Metadata, ModelError, how_to_set, suggest
from edgeinfer.documents.labels import UNUSED, is_background, with_coco_gaps
from edgeinfer.documents.names import NameIndex
from edgeinfer.models.metadata.facts import Facts
from edgeinfer.models.metadata.options import KnownLabels

log = logging.getLogger(__name__)


def shifted_labels(facts: Mapping[str, Any]) -> tuple[str, ...] | None:
    if "labels" not in facts:
        return None
    labels: tuple[str, ...] = tuple(facts["labels"])
    offset: int = facts.get("label_offset", 0)
    return (UNUSED,) * -offset + labels[max(offset, 0) :]


def card_under(options: Mapping[str, Any], card: Metadata) -> Metadata:
    """A card's offset belongs to its own labels, and carries over only to others that are numbered alike."""
    given, own, offset = options.get("labels"), card.values.get("labels"), card.values.get("label_offset")
    if not (given and own) or offset is None or "label_offset" in options or len(given) == len(own):
        return card
    if is_background(given[0]) != is_background(own[0]):
        return Metadata(card.origin, {**card.values, "label_offset": None})
    if offset:
        log.warning("the card's label_offset of %s also shifts the labels that you gave; give your own if not", offset)
    return card


def fit_labels(facts: Facts, class_count: int | None, model: str) -> tuple[str, ...] | None:
    """A name for each class, which is its number where it has no other. None if not even the count is known."""
    if isinstance(facts.get("labels"), KnownLabels) and "label_offset" not in facts:
        _renumber(facts, class_count)
    labels = shifted_labels(facts)
    if labels is None:
        if lost := facts.get("lost_labels"):
            fault = f"its metadata should hold its labels ({lost}), and they are missing, as when a file is cut short"
            if "self_test_rows" not in facts:  # A bundle's hashes show that it is as it was packed.
                raise ModelError(f"{fault}. Copy it again, or give the labels. {how_to_set('labels', 'FILE')}")
            log.warning("the classes of %s go by number: %s", model, fault)
        return None if class_count is None else tuple(map(str, range(class_count)))
    if class_count is None and facts.is_users("labels") and "label_offset" not in facts:
        if is_background(labels[0]):
            raise ModelError(
                "its labels count from 1 or start with a background class, and it doesn't show whether its own ids "
                f"do. If its first real class is 0: {how_to_set('label_offset', '1')} If that is 1, give 0"
            )
        log.warning("%s doesn't show how many classes it has, so its labels can't be checked", model)
    if class_count is not None and len(labels) != class_count:
        surplus = len(labels) - class_count
        offset = how_to_set("label_offset", str(facts.get("label_offset", 0) + surplus))
        fixes = {
            1: f"If the first label is a background class, or the ids count from 1: {offset} "
            "If the names themselves start with numbers, give them as a JSON list",
            -1: f"If the model's first class is a background class: {offset}",
        }
        raise ModelError(
            f"it has {class_count} classes, but there are {len(labels)} labels in {facts.origin('labels')}. "
            + fixes.get(surplus, f"Give the labels that it was trained with, with {UNUSED} for any unused row")
        )
    return tuple(str(class_id) if label == UNUSED else label for class_id, label in enumerate(labels))


def _renumber(facts: Facts, class_count: int | None) -> None:
    names = facts["labels"]
    gapped = with_coco_gaps(names) if len(names) == 80 else ()
    for labels in [gapped, (UNUSED, *gapped)] if gapped else [("background", *names)]:
        if len(labels) == class_count:
            facts.overrule(f"{facts.origin('labels')}, numbered for its {class_count} classes", labels=labels)


def find_classes(names: Iterable[str], labels: Sequence[str] | None) -> frozenset[int]:
    """By name, or else by number. Raises `ValueError` with the fix."""
    index = NameIndex(labels or ())
    class_ids: set[int] = set()
    for name in names:
        if found := index.find(name):
            class_ids.update(found)
        elif name.isdecimal() and (labels is None or int(name) < len(labels)):
            class_ids.add(int(name))
        elif labels is None or all(label.isdecimal() for label in labels):
            fix = f"{how_to_set('labels', 'FILE')} For COCO's 80 classes, FILE is `coco`"
            raise ValueError(f"the model has no class {name}, as its classes go by number. {fix}")
        else:
            raise ValueError(f"the model has no class {name}; {suggest(name, labels)}")
    return frozenset(class_ids)
