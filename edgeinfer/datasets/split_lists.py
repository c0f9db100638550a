"""Splits that are lists of pictures, such as Darknet's train.txt, and the obj.data that names them."""

from __future__ import annotations

import logging
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from edgeinfer.api import InputError
from edgeinfer.datasets.dataset import UNSPLIT, split_in, split_named
from edgeinfer.datasets.file_tree import FileTree, fold
from edgeinfer.datasets.label_files import few, is_yolo, peek
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import PICTURE_SUFFIXES

log = logging.getLogger(__name__)

MAX_LIST_BYTES = 256 << 20

_SETTING = re.compile(r"""(?im)^[^\S\n]*(classes|train|valid|val|test|names)[^\S\n]*=([^#\n]*)""")
_OTHER_TASKS = [("ImageSets", task) for task in ("Segmentation", "Layout", "Action")]


class ObjData(NamedTuple):
    path: Path
    lists: Mapping[str, Path]
    names: Path | None


class Locator:
    """Resolves a path written on another machine to the local file that shares the longest ending with it."""

    def __init__(self, files: Collection[Path]) -> None:
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        self._folders: set[tuple[str, ...]] = set()
        for file in files:
            parts = _parts(str(normalized(file)))
            for start in range(max(len(parts) - 5, 0), len(parts)):
                self._by_ending[parts[start:]].append(file)
                self._folders.add(parts[start:-1])
        self._splits = {_split_of(folder.parts) for folder in {file.parent for file in files}} - {UNSPLIT}

    def find(self, stated: str, origin: Path, *, by_name_alone: bool = True) -> Path | None:
        parts = _parts(stated)
        # Use the longest ending whose folder exists here. If the file is missing there, no other folder is tried.
        ending = next((parts[start:] for start in range(len(parts)) if parts[start:-1] in self._folders), ())
        found = self._by_ending.get(ending, []) if by_name_alone or len(ending) > 1 else []
        if (split := _split_of(parts[:-1])) in self._splits:  # Each split may number its pictures from 0.
            found = [file for file in found if _split_of(file.parent.parts) in (split, UNSPLIT)]
        if len(found) > 1:
            found = [file for file in found if origin.parent in file.parents] or found
            found = [file for file in found if file.name == PureWindowsPath(stated).name] or found
            found = [file for file in found if _split_of(file.parent.parts) == split_in([origin.stem])] or found
        if len(found) > 1:
            raise InputError(
                f"{origin}: {stated} may be {found[0]} or {found[1]}; give its folder too, or move one away"
            )
        return found[0] if found else None


def _parts(path: str) -> tuple[str, ...]:
    """The path's parts in lower case, without a picture's suffix: lists omit it, and pictures get converted."""
    stated = PureWindowsPath(path)
    is_picture = stated.suffix.lower() in (*PICTURE_SUFFIXES, ".json")  # LabelMe's file may hold its picture.
    return tuple(map(fold, (*stated.parts[:-1], stated.stem if is_picture else stated.name)))


def _names_other_folder(stated: str, file: Path) -> bool:
    return _parts(stated)[-2:-1] not in ((), (fold(normalized(file).parent.name),))


def _split_of(folders: Sequence[str]) -> str:
    return split_in(folders[:-3:-1])


def _is_picture(line: str) -> bool:
    return PureWindowsPath(line).suffix.lower() in PICTURE_SUFFIXES


