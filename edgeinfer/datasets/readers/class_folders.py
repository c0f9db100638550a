"""One folder for each class, perhaps inside split folders, perhaps inside a zip."""

from __future__ import annotations

import logging
import os
import zipfile
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from edgeinfer.api import Classes, InputError, Picture
from edgeinfer.datasets.dataset import UNSPLIT, Dataset, Sample, split_in, split_named
from edgeinfer.datasets.file_tree import FileTree, fold
from edgeinfer.datasets.label_files import few
from edgeinfer.documents.archives import read_member
from edgeinfer.documents.text import decode_text, utf8_safe
from edgeinfer.vision.media import PICTURE_SUFFIXES, is_hidden, natural_key
from edgeinfer.vision.pictures import StoredPicture

log = logging.getLogger(__name__)

MAX_ZIPPED_PICTURE_BYTES = 128 << 20

_UTF8_NAME = 0x800

Readers = Mapping[tuple[str, ...], Callable[[], Picture]]


class UnlabelledError(InputError):
    """No label of any format was found."""


def read_class_folders(tree: FileTree) -> Dataset:
    return _arrange(tree.root, {tree.parts(file): partial(StoredPicture, file) for file in tree.pictures})


def read_zipped_class_folders(path: Path) -> Dataset:
    try:
        archive = zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise InputError(f"{path} is damaged ({error}); copy or download it again") from None

    by_process = {os.getpid(): archive}

    def read(name: str) -> Picture:
        if (process := os.getpid()) not in by_process:  # After a fork, both would move one file position.
            by_process[process] = zipfile.ZipFile(path)
        return StoredPicture(read_member(by_process[process], name, MAX_ZIPPED_PICTURE_BYTES, InputError))

    members = {PurePosixPath(name.replace("\\", "/")): name for name in sorted(archive.namelist(), key=natural_key)}
    members = {member: name for member, name in members.items() if not any(map(is_hidden, member.parts))}
    pictures = {member: name for member, name in members.items() if member.suffix.lower() in PICTURE_SUFFIXES}
    data = _arrange(
        path,
        {
            (*_folders(archive.getinfo(name), member), member.name): partial(read, name)
            for member, name in pictures.items()
        },
    )
    stems = {member.stem for member in pictures}
    unread = [
        path / each for each in members if each.suffix.lower() in (".txt", ".xml", ".json") and each.stem in stems
    ]
    return replace(data, files_unread=unread)


def _folders(info: zipfile.ZipInfo, member: PurePosixPath) -> tuple[str, ...]:
    """macOS writes names in UTF-8 without saying so, and zipfile then reads them as code page 437."""
    if not info.flag_bits & _UTF8_NAME:
        with suppress(UnicodeError):
            return tuple(part.encode("cp437").decode() for part in member.parts[:-1])
    return member.parts[:-1]


def _arrange(root: Path, readers: Readers) -> Dataset:
    depth = 0
    # Archives often wrap everything in a folder or two.
    while readers and all(len(parts) > depth + 2 for parts in readers) and len({p[depth] for p in readers}) == 1:
        if split_named(next(iter(readers))[depth]):
            break
        depth += 1
    placed = _place(list(readers), depth)
    if all(split_named(name) for _, name in placed.values()):
        raise UnlabelledError(
            f"{root} holds no labelled pictures; expected a folder for each class, IDX files, CIFAR or ImageNet "
            "batches, labels in EXIF, _classes.csv, a table of texts, YOLO labels, COCO JSON, Pascal VOC, LabelMe, "
            "or an export of Label Studio or CVAT"
        )
    if loose := len(readers) - len(placed):
        log.warning("%d pictures in %s are in no class's folder, and are left out", loose, root)
    spelt = _class_names(root, set(placed.values()))
    names = sorted(set(spelt.values()), key=natural_key)
    class_ids = {name: class_id for class_id, name in enumerate(names)}
    splits = defaultdict(list)
    for parts, (split, name) in placed.items():
        splits[split].append(Sample(str(root.joinpath(*parts)), readers[parts], class_ids[spelt[name]]))
    return Dataset("class folders", Classes.kind, names, dict(splits))


def _place(files: list[tuple[str, ...]], depth: int) -> dict[tuple[str, ...], tuple[str, str]]:
    """Each picture's split and class folder. `depth` is the number of outer folders to skip."""
    below = defaultdict(set)
    for parts in files:
        if len(parts) > depth + 2:
            below[parts[depth]].add(parts[depth + 1])
    splits = {top: split for top in below if (split := split_named(top))}
    worded = {top: split for top in below if (split := split_in([top])) != UNSPLIT}
    if not splits and "train" in worded.values() and len(set(worded.values())) == len(worded) > 1:
        inside = (
            {fold(name) for parts in files if parts[depth] == top for name in parts[depth + 1 : -1]} for top in worded
        )
        if set.intersection(*inside):  # seg_train and seg_test share their classes; train_car and test_tube don't.
            splits = worded
    if not splits:
        if len(below) > 1 and len(shared := set.intersection(*below.values())) > 1:
            log.warning(
                "the classes are taken to be %s, but each holds the folders %s; if those are the classes, move them up",
                *(few(below), few(sorted(shared))),
            )
        return {parts: (UNSPLIT, parts[depth]) for parts in files if len(parts) > depth + 1}
    placed = {}
    for parts in files:
        top = parts[depth]
        at = depth + 1 + (below.get(top) == {top} and len(parts) > depth + 3)  # Unpacking gives train/train.
        if len(parts) > at + 1:
            placed[parts] = splits.get(top, top), parts[at]
    return placed


def _class_names(root: Path, folders: set[tuple[str, str]]) -> dict[str, str]:
    """The class of each folder's name. `Cat` in one split is the `cat` of another, unless a split has both."""
    texts = {
        name: name
        if name == utf8_safe(name)
        else decode_text(os.fsencode(name), f"the name of {utf8_safe(name)} in {root}")
        for name in {name for _, name in folders}
    }
    if len({(split, fold(texts[name])) for split, name in folders}) < len(folders):
        return texts
    spellings: dict[str, str] = {}
    for _, name in sorted(folders, key=lambda each: (each[0] != "train", each)):
        spellings.setdefault(fold(texts[name]), texts[name])
    return {name: spellings[fold(text)] for name, text in texts.items()}
