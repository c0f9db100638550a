"""The lists that name YOLO's class ids. labelImg writes one into each folder, each in an order of its own."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from edgeinfer.api import InputError
from edgeinfer.datasets.dataset import split_named
from edgeinfer.datasets.file_tree import fold
from edgeinfer.datasets.label_files import is_yolo, peek
from edgeinfer.documents.labels import UNUSED, read_labels
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.text import read_text

log = logging.getLogger(__name__)

PICTURE_FOLDERS = ("images", "jpegimages")
USUAL_LISTS = ("classes.txt", "obj.names", "classes.names", "labels.txt", "_darknet.labels")

Names = tuple[str, ...]


def is_name_list(path: Path) -> bool:
    named = path.name.lower() in (*USUAL_LISTS, "data.yaml") or path.suffix.lower() == ".names"
    if not (named and path.is_file()) or path.name.startswith("."):
        return False
    return "names" in read_text(path) if path.suffix == ".yaml" else not is_yolo(path)


class NameLists:
    """Finds each label file's list. `stated` is the one that a data.yaml or an obj.data in `root` gives."""

    def __init__(self, root: Path, inside: Sequence[Path] = (), stated: Path | None = None) -> None:
        self._root, self._inside, self.stated = normalized(root), inside, stated
        self._names: dict[Path, Names] = {}
        self._agreed: Path | None = None
        self.nearest = cache(self._nearest)
        self._list_in = cache(self._find_in)

    def names_in(self, path: Path) -> Names:
        if path not in self._names:
            self._names[path] = read_labels(path)
        return self._names[path]

    def settle_blank_lines(self, lists: Sequence[Path], ids_of: Callable[[Path], set[int]]) -> None:
        """labelImg gives a blank line an id and most scripts don't, so the ids in use decide."""
        copies: dict[Names, list[Path]] = {}
        for each in lists:
            lines = tuple(line.strip() for line in read_text(each).strip().split("\n"))
            if "" in lines and tuple(filter(None, lines)) == self.names_in(each):
                copies.setdefault(lines, []).append(each)
        for lines, files in copies.items():
            ids = set().union(*map(ids_of, files))
            highest = max(ids, default=0)
            if highest < lines.index("") or not all(n < len(lines) and lines[n] for n in ids):
                continue
            if highest >= len(self.names_in(files[0])):
                log.info("%s: its blank lines count as classes, since id %d is in use", files[0], highest)
                self._names |= dict.fromkeys(files, tuple(line or UNUSED for line in lines))
            elif any(lines[1::2]):  # Otherwise it is only double-spaced.
                log.warning(
                    "%s has blank lines, which are skipped, so id %d is %s. If your tool counted them, as labelImg "
                    "does, it is %s: write a name on each blank line, or else remove them",
                    *(files[0], highest, self.names_in(files[0])[highest], lines[highest]),
                )

    def _nearest(self, labels: Path, pictures: Path) -> Path | None:
        """The name list for the label files in the folder `labels`, whose pictures are in the folder `pictures`."""
        own, beside = (list(self._upward(normalized(folder))) for folder in (labels, pictures))
        for folder in sorted(dict.fromkeys(own + beside), key=lambda each: -len(each.parts)):
            if found := self._list_in(folder):
                return found
        if self.stated:
            return self.stated
        trouble = f"{labels} has no list of class names"
        self._agreed = self._agreed or self._one_of(self._inside, trouble, "copy the right one into it")
        if self._agreed:
            log.warning("%s, so %s is taken", trouble, self._agreed)
        return self._agreed

    def _upward(self, folder: Path) -> Iterator[Path]:
        """The folder and its parents up to the root, and beyond the root only from folders such as `images/val`."""
        yield folder
        while (
            self._root in folder.parents
            or folder.name.lower() in (*PICTURE_FOLDERS, "labels")
            or split_named(folder.name)
        ):
            yield (folder := folder.parent)

    def _find_in(self, folder: Path) -> Path | None:
        lists = (
            sorted(filter(is_name_list, folder.iterdir()), key=lambda each: (each.name not in USUAL_LISTS, each.name))
            if folder.is_dir()
            else []
        )
        if self.stated:  # Otherwise an empty list is refused, since the names that it lost are unknown.
            lists = [each for each in lists if peek(each).strip()]
        if self.stated and folder in (self._root, normalized(self.stated).parent):
            for each in lists:
                if each.name in USUAL_LISTS and reorders(self.names_in(each), self.names_in(self.stated)):
                    log.warning("%s orders the classes differently from %s; the latter is used", each, self.stated)
            return self.stated
        usual = [each for each in lists if each.name in USUAL_LISTS]
        return self._one_of(usual or lists, f"{folder} has several lists of class names", "remove the wrong one")

    def _one_of(self, lists: Sequence[Path], trouble: str, fix: str) -> Path | None:
        """Returns the longest list. Raises `InputError` unless every other list is a prefix of it."""
        longest = max(lists, key=lambda each: len(self.names_in(each)), default=None)
        for each in lists:
            assert longest
            names, most = self.names_in(each), self.names_in(longest)
            if list(map(fold, names)) != list(map(fold, most[: len(names)])):
                raise InputError(f"{trouble}, and {longest} and {each} disagree; {fix}")
        return longest


def reorders(names: Names, others: Names) -> bool:
    """Whether a name that is in both lists has a different id in each."""
    ids = {fold(name): n for n, name in enumerate(others)}
    return any(ids.get(fold(name), n) != n and others[n : n + 1] != (name,) for n, name in enumerate(names))


def is_outdated(names: Names, stated: Names, ids: set[int]) -> bool:
    """Whether the stated classes were picked from `names`, and the labels then numbered anew."""
    kept = set(map(fold, stated))
    return kept < set(map(fold, names)) and all(n < len(stated) and fold(names[n]) not in kept for n in ids)


class MergedNames:
    """The first list, and then each name that only another list has, once a box uses it."""

    def __init__(self, first: Names) -> None:
        self.names = list(first)

    def id_of(self, listed: Names, class_id: int) -> int:
        name = listed[class_id]
        if self.names[class_id : class_id + 1] == [name]:
            return class_id
        if name in self.names:
            return self.names.index(name)
        # `Cat` is another list's `cat`, unless its own list has both.
        alike = (n for n, other in enumerate(self.names) if fold(other) == fold(name) and other not in listed)
        if (found := next(alike, None)) is not None:
            return found
        self.names.append(name)
        return len(self.names) - 1
