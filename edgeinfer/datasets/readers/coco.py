"""COCO's JSON: one file for each split, listing its pictures, categories and boxes."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from edgeinfer.api import Detections, InputError, Size
from edgeinfer.datasets.dataset import Box, Boxes, Dataset, Sample, lines_of, split_in
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.readers.coco_shapes import shape_of
from edgeinfer.datasets.shapes import KEYPOINTS
from edgeinfer.documents.text import read_text

MAX_ANNOTATION_BYTES = 1 << 30

_OTHER_TASKS = re.compile(r"(?<![a-z])(captions|keypoints|panoptic|stuff|image_info)")
_ANNOTATION_FOLDERS = ("annotations", "annotation", "labels")


def is_coco(path: Path) -> bool:
    return not _OTHER_TASKS.search(path.name) and _has_annotations(path)


def key_point_files(files: Sequence[Path]) -> list[Path]:
    """COCO keeps key points in files of their own, such as `person_keypoints_val2017.json`."""
    return [file for file in files if "keypoints" in file.name and _has_annotations(file)]


def _has_annotations(path: Path) -> bool:
    text = read_text(path, MAX_ANNOTATION_BYTES)
    is_cut_short = '"file_name"' in text and text.count("{") > text.count("}")
    return '"images"' in text and ('"annotations"' in text or is_cut_short)


def read_coco(files: Sequence[Path], root: Path, beside: Sequence[Path] = ()) -> Dataset:
    """`beside` lists the folder's JSON files, which are searched for key points when those are requested."""
    return replace(_read(files, root, None), read_shapes=partial(_with_shapes, root, beside))


def _with_shapes(root: Path, beside: Sequence[Path], data: Dataset, column: str) -> Dataset:
    files = (key_point_files(beside) if column == KEYPOINTS else []) or data.files_read
    unread = [file for file in (*data.files_read, *data.files_unread) if file not in files]
    return replace(_read(files, root, column), files_unread=unread)


def _read(files: Sequence[Path], root: Path, column: str | None) -> Dataset:
    tree = FileTree(root.absolute().parent if root.absolute().name.lower() in _ANNOTATION_FOLDERS else root)
    names: dict[str, int] = {}
    splits: dict[str, list[Sample]] = {}
    faults: list[str] = []
    for file in files:
        split = split_in(file.relative_to(root).parts)
        if split in splits:
            raise InputError(
                f"{root} has several COCO files for one split, {file.name} among them; name the one to use"
            )
        try:
            splits[split] = _samples(file, tree, column, names, faults)
        except KeyError as error:
            raise InputError(f"{file}: an entry lacks its {error}; export the data set as COCO again") from None
        except (TypeError, ValueError, AttributeError, OverflowError) as error:
            raise InputError(f"{file}: this is not sound COCO JSON ({error}); export it again") from None
    return Dataset("COCO", Detections.kind, list(names), splits, faults, files, shape=column)


def _parse(text: str, file: Path) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: this is not valid JSON ({error.msg}); is it whole?") from None
    except RecursionError:
        raise InputError(f"{file}: it is nested too deeply to be COCO JSON") from None


def _samples(file: Path, tree: FileTree, column: str | None, names: dict[str, int], faults: list[str]) -> list[Sample]:
    """Ids are compared as text, since some tools write them as numbers in one place and as text in another."""
    text = read_text(file, MAX_ANNOTATION_BYTES)
    data, lines = _parse(text, file), lines_of(r'"bbox"\s*:', text)
    for key, title in (("images", "file_name"), ("categories", "name")):
        seen: dict[str, Any] = {}
        for each in data[key]:
            if (other := seen.setdefault(str(each["id"]), each.get(title))) != each.get(title):
                raise InputError(f"{file}: {other} and {each[title]} both have the id {each['id']}; give each its own")
    categories = sorted(data["categories"], key=lambda each: int(each["id"]))
    # Roboflow lists the parent of all the categories as one of them.
    used = {str(each["category_id"]) for each in data["annotations"]}
    categories = [
        each
        for each in categories
        if str(each["id"]) in used or each.get("supercategory") != "none" or not _is_parent(each, categories)
    ]
    if unnamed := [each["id"] for each in categories if each["name"] in (None, "")]:
        raise InputError(f"{file}: category {unnamed[0]} has no name; give it one")
    class_ids = {str(each["id"]): names.setdefault(str(each["name"]).strip(), len(names)) for each in categories}
    images = {str(image["id"]): image for image in data["images"]}
    sizes = {key: _size(image) for key, image in images.items()}
    categories_by_id = {str(each["id"]): each for each in categories}
    boxes = defaultdict(list)
    for index, each in enumerate(data["annotations"]):
        line = f":{lines[index]}" if len(lines) == len(data["annotations"]) else ""
        origin = f"{file}{line}: annotations[{index}]"
        image, category = str(each["image_id"]), str(each["category_id"])
        if image not in images or category not in class_ids:
            unknown = f"image {image}" if image not in images else f"category {category}"
            faults.append(f"{origin} is for {unknown}, which the file doesn't list; add it")
            continue
        x, y, width, height = map(float, each["bbox"])
        if not (math.isfinite(x + y + width + height) and min(width, height) >= 0):
            faults.append(f"{origin} has no valid bbox; expected x, y, width and height")
            continue
        try:
            shape = shape_of(each, categories_by_id[category], sizes[image], column) if column else None
        except ValueError as error:
            faults.append(f"{origin} has no valid {error}")
            continue
        crowd = str(each.get("iscrowd")).lower() in ("1", "true")
        boxes[image].append(Box(class_ids[category], (x, y, x + width, y + height), crowd, origin=origin, shape=shape))
    samples = []
    for key, image in images.items():
        path = tree.picture_for(image["file_name"], file) or tree.root / image["file_name"].lstrip("/")
        samples.append(Sample.of_file(path, Boxes(boxes[key], sizes[key])))
    return samples


def _size(image: Any) -> Size | None:
    size = Size(*(int(float(image.get(side) or 0)) for side in ("width", "height")))
    return size if min(size) > 0 else None


def _is_parent(category: Any, categories: Sequence[Any]) -> bool:
    return any(each.get("supercategory") == category["name"] for each in categories)
