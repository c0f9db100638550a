"""Matching a data set's classes to a model's."""

from __future__ import annotations

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from edgeinfer.api import ModelError, how_to_set
from edgeinfer.documents.abridge import abridge
from edgeinfer.documents.labels import UNUSED, is_background
from edgeinfer.documents.names import NameIndex

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassMatch:
    """Maps the data set's and the model's class ids to the scored classes, which have the data set's names."""

    from_data: Mapping[int, str]
    from_model: Mapping[int, str]
    only_in_data: Sequence[str]
    only_in_model: Sequence[str]
    by_index: Mapping[str, str]
    """Data set names that were paired with a model's label by index alone, each with that label."""


def match_classes(names: Sequence[str], labels: Sequence[str] | None) -> ClassMatch:
    labels = labels or [str(n) for n in range(len(names))]
    unnamed = all(label == str(n) for n, label in enumerate(labels))
    index = NameIndex(labels)
    numbered = [int(name) for name in names if name.isdecimal() and (unnamed or not index.find(name))]
    if numbered and (is_background(labels[0]) or (min(numbered), max(numbered)) == (1, len(labels))):
        raise ModelError(
            "the data set's classes are only numbers, which may be one off from the model's ids. "
            "Name the data set's classes as the model's labels do"
        )
    found = {n: ids for n, name in enumerate(names) if name != UNUSED and (ids := _find(name, index, len(labels)))}
    # Of two classes with one name, such as the bird and the machine called crane, take the one in the same place.
    same_count = len(names) == len(labels)
    in_place = {n for n, ids in found.items() if n in ids} if same_count else set()
    by_index = {}
    if same_count and (len(in_place) * 2 > len(names) or (unnamed and not found)):
        found |= {n: [n] for n in in_place}
        taken = {each for ids in found.values() for each in ids}
        by_index = {n: [n] for n in range(len(names)) if n not in found and n not in taken and names[n] != UNUSED}
        if unnamed and not in_place:
            log.warning("the model has no labels, so its classes are taken to be in the data set's order")
    if not (found or by_index):
        raise ModelError(
            f"none of the data set's classes ({_few(names)}) is among the model's ({_few(labels)}). "
            + how_to_set("labels", "FILE")
        )
    from_model: dict[int, str] = {}
    from_data = {}
    for n, ids in sorted((found | by_index).items()):
        name = names[n] if names[n] not in from_model.values() or ids[0] in from_model else f"{names[n]} ({n})"
        from_data[n] = from_model.setdefault(ids[0], name)
        from_model |= dict.fromkeys(ids, from_data[n])
        if from_data[n] != name:
            log.warning("%s and %s both match the model's %s, and count as one", from_data[n], name, labels[ids[0]])
        elif len(ids) > 1:
            log.warning("the model has %d classes that match %s, and all count as that class", len(ids), name)
    return ClassMatch(
        from_data,
        from_model,
        [name for n, name in enumerate(names) if n not in from_data and name != UNUSED],
        [label for n, label in enumerate(labels) if n not in from_model and (unnamed or not label.isdecimal())],
        {}
        if unnamed
        else {names[n]: labels[n] for n in by_index} | {str(n): labels[n] for n in numbered if n < len(labels)},
    )


def _find(name: str, index: NameIndex, class_count: int) -> list[int]:
    if name.isdecimal():
        return index.find(name) or ([int(name)] if int(name) < class_count else [])
    return index.find(name) or index.find(re.sub(r"^\d+[\s._-]+", "", name))


def _few(names: Sequence[str]) -> str:
    return ", ".join(abridge(names, 3, "..."))