def lines_in(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without blank lines, comments, or the quotes that Windows puts round a copied path."""
    lines = (line.strip().strip('"').replace("\\", "/") for line in text.split("\n"))
    return ((number, line) for number, line in enumerate(lines, 1) if line and not line.startswith("# "))


def is_obj_data(path: Path) -> bool:
    return path.suffix.lower() == ".data" and bool(_SETTING.search(peek(path)))


def read_obj_data(path: Path, tree: FileTree) -> ObjData:
    stated: dict[str, str] = {}
    for key, value in _SETTING.findall(read_text(path)):
        if (value := value.strip().strip("\"'")) and stated.setdefault(key.lower(), value) != value:
            raise InputError(f"{path}: `{key}` is given twice; remove one")
    stated.pop("classes", None)
    wanted = {fold(PureWindowsPath(value).name) for value in stated.values()}
    locator, found = Locator([file for file in tree.files if fold(file.name) in wanted]), {}
    for key, value in stated.items():
        if file := locator.find(value, path):
            found[split_named(key) or key] = file
        else:
            log.warning("%s: `%s` is %s, and there is no such file in %s", path, key, value, tree.root)
    names = found.pop("names", None)
    return ObjData(path, found, names)


def split_pictures(
    tree: FileTree, pictures: Sequence[Path], described: Sequence[ObjData] = (), labelled: Collection[Path] = ()
) -> dict[str, list[Path]]:
    """Splits `pictures` by the list files, or else by their folders, and keeps their order.

    A line of a list is looked up in `labelled` first.
    """
    by_folder = defaultdict(list)
    homes = {picture: split_in(tree.parts(picture)[:-1]) for picture in pictures}
    for picture, home in homes.items():
        by_folder[home].append(picture)
    lists = _lists(tree, described)
    listed = _listed_pictures(lists, [Locator(labelled), Locator(pictures)]) if lists else {}
    folders = [{homes[picture] for picture in each} for each in listed.values()]
    in_lists = set().union(*listed.values())
    unlisted = [picture for picture in labelled or pictures if picture not in in_lists]
    agree = all((split == "train") == (each == {"train"}) for split, each in zip(listed, folders, strict=True))
    # Lists that only repeat what the folders say change nothing.
    if agree and all(len(each) == 1 for each in folders) and len(set().union(*folders) - {UNSPLIT}) == len(listed):
        if extra := [picture for picture in unlisted if {homes[picture]} in folders]:
            log.warning("%d pictures are in no list, and take the split of their folder (%s)", len(extra), few(extra))
        return dict(by_folder)
    if list(listed) == ["train"] and len(listed["train"]) == len(pictures) and len(by_folder) == 1:
        return dict(by_folder)
    log.info("the splits are those of %s", ", ".join(f"{file} ({split})" for split, file in lists))
    if "train" not in listed and (rest := {picture for picture in unlisted if homes[picture] in ("train", UNSPLIT)}):
        log.warning("no list gives the training pictures, so they are the %d that are in no list", len(rest))
        listed["train"] = rest
    warn_of_overlap(listed)
    return {split: [picture for picture in pictures if picture in each] for split, each in listed.items()}


def _listed_pictures(lists: Sequence[tuple[str, Path]], locators: Sequence[Locator]) -> dict[str, set[Path]]:
    lines = {file: list(lines_in(read_text(file, MAX_LIST_BYTES))) for _, file in lists}
    found = {
        (file, line): next(filter(None, (each.find(line, file) for each in locators)), None)
        for file in lines
        for _, line in lines[file]
    }
    # `night/1.jpg` may be a moved `day/1.jpg`, but not if another line names that.
    named = {each for (_, line), each in found.items() if each and "/" in line and not _names_other_folder(line, each)}
    listed: dict[str, set[Path]] = defaultdict(set)
    for split, file in lists:
        missing = []
        if not lines[file]:
            log.warning("%s is empty, so it gives no %s pictures", file, split)
        for number, line in lines[file]:
            if (picture := found[file, line]) and picture in named and _names_other_folder(line, picture):
                picture = locators[-1].find(line, file, by_name_alone=False)
            if picture:
                listed[split].add(picture)
            else:
                missing.append(f"line {number}: {line}")
        if missing:
            log.warning(
                "%s: %d lines have no labelled picture, and are left out (%s)", file, len(missing), few(missing)
            )
    return listed


def warn_of_overlap(listed: Mapping[str, set[Path]]) -> None:
    for split, held_out in listed.items():
        if split != "train" and (both := held_out & listed.get("train", set())):
            log.warning(
                "%d pictures of the %s list are in the train list too (%s)", len(both), split, few(sorted(both))
            )


def _lists(tree: FileTree, described: Sequence[ObjData]) -> list[tuple[str, Path]]:
    """Each split's list files: those that an obj.data names, and for the other splits, files such as val.txt."""
    stems = {file.stem for file in tree.pictures}
    named = [
        (split, file)
        for file in tree.with_suffix(".txt")
        if file.parts[-3:-1] not in _OTHER_TASKS
        if file.stem not in stems and (split := split_in([file.stem])) != UNSPLIT and _is_list(file, stems)
    ]
    stated: dict[Path, str] = {}
    for each in described:
        for split, file in sorted(each.lists.items(), key=lambda item: item[0] != "train"):
            # Darknet has no key for a test list, so `valid` often names it although there is a valid.txt.
            is_test = split_in([file.stem]) == "test" and any(own == "val" for own, _ in named)
            stated.setdefault(file, "test" if split == "val" and is_test else split)
    # train.txt goes before trainval.txt and train_old.txt, and a list goes before one in a folder below.
    rank = {file: (len(file.parts), not split_named(file.stem), file.stem == "trainval") for _, file in named}
    best = {split: min(rank[file] for own, file in named if own == split) for split, _ in named}
    lists = [(split, file) for file, split in stated.items()]
    for split, file in named:
        if file in stated:
            continue
        if split not in stated.values() and rank[file] == best[split]:
            lists.append((split, file))
        else:
            log.warning("%s is not used, since the %s split has another list", file, split)
    return lists


def _is_list(file: Path, stems: Collection[str]) -> bool:
    lines = [line for _, line in lines_in(peek(file))][:20]
    return not is_yolo(file) and any(_is_picture(line) or (split_named(file.stem) and line in stems) for line in lines)
