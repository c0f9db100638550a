"""Readers for labelled pictures. The format is recognised from the path."""

from __future__ import annotations

import logging
import zipfile
from collections import Counter
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path

from edgeinfer.api import InputError, describe
from edgeinfer.datasets.dataset import Boxes, Dataset, Sample, raise_faults, split_named
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.format_choice import choose_reading
from edgeinfer.datasets.label_files import (
    few,
    is_classes_csv,
    is_labelme,
    is_voc,
    log_label_files,
    peek,
    with_unread,
)
from edgeinfer.datasets.readers.cifar import is_cifar, read_cifar
from edgeinfer.datasets.readers.class_folders import UnlabelledError, read_class_folders, read_zipped_class_folders
from edgeinfer.datasets.readers.classes_csv import read_classes_csv
from edgeinfer.datasets.readers.coco import is_coco, key_point_files, read_coco
from edgeinfer.datasets.readers.cvat import is_cvat, read_cvat
from edgeinfer.datasets.readers.data_yaml import is_data_yaml, read_data_yaml
from edgeinfer.datasets.readers.idx import is_idx, read_idx
from edgeinfer.datasets.readers.label_studio import is_label_studio, read_label_studio
from edgeinfer.datasets.readers.labelme import read_labelme
from edgeinfer.datasets.readers.small_imagenet import is_small_imagenet, read_small_imagenet
from edgeinfer.datasets.readers.tagged_photos import has_tags, read_tagged_photos
from edgeinfer.datasets.readers.text_table import is_text_table, read_text_tables
from edgeinfer.datasets.readers.voc import read_voc
from edgeinfer.datasets.readers.yolo import has_label_files, read_yolo_folders
from edgeinfer.datasets.split_lists import is_obj_data
from edgeinfer.datasets.zipped_exports import unpacked
from edgeinfer.documents.first_labels import NOTICE, NOTICE_FILE
from edgeinfer.documents.text import utf8_safe

__all__ = ["Boxes", "Dataset", "Sample", "UnlabelledError", "open_dataset", "read_dataset"]

log = logging.getLogger(__name__)


def open_dataset(path: Path, label_key: str | None = None, *, log_files: bool = True) -> Dataset:
    """Raises `InputError` or `ConfigError`, with the file and line at fault. `label_key` is an EXIF key.

    Pass `log_files=False` if shapes may be read later: they can come from other label files.
    """
    if (data := read_dataset(path, label_key, log_files=log_files)).faults:
        raise_faults(data.faults)
    return data


def read_dataset(path: Path, label_key: str | None = None, *, log_files: bool = True) -> Dataset:
    """Like `open_dataset`, but labels that can't be used are left in its `faults`."""
    if not path.exists():
        raise InputError(f"{path} doesn't exist; check the path")
    if label_key is not None and not path.is_dir():
        raise InputError(f"--label-key is for a folder of photos, and {path} is a file; unpack it")
    try:
        if path.is_dir():
            tree = FileTree(path)
            data = _read_folder(tree) if label_key is None else read_tagged_photos(tree, label_key)
            data = with_unread(data, tree.files)
        else:
            data = _read_file(path)
    except OSError as error:
        raise InputError(f"part of {path} can't be read ({describe(error)}); check its paths and permissions") from None
    if odd := [name for name in data.names if name != utf8_safe(name)]:
        raise InputError(f"{path}: the class name {few(odd)} is not valid text; rename it")
    if log_files:
        log_label_files(data)
    _warn_of_repeats(data)
    return data


def _warn_of_repeats(data: Dataset) -> None:
    """Repeats arise when an annotation's picture is missing and one of the same name is found in another folder."""
    for split, samples in data.splits.items():
        counts = Counter(each.name for each in samples) if isinstance(samples, list) else {}
        if twice := [name for name, count in counts.items() if count > 1]:
            log.warning("%d pictures are in the %s split more than once (%s)", len(twice), split, few(twice))


def _read_file(path: Path) -> Dataset:
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_data_yaml(path)
    if is_obj_data(path):
        tree = FileTree(path.parent)
        if not has_label_files(tree) and path.absolute().parent.name in ("cfg", "data"):
            tree = FileTree(path.absolute().parent.parent)
        return with_unread(
            read_yolo_folders(tree, tree.root / path.absolute().relative_to(tree.root.absolute())), tree.files
        )
    if is_classes_csv(path):
        return read_classes_csv(FileTree(path.parent), [path])
    if path.suffix.lower() == ".json":
        if is_labelme(path):
            raise InputError(f"{path} is LabelMe's file for one picture; name the folder that holds them all")
        if is_label_studio(path):
            return read_label_studio(FileTree(path.parent), [path])
        return read_coco([path], path.parent)
    if path.suffix.lower() == ".xml" and is_cvat(path):
        return read_cvat(FileTree(path.parent), [path])
    if is_idx(path):
        return read_idx(sorted(file for file in path.parent.iterdir() if file.is_file() and is_idx(file)))
    if is_cifar(path):
        return read_cifar([path])
    if is_small_imagenet(path):
        return read_small_imagenet([path], path.parent)
    if is_text_table(path):
        return read_text_tables(FileTree(path.parent), [path])
    if zipfile.is_zipfile(path):
        if folder := unpacked(path):
            return with_unread(_read_folder(tree := FileTree(folder)), tree.files)
        return read_zipped_class_folders(path)
    raise InputError(
        f"{path} is not a folder, a zip of class folders, a data.yaml, an obj.data, a _classes.csv, "
        "a table of pictures and their texts or a COCO .json; is it whole?"
    )


