"""LabelMe: a JSON file for each picture, whose shapes are read as the boxes around them."""

from __future__ import annotations

import base64
import json
import logging
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from edgeinfer.api import Detections, InputError, Picture, Size
from edgeinfer.datasets.dataset import Box, Boxes, Dataset, Sample, lines_of
from edgeinfer.datasets.file_tree import FileTree, fold
from edgeinfer.datasets.label_files import few
from edgeinfer.datasets.split_lists import split_pictures
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import natural_key
from edgeinfer.vision.pictures import StoredPicture

log = logging.getLogger(__name__)

MAX_FILE_BYTES = 256 << 20

_WITHOUT_AREA = ("point", "points", "line")
_NO_CLASSES = ("__ignore__", "_background_")


class _Annotation(NamedTuple):
    file: Path
    boxes: list[tuple[str, Box]]
    size: Size | None


def read_labelme(tree: FileTree, files: Sequence[Path]) -> Dataset:
    beside = {file.with_suffix(""): file for file in tree.pictures}
    known = {normalized(file): file for file in tree.pictures}
    paired = {file.parent for file in files if file.with_suffix("") in beside}
    found: dict[Path, _Annotation] = {}
    faults: list[str] = []
    notes: dict[str, list[str]] = defaultdict(list)
    for file in files:
        data, lines = _parse(file)
        stated = str(data.get("imagePath") or file.with_suffix(".jpg").name).replace("\\", "/")
        # Files get renamed in pairs, and the name inside is then out of date.
        own = beside.get(file.with_suffix("")) or known.get(normalized(file.with_suffix("")))
        exact = known.get(normalized(file.parent / stated))
        picture = exact if exact and (not own or exact.stem == file.stem) else own
        if not picture and data.get("imageData"):
            picture = file
        if not picture:
            picture = tree.picture_for(file.name, file) or tree.picture_for(PureWindowsPath(stated).name, file)
            # If this folder's JSON files sit beside their pictures, a namesake in another folder is not a match.
            if picture and picture.parent != file.parent and file.parent in paired:
                continue
        if picture in found:
            raise InputError(
                f"{found[picture].file} and {file} are both for {picture}; remove one, or restore its picture"
            )
        if picture:
            found[picture] = _Annotation(file, _boxes(data["shapes"], file, lines, faults, notes), _size(data, file))
    if not found:
        raise InputError(
            f"the pictures of the LabelMe files in {tree.root} are not there; name the folder that holds both"
        )
    embedded = {picture.stem for picture, each in found.items() if picture == each.file}
    if bare := [file for file in tree.pictures if file not in found and file.stem not in embedded]:
        note = "pictures have no JSON file and are left out; for a background, save a JSON file with no shapes"
        notes[note] += map(str, bare)
    for note, places in notes.items():
        log.warning("%d %s (%s)", len(places), note, few(places))
    names = sorted({name for each in found.values() for name, _ in each.boxes}, key=natural_key)
    spellings = Counter(map(fold, names))
    if alike := [name for name in names if spellings[fold(name)] > 1]:  # Each label is typed by hand.
        log.warning(
            "labels that differ only in case are separate classes (%s); if they are one, rename them", few(alike)
        )
    class_ids = {name: class_id for class_id, name in enumerate(names)}

    def sample(picture: Path) -> Sample:
        file, boxes, size = found[picture]
        truth = Boxes([box._replace(class_id=class_ids[name]) for name, box in boxes], size)
        return Sample(str(file), partial(_embedded, file), truth) if picture == file else Sample.of_file(picture, truth)

    splits = split_pictures(tree, list(found))
    read = list(dict.fromkeys(found[picture].file for each in splits.values() for picture in each))
    samples = {split: list(map(sample, each)) for split, each in splits.items()}
    return Dataset("LabelMe", Detections.kind, names, samples, faults, read)


def _parse(file: Path) -> tuple[dict[str, Any], list[int]]:
    """The file's JSON, and the line number of each shape."""
    text = read_text(file, MAX_FILE_BYTES)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: this is not valid JSON ({error.msg}); is it whole?") from None
    except (RecursionError, ValueError):
        data = None
    if not (isinstance(data, dict) and isinstance(data.get("shapes"), list)):
        raise InputError(f"{file}: it has no list of `shapes`; save it again in LabelMe")
    return data, lines_of(r'"points"\s*:', text)


def _size(data: dict[str, Any], file: Path) -> Size | None:
    try:
        size = Size(*(int(float(data.get(side) or 0)) for side in ("imageWidth", "imageHeight")))
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{file}: imageWidth or imageHeight is not a number; save it again in LabelMe") from None
    return size if min(size) > 0 else None


def _boxes(
    shapes: list[Any], file: Path, lines: list[int], faults: list[str], notes: dict[str, list[str]]
) -> list[tuple[str, Box]]:
    boxes: list[tuple[str, Box]] = []
    groups: dict[tuple[str, str, bool], int] = {}
    for index, shape in enumerate(shapes):
        origin = f"{file}:{lines[index]}" if len(lines) == len(shapes) else f"{file}: shape {index + 1}"
        try:
            label, kind = shape["label"], shape.get("shape_type")
            if not (isinstance(label, str | int) and (name := unicodedata.normalize("NFC", str(label).strip()))):
                raise ValueError
            if kind in _WITHOUT_AREA or name in _NO_CLASSES:
                notes["shapes are points, lines or background, and are left out"].append(origin)
                continue
            boxes.append((name, Box(0, _bounds(shape["points"], kind), origin=origin)))
        except (KeyError, TypeError, ValueError, OverflowError):
            faults.append(f"{origin}: a shape needs a label and two or more points of x and y; draw it again")
            continue
        if shape.get("group_id") is not None:
            is_box = kind == "rectangle"
            if (first := groups.setdefault((name, str(shape["group_id"]), is_box), len(boxes) - 1)) == len(boxes) - 1:
                continue
            if is_box:
                notes["rectangles share a label and a group_id with another, and each stays a box"].append(origin)
            else:  # The parts of one object, as in LabelMe's own export to COCO.
                whole, part = boxes[first][1], boxes.pop()[1]
                corners = whole.corners[:2], whole.corners[2:], part.corners[:2], part.corners[2:]
                boxes[first] = name, whole._replace(corners=_bounds(corners, None))
    return boxes


def _bounds(stated: Any, kind: Any) -> tuple[float, float, float, float]:
    points = [(float(x), float(y)) for x, y in stated]
    if len(points) < 2 or not all(math.isfinite(x + y) for x, y in points):
        raise ValueError
    if kind == "circle":  # Its centre, and a point on its edge.
        (x, y), radius = points[0], math.dist(points[0], points[1])
        return x - radius, y - radius, x + radius, y + radius
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def _embedded(file: Path) -> Picture:
    try:
        return StoredPicture(base64.b64decode(_parse(file)[0]["imageData"]))
    except (TypeError, ValueError):
        raise InputError("its imageData is damaged; put the picture beside it") from None
