"""Class folders in which one class is the good pictures, and every other a kind of defect, as MVTec lays them out."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from edgeinfer.api import Anomaly, Classes, InputError
from edgeinfer.datasets import UnlabelledError, open_dataset
from edgeinfer.datasets.dataset import UNSPLIT, Dataset, Sample
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.label_files import few

GOOD = ("good", "ok", "normal")


def is_good(name: str) -> bool:
    return name.casefold() in GOOD


def as_defects(data: Dataset) -> Dataset:
    if data.kind != Classes.kind or not any(map(is_good, data.names)):
        raise InputError(
            f"an anomaly model needs a folder called good, but the data has {few(data.names)}; "
            "put the good pictures, or their folders, in one of that name"
        )
    return replace(data, kind=Anomaly.kind)


def good_pictures(path: Path) -> tuple[list[Sample], Dataset | None]:
    """The good pictures to train on, and the data set if its `test` split has both good pictures and defects."""
    try:
        data = open_dataset(path, log_files=False)
    except UnlabelledError:
        if not (pictures := FileTree(path).pictures if path.is_dir() else []):
            raise InputError(f"{path} holds no pictures; name a folder of good ones") from None
        return [Sample.of_file(each, 0) for each in pictures], None
    data = as_defects(data)
    kinds = {is_good(data.names[n]) for each in data.splits.get("test", ()) for n in each.class_ids}
    samples = [each for split in ("train", UNSPLIT) for each in data.splits.get(split, ())]
    if not (good := [each for each in samples if is_good(data.names[each.class_ids[0]])]):
        raise InputError(f"{path} has good pictures only in its held-out splits; put some in train/good")
    return good, data if len(kinds) == 2 else None
