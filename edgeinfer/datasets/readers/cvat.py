"""CVAT's own XML for images: the box around each shape, or a tag for each picture."""

from __future__ import annotations

import logging
import math
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from edgeinfer.api import Classes, Detections, InputError, Size
from edgeinfer.datasets.dataset import Box, Boxes, Dataset, Sample, split_in
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.label_files import few, peek, read_xml
from edgeinfer.datasets.readers.coco import MAX_ANNOTATION_BYTES

log = logging.getLogger(__name__)

_SHAPES = ("box", "polygon", "ellipse", "mask")


def is_cvat(path: Path) -> bool:
    return "<annotations>" in (start := peek(path)) and "<version>" in start


def read_cvat(tree: FileTree, files: Sequence[Path]) -> Dataset:
    if len(files) > 1:
        raise InputError(f"{tree.root} holds several exports of CVAT ({few(files)}); name the one to use")
    try:
        return _read(tree, files[0], read_xml(files[0], MAX_ANNOTATION_BYTES))
    except (KeyError, ValueError) as error:
        raise InputError(f"{files[0]}: this is not valid CVAT XML ({error}); export it again") from None


def _read(tree: FileTree, file: Path, root: ElementTree.Element) -> Dataset:
    if not (images := root.findall("image")):
        raise InputError(f"{file} has tracks, and no pictures; export it as `CVAT for images`")
    has_boxes = any(root.find(f"image/{shape}") is not None for shape in _SHAPES)
    stated = [each.text or "" for each in root.iterfind("meta//labels/label/name")]
    names = list(dict.fromkeys([*stated, *(each.attrib["label"] for each in root.iterfind("image/*[@label]"))]))
    splits, untagged = defaultdict(list), []
    for image in images:
        name, tags = image.attrib["name"], image.findall("tag")
        if not has_boxes and len(tags) != 1:
            untagged.append(name)
            continue
        size = Size(*(int(image.attrib[side]) for side in ("width", "height")))
        rows = list(_boxes_in(image, names, f"{file}: {name}"))
        truth = Boxes(rows, size) if has_boxes else names.index(tags[0].attrib["label"])
        subset = image.get("subset", "")  # A project's export has a folder for each, and names repeat across them.
        picture = tree.picture_for(posixpath.join(subset, name), file) or tree.root / "images" / name.lstrip("/")
        splits[split_in([subset])].append(Sample.of_file(picture, truth))
    if untagged:
        log.warning("%d pictures have no tag or several, and are left out (%s)", len(untagged), few(untagged))
    return Dataset("CVAT", Detections.kind if has_boxes else Classes.kind, names, dict(splits), (), [file])


def _boxes_in(image: ElementTree.Element, names: list[str], origin: str) -> Iterator[Box]:
    for shape in image:
        if shape.tag == "box":  # A box rotates about its centre.
            ends = np.array([float(shape.attrib[key]) for key in ("xtl", "ytl", "xbr", "ybr")]).reshape(2, 2)
            cos, sin = abs(math.cos(turn := math.radians(float(shape.get("rotation", 0))))), abs(math.sin(turn))
            half = (ends[1] - ends[0]) / 2 @ [[cos, sin], [sin, cos]]
            points = ends.mean(axis=0) + np.array([-half, half])
        elif shape.tag == "polygon":
            points = np.array([each.split(",") for each in shape.attrib["points"].split(";")], float)
        elif shape.tag == "ellipse":
            x, y, *radii = (float(shape.attrib[key]) for key in ("cx", "cy", "rx", "ry"))
            cos, sin = math.cos(turn := math.radians(float(shape.get("rotation", 0)))), math.sin(turn)
            half = np.linalg.norm(np.multiply(radii, [[cos, sin], [sin, cos]]), axis=1)
            points = np.array([-half, half]) + np.array([x, y])
        elif shape.tag == "mask":
            x, y, width, height = (float(shape.attrib[key]) for key in ("left", "top", "width", "height"))
            points = np.array([[x, y], [x + width, y + height]])
        else:
            continue
        (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
        yield Box(names.index(shape.attrib["label"]), (left, top, right, bottom), origin=origin)
