"""YOLO's layout: a text file for each picture, with a class and a box in fractions on each line."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from edgeinfer.api import Detections, InputError
from edgeinfer.datasets.dataset import Box, Boxes, Dataset, Sample
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.key_points import has_key_points
from edgeinfer.datasets.label_files import few, is_yolo, with_unread
from edgeinfer.datasets.name_lists import (
    PICTURE_FOLDERS,
    USUAL_LISTS,
    MergedNames,
    NameLists,
    is_name_list,
    is_outdated,
    reorders,
)
from edgeinfer.datasets.readers.yolo_shapes import states_key_points, with_shapes
from edgeinfer.datasets.split_lists import is_obj_data, read_obj_data, split_pictures
from edgeinfer.documents.labels import MAX_LABELS
from edgeinfer.documents.text import read_text

log = logging.getLogger(__name__)

_OVERHANG = 0.5


def has_label_files(tree: FileTree) -> bool:
    return any(map(is_yolo, filter(None, map(_label_file, tree.pictures))))


def in_labelled_folders(pictures: Sequence[Path]) -> list[Path]:
    """Leaves out folders with no label file at all, which often hold copies."""
    folders: set[Path] = set()
    for picture in pictures:
        if picture.parent not in folders and _label_file(picture):
            folders.add(picture.parent)
    return [picture for picture in pictures if picture.parent in folders]


def read_yolo_folders(tree: FileTree, obj_data: Path | None = None) -> Dataset:
    described = [read_obj_data(file, tree) for file in ([obj_data] if obj_data else filter(is_obj_data, tree.files))]
    described = [each for each in described if each.lists] or described[: len(described) == 1]
    if len({each.path.parent for each in described}) < len(
        {(each.path.parent, *each.lists.values(), each.names) for each in described}
    ):
        raise InputError(f"{tree.root} holds {few(each.path for each in described)}; name one of them")
    inside = list(filter(is_name_list, tree.files))
    usual = [file for file in inside if file.name in USUAL_LISTS]
    stated = described[0].names if len(described) == 1 else None
    splits = split_pictures(tree, tree.pictures, described, in_labelled_folders(tree.pictures))
    lists = NameLists(tree.root, usual or inside, stated)
    return read_yolo(splits, lists, stated or next(iter(usual), None), tree.root)


def _label_file(picture: Path) -> Path | None:
    return next(filter(Path.is_file, _label_places(picture)), None)


def _label_places(picture: Path) -> list[Path]:
    places = [folder / picture.name for folder in _label_folders(picture.absolute().parent)]
    return [place.with_suffix(suffix) for suffix in (".txt", ".TXT") for place in (*places, picture)]


def _label_folders(pictures: Path) -> list[Path]:
    parts = pictures.parts
    last = max((n for n, part in enumerate(parts) if part.lower() in PICTURE_FOLDERS), default=None)
    return [] if last is None else [Path(*parts[:last], name, *parts[last + 1 :]) for name in ("labels", "Labels")]


def read_yolo(
    pictures: Mapping[str, Sequence[Path]],
    lists: NameLists,
    main_list: Path | None,
    origin: Path,
    *,
    pose_config: Path | None = None,
) -> Dataset:
    """The classes are in the order of `main_list`, or else of the first list that is used.

    `pose_config` is a data.yaml that has `kpt_shape`.
    """
    labels = {file: label for files in pictures.values() for file in files if (label := _label_file(file))}
    if not labels:
        raise InputError(f"{origin}: no picture has a .txt file of labels beside it or under labels/; check the layout")
    own = {file: lists.nearest(label.parent, file.parent) for file, label in labels.items()}
    used = [each for each in dict.fromkeys(own.values()) if each]
    main_list = main_list or next(iter(used), None)
    pose_config = pose_config or next(filter(states_key_points, used), None)
    key_points = bool(pose_config) or has_key_points(list(labels.values()))
    users = defaultdict(list)
    for file, label in labels.items():
        users[own[file]].append(label)

    def ids_of(listed: Path) -> set[int]:
        return {row.class_id for label in users[listed] for row in _rows(label, None, key_points, [])}

    lists.settle_blank_lines([main_list, *used] if main_list else used, ids_of)
    merged = MergedNames(first := lists.names_in(main_list) if main_list else ())
    if differing := [each for each in used if lists.names_in(each) != first[: len(lists.names_in(each))]]:
        versions = set(map(lists.names_in, used))
        if (
            main_list == lists.stated
            and len(versions) == 1
            and len(only := versions.pop()) == len(first)
            and not reorders(only, first)
        ):
            log.warning("%s names the classes differently from %s; the latter is used", few(differing), main_list)
            differing = []
        elif main_list == lists.stated:
            if all(is_outdated(lists.names_in(each), first, ids_of(each)) for each in differing):
                log.warning(
                    "the class names in %s are used, since the ids in use don't fit %s", main_list, few(differing)
                )
                differing = []
            else:
                log.warning(
                    "%s disagrees with %s, and is taken for the labels near it; remove it if it is out of date",
                    *(few(differing), main_list),
                )
        else:
            log.info("the lists of classes differ, so each label file is read with the nearest list: %s", few(used))
    by_own_list = set(differing)
    id_of = cache(lambda listed, class_id: merged.id_of(lists.names_in(listed), class_id) if listed else class_id)
    splits = {}
    faults: list[str] = []
    for split, files in pictures.items():
        labelled = {}
        for file in filter(labels.__contains__, files):
            listed = own[file] if own[file] in by_own_list else main_list  # A list may be an earlier, shorter one.
            rows = _rows(labels[file], lists.names_in(listed) if listed else None, key_points, faults)
            labelled[file] = [row._replace(class_id=id_of(listed, row.class_id)) for row in rows]
        if not labelled:  # Such as a test split whose labels are withheld.
            log.warning(
                "none of the %d pictures of the %s split has a label file, so it is left out", len(files), split
            )
            continue
        if bare := sum(file not in labelled for file in files):
            log.warning("%d pictures of the %s split have no label file, and count as having no objects", bare, split)
        splits[split] = [Sample.of_file(file, Boxes(labelled.get(file, ()), fractions=True)) for file in files]
    highest = max((n for samples in splits.values() for each in samples for n in each.class_ids), default=-1)
    names = tuple(merged.names) or [str(n) for n in range(highest + 1)]
    data = Dataset("YOLO", Detections.kind, names, splits, faults, list(dict.fromkeys(labels.values())))
    by_name = {str(file): label for file, label in labels.items()}
    data = replace(data, read_shapes=partial(with_shapes, by_name, key_points, pose_config))
    homes = dict.fromkeys(file.parent for files in pictures.values() for file in files)
    folders = [folder for home in homes for folder in (home, *_label_folders(home.absolute()))]
    return with_unread(data, (file for folder in folders for file in sorted(folder.glob("[!.]*.txt"))))


def _rows(path: Path, names: Sequence[str] | None, key_points: bool, faults: list[str]) -> list[Box]:
    rows = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            if line.strip():
                box = _box(line.split()[: 5 if key_points else None], len(names) if names else MAX_LABELS)
                rows.append(box._replace(origin=f"{path}:{number}"))
        except ValueError as error:
            faults.append(f"{path}:{number}: {error}")
    return rows


def _box(words: list[str], class_count: int) -> Box:
    try:
        class_id, *values = (float(word.replace(",", ".")) for word in words)  # Some locales write 0,5.
    except ValueError:
        values = []
    if not (len(values) == 4 or (len(values) >= 6 and len(values) % 2 == 0)) or not all(map(math.isfinite, values)):
        raise ValueError("expected `class x y width height`, or a class and a polygon, with spaces between")
    if not (class_id.is_integer() and 0 <= class_id < class_count):
        raise ValueError(f"there is no class {words[0]}; the ids run from 0 to {class_count - 1}")
    if max(values) > 1 + _OVERHANG:
        raise ValueError("these look like pixels; YOLO's boxes are fractions of the picture, from 0 to 1")
    if len(values) > 4:
        xs, ys = values[::2], values[1::2]
        return Box(int(class_id), (min(xs), min(ys), max(xs), max(ys)))
    x, y, width, height = values
    if min(width, height) < 0:
        raise ValueError("a box's width and height can't be negative")
    return Box(int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
