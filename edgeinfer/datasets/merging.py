"""Several data sets as one, with their classes joined by name."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from edgeinfer.api import Detections, InputError
from edgeinfer.datasets.dataset import UNSPLIT, Boxes, Dataset, Sample
from edgeinfer.datasets.label_files import few
from edgeinfer.documents.names import NameIndex

log = logging.getLogger(__name__)


def merged(parts: Mapping[Path, Dataset]) -> Dataset:
    """Keeps the `val` splits only if every part has one. Otherwise they join `train`, and are drawn anew from it."""
    (first_path, first), *others = parts.items()
    if not others:
        return first
    if odd := next((path for path, each in others if each.kind != first.kind), None):
        raise InputError(f"{first_path} has {first.kind}, and {odd} has {parts[odd].kind}; train on one kind")
    keeps_val = all(each.splits.get("val") and each.splits.get("train") for each in parts.values())
    if not keeps_val and any(each.splits.get("val") for each in parts.values()):
        log.info("not all of the data has a val split, so the validation pictures are drawn from all of it")
    names: list[str] = []
    splits: dict[str, list[Sample]] = defaultdict(list)
    for data in parts.values():
        index = NameIndex(names)
        class_ids = [_id_of(name, index, names) for name in data.names]
        for split, samples in data.splits.items():
            is_pooled = split == UNSPLIT or (split == "val" and not keeps_val)
            splits["train" if is_pooled else split] += [_renumbered(each, class_ids) for each in samples]
    for path, data in parts.items() if first.kind == Detections.kind else ():
        index = NameIndex(data.names)
        if lacking := [name for name in names if not index.find(name)]:
            log.warning(
                "%s has no class %s, so any that its pictures show are learnt as background", path, few(lacking)
            )
    return Dataset(
        " and ".join(dict.fromkeys(each.format for each in parts.values())),
        first.kind,
        names,
        dict(splits),
        [fault for each in parts.values() for fault in each.faults],
        [file for each in parts.values() for file in each.files_read],
        [file for each in parts.values() for file in each.files_unread],
    )


def _id_of(name: str, earlier: NameIndex, names: list[str]) -> int:
    if found := earlier.find(name):
        if names[found[0]] != name:
            log.info("%s is merged into the class %s", name, names[found[0]])
        return found[0]
    names.append(name)
    return len(names) - 1


def _renumbered(sample: Sample, class_ids: Sequence[int]) -> Sample:
    if isinstance(truth := sample.truth, Boxes):
        rows = [row._replace(class_id=class_ids[row.class_id]) for row in truth.rows]
        return replace(sample, truth=replace(truth, rows=rows))
    return replace(sample, truth=class_ids[truth]) if isinstance(truth, int) else sample
