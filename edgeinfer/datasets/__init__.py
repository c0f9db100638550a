"""Readers for labelled pictures. The format is recognised from the path."""

from __future__ import annotations

import zipfile
from pathlib import Path

from edgeinfer.api import InputError
from edgeinfer.datasets.class_folders import read_class_folders, read_zipped_class_folders
from edgeinfer.datasets.coco import is_coco, read_coco
from edgeinfer.datasets.dataset import Boxes, Dataset, Sample
from edgeinfer.datasets.tree import Tree
from edgeinfer.datasets.voc import is_voc, read_voc
from edgeinfer.datasets.yolo import has_label_files, is_data_yaml, read_data_yaml, read_yolo_folders

__all__ = ["Boxes", "Dataset", "Sample", "open_dataset"]


def open_dataset(path: Path) -> Dataset:
    """Raises `InputError` or `ConfigError`, with the file and line at fault."""
    if not path.exists():
        raise InputError(f"{path} doesn't exist; check the path")
    if path.is_dir():
        return _open_folder(Tree(path))
    if path.suffix.lower() in (".yaml", ".yml"):
        return read_data_yaml(path)
    if path.suffix.lower() == ".json":
        return read_coco([path], path.parent)
    if zipfile.is_zipfile(path):
        return read_zipped_class_folders(path)
    raise InputError(f"{path} is not a folder, a zip of class folders, a data.yaml or a COCO .json; is it whole?")


def _open_folder(tree: Tree) -> Dataset:
    described = [file for file in tree.with_suffix(".yaml", ".yml") if file.parent == tree.root and is_data_yaml(file)]
    if len(described) > 1:
        raise InputError(f"{tree.root} holds {' and '.join(file.name for file in described)}; name one of them")
    if described:
        return read_data_yaml(described[0])
    if coco := list(filter(is_coco, tree.with_suffix(".json"))):
        return read_coco(coco, tree.root)
    if any(map(is_voc, tree.with_suffix(".xml"))):
        return read_voc(tree)
    return read_yolo_folders(tree) if has_label_files(tree) else read_class_folders(tree)
