"""Pascal VOC: an XML file for each picture, with the splits in ImageSets/Main or in folders."""

from __future__ import annotations

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from xml.etree import ElementTree

from edgeinfer.api import Detections, InputError, Size
from edgeinfer.datasets.dataset import UNSPLIT, Box, Boxes, Dataset, Sample, lines_of, split_in, split_named
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.label_files import few, is_voc, read_xml
from edgeinfer.datasets.split_lists import lines_in, split_pictures
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import PICTURE_SUFFIXES, natural_key

log = logging.getLogger(__name__)

_EDGES = ("xmin", "ymin", "xmax", "ymax")


def read_voc(tree: FileTree) -> Dataset:
    if tree.root.absolute().name == "Annotations" and not tree.pictures:
        tree = FileTree(tree.root.absolute().parent)
    parsed = {
        file: root for file in filter(is_voc, tree.with_suffix(".xml")) if (root := read_xml(file)).tag == "annotation"
    }
    if not parsed:
        raise InputError(f"the XML files in {tree.root} are not Pascal VOC; export the data set as VOC, COCO or YOLO")
    names = sorted({_name(each) for root in parsed.values() for each in root.findall("object")} - {""}, key=natural_key)
    class_ids = {name: class_id for class_id, name in enumerate(names)}
    by_set = _listed_splits(tree)
    listed = {stem: split for each in by_set.values() for stem, split in each.items()}

    def listed_split(file: Path) -> str | None:
        """Sets that lie side by side may each number their pictures from 0."""
        return next((by_set[folder] for folder in file.parents if folder in by_set), listed).get(file.stem)

    splits = defaultdict(list)
    faults: list[str] = []
    sources = {}
    for file, root in parsed.items():
        # Files get renamed in pairs, and the name inside is then out of date.
        stated = (root.findtext("filename") or file.with_suffix(".jpg").name).strip()
        picture = tree.picture_for(file.name, file) or tree.picture_for(stated, file) or file.with_suffix(".jpg")
        size = Size(*(int(_number(root, f"size/{side}", file, 0)) for side in ("width", "height")))
        rows = list(_boxes(root, file, class_ids, faults))
        split = (listed_split(file) or "unlisted") if listed else split_in(tree.parts(file)[:-1])
        splits[split].append(Sample.of_file(picture, Boxes(rows, size if min(size) > 0 else None)))
        sources[file] = splits[split][-1]
    annotated = {Path(each.name).stem for samples in splits.values() for each in samples}
    bare = [
        file for file in tree.pictures if file.stem not in annotated and not file.parent.name.startswith("Segmentation")
    ]
    backgrounds = {file: own for file in bare if (own := listed_split(file))}
    for file, split in backgrounds.items():
        splits[split].append(Sample.of_file(file, Boxes(())))
    if backgrounds:
        log.warning("%d listed pictures have no XML file, and count as having no objects", len(backgrounds))
    if len(bare) > len(backgrounds):
        log.warning(
            "%d pictures have no XML file and are left out; for a background, add an XML file with no <object>",
            len(bare) - len(backgrounds),
        )
    if not listed and list(splits) == [UNSPLIT]:  # The lists may lie elsewhere than in ImageSets.
        by_picture = {Path(each.name): each for each in splits[UNSPLIT]}
        if UNSPLIT not in (by_list := split_pictures(tree, list(by_picture))):
            splits = defaultdict(list, {split: [by_picture[file] for file in each] for split, each in by_list.items()})
    kept = {each.name for split, samples in splits.items() if split != "unlisted" for each in samples}
    read = [file for file, sample in sources.items() if sample.name in kept or list(splits) == ["unlisted"]]
    return Dataset("Pascal VOC", Detections.kind, names, dict(splits), faults, read)


def _listed_splits(tree: FileTree) -> dict[Path, dict[str, str]]:
    """Each picture's split, by the folder that holds the ImageSets."""
    lists = [file for file in tree.with_suffix(".txt") if file.parent.name in ("Main", "ImageSets")]
    # trainval goes first, so that val can take its own pictures out of it.
    by_set: dict[Path, dict[str, str]] = defaultdict(dict)
    sources: dict[tuple[Path, str], Path] = {}
    for file in sorted(lists, key=lambda file: file.stem != "trainval"):
        if not (split := split_named(file.stem)):
            continue
        home = file.parent.parent.parent if file.parent.parent.name == "ImageSets" else file.parent.parent
        taken = defaultdict(list)
        for _, line in lines_in(read_text(file)):
            stem = Path(line).stem if Path(line).suffix.lower() in PICTURE_SUFFIXES else Path(line).name
            if by_set[home].get(stem, split) != split and (sources[home, stem].stem, split) != ("trainval", "val"):
                taken[sources[home, stem]].append(stem)
            by_set[home][stem], sources[home, stem] = split, file
        for other, stems in taken.items():
            log.warning(
                "%d pictures are in both %s and %s, and count only as %s (%s)",
                *(len(stems), other, file.name, split, few(stems)),
            )
    return dict(by_set)


def _name(item: ElementTree.Element) -> str:
    return (item.findtext("name") or "").strip()


def _boxes(root: ElementTree.Element, file: Path, class_ids: Mapping[str, int], faults: list[str]) -> Iterator[Box]:
    items, lines = root.findall("object"), lines_of(r"<object[\s>]", read_text(file))
    for index, item in enumerate(items):
        origin = f"{file}:{lines[index]}" if len(lines) == len(items) else f"{file}: object {index + 1}"
        try:
            if not _name(item):
                raise InputError(f"{origin}: an object has no <name>; add it")
            left, top, right, bottom = (_number(item, f"bndbox/{edge}", origin) for edge in _EDGES)
        except InputError as error:
            faults.append(str(error))
            continue
        corners = min(left, right), min(top, bottom), max(left, right), max(top, bottom)
        difficult = (item.findtext("difficult") or "").strip() == "1"
        yield Box(class_ids[_name(item)], corners, difficult=difficult, origin=origin)


def _number(element: ElementTree.Element, path: str, file: Path | str, default: float = math.nan) -> float:
    try:
        value = float((element.findtext(path) or "").strip().replace(",", ".") or default)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{file}: <{path}> is missing or is not a number; correct it")
    return value
