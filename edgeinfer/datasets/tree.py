"""The files of a data set's folder, listed once."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from functools import cached_property
from pathlib import Path, PureWindowsPath

from edgeinfer.vision.media import PICTURE_SUFFIXES, walk


class Tree:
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
        """The picture that an annotation means. Its stated folders are often those of another machine."""
        stated = PureWindowsPath(name)  # Takes both kinds of slash.
        words = {part.lower() for part in stated.parts}
        home = set(annotation.parts)

        def closeness(file: Path) -> tuple[bool | int, ...]:
            return (
                len(words & {part.lower() for part in file.parts}),
                len(home & set(file.parts)),
                any(part in annotation.stem for part in self.parts(file)[:-1]),
                not any(part.startswith("Segmentation") for part in file.parts),
            )

        return max(self._by_stem.get(_fold(stated.stem), ()), key=closeness, default=None)

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for file in self.pictures:
            found[_fold(file.stem)].append(file)
        return found


def _fold(stem: str) -> str:
    return unicodedata.normalize("NFC", stem).lower()
