"""The files of a data set's folder, listed once."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from edgeinfer.api import InputError
from edgeinfer.datasets.dataset import UNSPLIT, split_in
from edgeinfer.vision.media import PICTURE_SUFFIXES, walk

_MANY_NAMESAKES = 8


class FileTree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files = [Path(file) for file in walk(str(root))]

    def with_suffix(self, *suffixes: str) -> list[Path]:
        return [file for file in self.files if file.suffix.lower() in suffixes]

    @cached_property
    def pictures(self) -> list[Path]:
        return self.with_suffix(*PICTURE_SUFFIXES)

    def parts(self, file: Path) -> tuple[str, ...]:
        return file.relative_to(self.root).parts

    def picture_for(self, name: str, annotation: Path) -> Path | None:
        """Finds the picture that an annotation names. The folders in `name` are often those of another machine."""
        stated = PureWindowsPath(name)  # Takes both kinds of slash.
        home = annotation.absolute().relative_to(self.root.absolute()).parts
        split = split_in(stated.parts[-2:-1] + (home if annotation.suffix.lower() == ".json" else home[:-1]))
        folders = {part.lower() for part in stated.parts[:-1]}

        def closeness(file: Path) -> tuple[int, ...]:
            parts = self.parts(file)[:-1]
            return (
                split_in(parts) == split,
                len(folders & {part.lower() for part in parts}),
                len(set(home) & set(parts)),
                not any(part.startswith("Segmentation") for part in parts),
                file.name == stated.name,
            )

        stem = fold(stated.stem)
        stem = stem if stem in self._by_stem else without_upload_prefix(stem)
        found = self._by_stem.get(stem, [])
        if len(found) > _MANY_NAMESAKES:  # Each video's frames may be numbered from 0.
            keys = [*(("stated", part) for part in folders), *(("home", part) for part in home)]
            sharing = sorted(filter(None, (self._by_folder.get((stem, *key)) for key in keys)), key=len)
            # Files that are in all the matching folders are the closest, so the rest needn't be ranked.
            best = set.intersection(*sharing) if sharing else set()
            found = sorted(file for file in best if closeness(file)[0]) or found
        if split != UNSPLIT and split in self._splits:  # Each split may number its pictures from 0.
            found = [file for file in found if split_in(self.parts(file)[:-1]) in (split, UNSPLIT)]
        found = sorted(found, key=closeness, reverse=True)
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(
                f"{annotation}: {name} may be {found[0]} or {found[1]}; give its folder too, or move one away"
            )
        return found[0] if found else None

    @cached_property
    def _splits(self) -> set[str]:
        return {split_in(folder) for folder in {self.parts(file)[:-1] for file in self.pictures}}

    @cached_property
    def _by_folder(self) -> dict[tuple[str, str, str], set[Path]]:
        found = defaultdict(set)
        for file in self.pictures:
            for part in self.parts(file)[:-1]:
                found[fold(file.stem), "stated", part.lower()].add(file)
                found[fold(file.stem), "home", part].add(file)
        return found

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in self.pictures:
            found[fold(file.stem)].append(file)
        return found


def without_upload_prefix(stem: str) -> str:
    """Label Studio puts a hash before the name of each file that it is given."""
    return re.sub(r"^[0-9a-f]{8}(-|__)", "", stem)


def fold(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).lower()
