"""Labelled pictures, whatever format they came in."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, compress, pairwise
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from edgeinfer.api import Array, InputError, Picture, Size, suggest
from edgeinfer.datasets.shapes import Shape
from edgeinfer.documents.abridge import abridge
from edgeinfer.vision.pictures import StoredPicture

UNSPLIT = "all"

_SPLIT_WORDS = {"train": "train", "training": "train", "trainval": "train", "test": "test", "testing": "test"}
_SPLIT_WORDS |= dict.fromkeys(("val", "valid", "validation"), "val")
_ASPECT_SLACK = 0.02
_MOST_FAULTS_SHOWN = 200


class Box(NamedTuple):
    class_id: int
    corners: tuple[float, float, float, float]
    crowd: bool = False
    """A region of many objects. Detections that match it count as neither right nor wrong."""
    difficult: bool = False
    """One object that counts neither when it is found nor when it is missed."""
    origin: str = ""
    """The label's file and line."""
    shape: Shape | None = None
    """Set only in a data set returned by `Dataset.with_shapes`."""


@dataclass(frozen=True)
class Boxes:
    rows: Sequence[Box]
    drawn_on: Size | None = None
    """The size of the picture as its annotator saw it. None for fractions, or where it isn't stated."""
    fractions: bool = False

    @property
    def class_ids(self) -> list[int]:
        return [row.class_id for row in self.rows]

    @property
    def essentials(self) -> object:
        """The labels without the files that they came from, for the data set's fingerprint."""
        return [row[:2] for row in self.rows]

    @property
    def crowds(self) -> Array:
        return np.array([row.crowd for row in self.rows], bool)

    def only(self, wanted: Iterable[object]) -> Boxes:
        """The rows for which `wanted` is true."""
        return replace(self, rows=list(compress(self.rows, wanted)))

    def in_pixels(self, picture: Size) -> Array:
        """[N, 4] corners in the upright picture, which may have been scaled since it was annotated."""
        corners = np.array([row.corners for row in self.rows], np.float64).reshape(-1, 4)
        return np.asarray(corners * np.tile(self.scale_to(picture), 2))

    def scale_to(self, picture: Size) -> Array:
        """The x and y factors that convert the labels' coordinates to this picture's pixels."""
        if self.fractions or self.drawn_on is None:
            return np.array(picture if self.fractions else (1, 1), np.float64)
        scale: Array = np.divide(picture, self.drawn_on)
        if abs(scale[0] / scale[1] - 1) > _ASPECT_SLACK:
            raise InputError(
                f"its boxes were drawn on {self.drawn_on}, but upright it is {picture}; if the labelling tool "
                "ignored its EXIF rotation, remove that tag"
            )
        return scale


@dataclass(frozen=True)
class Transcript:
    """The text in a picture."""

    text: str

    @property
    def class_ids(self) -> list[int]:
        return [0]

    @property
    def essentials(self) -> object:
        return self.text


Truth = int | Boxes | Transcript
"""A picture's labels. An int is the class of the whole picture."""


@dataclass(frozen=True)
class Sample:
    name: str
    open: Callable[[], Picture]
    truth: Truth

    @staticmethod
    def of_file(path: Path, truth: Truth) -> Sample:
        return Sample(str(path), partial(StoredPicture, path), truth)

    @property
    def class_id(self) -> int | None:
        """The class of the whole picture, if that is how it is labelled."""
        return self.truth if isinstance(self.truth, int) else None

    @property
    def class_ids(self) -> list[int]:
        """The class of each label."""
        return [self.truth] if isinstance(self.truth, int) else self.truth.class_ids

    def read(self) -> Array:
        return self.open().rgb()


@dataclass(frozen=True)
class Dataset:
    format: str
    kind: str
    """`classes` or `detections`, like the results that it can score."""
    names: Sequence[str]
    splits: Mapping[str, Sequence[Sample]]
    faults: Sequence[str] = ()
    """Labels that can't be used, each with its file and line. They are not in the splits."""
    files_read: Sequence[Path] = ()
    """The label files that it was read from."""
    files_unread: Sequence[Path] = ()
    """The label files in the data set's folders that weren't used."""
    shape: str | None = None
    """The column of `Detections`, such as `mask`, for which its boxes' shapes have been read."""
    read_shapes: Callable[[Dataset, str], Dataset] | None = None
    """Set if the format has shapes. They are read on demand, as they take far more memory than boxes."""

    @property
    def task(self) -> str:
        """The key of this data set's scorer in `SCORERS`."""
        return self.shape or self.kind

    def with_shapes(self, column: str) -> Dataset:
        """Reads the labels again, with the shapes for this `Detections` column. A box may still have no shape."""
        if (data := self.read_shapes(self, column) if self.read_shapes else self).faults:
            raise_faults(data.faults)
        return data

    def choose_split(self, wanted: str | None) -> str:
        """The split that is wanted, or else the one that a model is least likely to have been trained on."""
        present = [name for name, samples in self.splits.items() if samples]
        if not present:
            raise InputError("the data set holds no labelled pictures; check the path")
        if wanted is None:
            return next((name for name in ("test", "val", UNSPLIT) if name in present), present[0])
        if (name := _SPLIT_WORDS.get(wanted, wanted)) not in present:
            raise InputError(f"the data set has no split called {wanted}; {suggest(wanted, present)}")
        return name


def raise_faults(faults: Sequence[str]) -> NoReturn:
    raise InputError("\n".join(abridge(faults, _MOST_FAULTS_SHOWN)))


def lines_of(pattern: str, text: str) -> list[int]:
    """The line of each match, for parsers that don't keep positions."""
    starts = [0, *(found.start() for found in re.finditer(pattern, text))]
    return list(accumulate((text.count("\n", *span) for span in pairwise(starts)), initial=1))[1:]


def split_named(name: str) -> str | None:
    """The split that this whole name stands for, such as `valid` or `val2017`, or None."""
    return _SPLIT_WORDS.get(name.lower().rstrip("0123456789"))


def split_in(parts: Sequence[str]) -> str:
    """The split that a path's parts mention, as in `annotations/instances_val2017.json`."""
    words = [word for part in parts for word in re.split(r"[^A-Za-z]+", part)]
    # A whole part takes priority over a word within a part, so `training_data/val` is `val`.
    return next(filter(None, map(split_named, [*parts, *words])), UNSPLIT)
