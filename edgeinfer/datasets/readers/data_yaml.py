"""Ultralytics' data.yaml: the classes, and each split's folders or lists. Its paths are often another machine's."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from edgeinfer.datasets.dataset import Dataset, split_in
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.name_lists import NameLists
from edgeinfer.datasets.readers.yolo import in_labelled_folders, read_yolo
from edgeinfer.datasets.split_lists import MAX_LIST_BYTES, Locator, lines_in, split_pictures, warn_of_overlap
from edgeinfer.documents.labels import labels_from
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.text import read_text
from edgeinfer.documents.yaml_reader import read_yaml

log = logging.getLogger(__name__)

_SPLIT_KEYS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}


def is_data_yaml(path: Path) -> bool:
    return bool(re.search(r"""(?m)^\W*names["']?\s*:""", read_text(path)))


def read_data_yaml(path: Path) -> Dataset:
    document = read_yaml(path)
    data = document.data if isinstance(document.data, dict) else {}
    try:
        names = labels_from(data.get("names"))
    except ValueError as error:
        document.problems.add(("names",), str(error))
    if data.get("nc") and not document.problems.found and data["nc"] != str(len(names)):
        document.problems.add(("nc",), f"there are {len(names)} names; make the two agree")
    for key in data:
        if key not in _SPLIT_KEYS and str(key).lower() in _SPLIT_KEYS:
            document.problems.add((key,), "write this key in lower case")
    document.problems.raise_if_any()
    splits: dict[str, list[Path]] = {}
    missing = []
    taken: dict[Path, str] = {}
    for key, split in _SPLIT_KEYS.items():
        if value := data.get(key):
            entries = map(str, value if isinstance(value, list) else [value])
            places = [_find(path, str(data.get("path") or ""), entry, taken) for entry in entries]
            if not all(places):
                missing.append(key)
                continue
            pictures = [picture for place in places if place for picture in _pictures(place, path.parent)]
            if splits.setdefault(split, pictures) != pictures:
                document.problems.add((key,), "another key gives the validation split too; remove one")
    for key in missing:
        if splits:
            log.warning("%s: the pictures of `%s` are not there, so that split is left out", path, key)
        else:
            document.problems.add((key,), "there is no such folder or list; give it relative to this file")
    document.problems.raise_if_any()
    if splits.get("train") != splits.get("val"):  # Small samples give one folder for both on purpose.
        warn_of_overlap({split: set(pictures) for split, pictures in splits.items()})
    if not splits:
        tree = FileTree(path.parent)
        splits = split_pictures(tree, tree.pictures, labelled=in_labelled_folders(tree.pictures))
    pose_config = path if "kpt_shape" in data else None
    return read_yolo(splits, NameLists(path.parent, stated=path), path, path, pose_config=pose_config)


def _find(config: Path, stated_root: str, entry: str, taken: dict[Path, str]) -> Path | None:
    """Locates a split's folder or list. `taken` maps each path found so far to the entry that it was found for."""
    stated_root, entry = (each.replace("\\", "/") for each in (stated_root, entry))
    here, homes = config.parent, [config.parent / folder for folder in ("", "datasets", "../datasets")]
    names = (entry.removeprefix("../"), entry)  # Roboflow starts each entry with a needless `../`.
    is_full = bool(re.match(r"/|~|[A-Za-z]:", entry))
    parts = [
        part for part in PurePosixPath("" if is_full else stated_root, entry).parts if part not in ("/", "//", "..")
    ]
    endings = [Path(*parts[start:]) for start in range(len(parts))]
    own = PurePosixPath(names[0]).parts
    longer = [ending for ending in endings if len(ending.parts) > len(own)]
    # A short ending such as `images` could be any split's.
    shorter = [ending for ending in endings[len(longer) :] if split_in(ending.parts[-2:]) == split_in(own[-2:])]
    stated = [home / stated_root / name for name in names for home in homes]
    options = [
        *stated[:3],
        *(here / ending for ending in longer),
        here / names[0],
        *stated[3:],
        here / entry,
        *(home / ending for ending in longer for home in homes[1:]),
    ]
    found = next(filter(_exists, options), None)
    if not found and (is_full or len(own) > 1):
        guesses = (home / ending for ending in shorter for home in homes)
        found = next((each for each in guesses if _exists(each) and taken.get(normalized(each), entry) == entry), None)
    if found:
        taken[normalized(found)] = entry
        if found not in stated:
            log.info("%s: %s is taken to be %s", config, PurePosixPath(stated_root, entry), found)
    return found


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except PermissionError:  # The path may be from the author's machine, such as /root/data.
        return False


def _pictures(place: Path, root: Path) -> Iterator[Path]:
    if place.is_dir():
        yield from FileTree(place).pictures
        return
    locator = None
    for _, line in lines_in(read_text(place, MAX_LIST_BYTES)):
        options = [place.parent / line, root / line, root / line.removeprefix("data/")]  # The last is CVAT's.
        if not (found := next(filter(_exists, options), None)):
            locator = locator or Locator(
                in_labelled_folders(FileTree(place.parent).pictures or FileTree(root).pictures)
            )
            found = locator.find(line, place)
        yield found or options[0]