def _read_labelme_or_folders(tree: FileTree, data: Dataset, has_folders: bool) -> Dataset:
    if data.names or data.faults:
        if has_folders:
            log.info("%s is read as LabelMe's boxes, and its folders aren't taken for classes", tree.root)
        return data
    if has_folders:
        return read_class_folders(tree)
    raise InputError(
        f"the LabelMe files in {tree.root} have no rectangles, polygons or circles; draw some, "
        "or to classify whole pictures, sort them into a folder for each class"
    )


def _first_labels_among(titles: Collection[str], folder: Path) -> str | None:
    """The title of the reader for the model's labels that `collect` or `label` wrote in this folder, if any."""
    if not ((notice := folder / NOTICE_FILE).is_file() and peek(notice).startswith(NOTICE[:50])):
        return None
    return next((title for kind in ("YOLO", "COCO") for title in titles if title.startswith(kind)), None)


def _read_folder(tree: FileTree) -> Dataset:
    described = [file for file in tree.with_suffix(".yaml", ".yml") if file.parent == tree.root and is_data_yaml(file)]
    if len(described) > 1:
        raise InputError(f"{tree.root} holds {' and '.join(file.name for file in described)}; name one of them")
    folders = {file.parent for file in tree.pictures if not split_named(file.parent.name)} - {tree.root}
    labelme = dict.fromkeys(filter(is_labelme, tree.with_suffix(".json")))
    readers: dict[str, Callable[[], Dataset]] = {}
    if declared := f"YOLO by {described[0].name}" if described else None:
        readers[declared] = partial(read_data_yaml, described[0])
    if studio := list(filter(is_label_studio, tree.with_suffix(".json"))):
        readers[f"Label Studio by {few(studio)}"] = partial(read_label_studio, tree, studio)
    if cvat := list(filter(is_cvat, tree.with_suffix(".xml"))):
        readers[f"CVAT by {few(cvat)}"] = partial(read_cvat, tree, cvat)
    if coco := [
        file for file in tree.with_suffix(".json") if file not in labelme and file not in studio and is_coco(file)
    ]:
        readers[f"COCO by {few(coco)}"] = partial(read_coco, coco, tree.root, tree.with_suffix(".json"))
    if any(map(is_voc, tree.with_suffix(".xml"))):
        readers["Pascal VOC"] = partial(read_voc, tree)
    if not described and has_label_files(tree):
        obj_data = few(file for file in tree.files if is_obj_data(file))
        declared = f"YOLO by {obj_data}" if obj_data else None
        readers[declared or "YOLO"] = partial(read_yolo_folders, tree)
    # A few LabelMe files among class folders don't turn the data set into one of boxes.
    if labelme and (
        readers
        or len(folders) < 2
        or 2 * len(labelme) > len(tree.pictures)
        or not folders >= {file.parent for file in labelme}
    ):
        readers["LabelMe"] = partial(read_labelme, tree, list(labelme))
    if tables := list(filter(is_classes_csv, tree.files)):
        readers[f"classes by {few(tables)}"] = partial(read_classes_csv, tree, tables)
    if len(readers) > 1 and (own := _first_labels_among(readers, tree.root)):
        log.info("%s has corrections, so the model's labels (%s) are left aside", tree.root, own)
        del readers[own]
    if list(readers) == ["LabelMe"]:
        return _read_labelme_or_folders(tree, readers["LabelMe"](), len(folders) > 1)
    if not readers and (tree.root / "tasks.json").is_file():
        raise InputError(
            f"{tree.root} has only a model's labels, in tasks.json; correct them in Label Studio, and add its export"
        )
    if readers:
        return choose_reading(tree, readers, declared)
    # With fewer than two class folders, loose pictures are only previews. With more, batch files are ignored.
    if len(folders) < 2:
        if poses := key_point_files(tree.with_suffix(".json")):
            return read_coco(poses, tree.root)
        if idx := list(filter(is_idx, tree.files)):
            return read_idx(idx)
        if cifar := list(filter(is_cifar, tree.files)):
            return read_cifar(cifar)
        if has_tags(tree):
            return read_tagged_photos(tree, None)
        if batches := list(filter(is_small_imagenet, tree.files)):
            return read_small_imagenet(batches, tree.root)
        if texts := list(filter(is_text_table, tree.files)):
            return read_text_tables(tree, texts)
    return read_class_folders(tree)
