"""What follows the class in Ultralytics' rows for `segment`, `obb` and `pose`: a polygon, or a box and key points."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from edgeinfer.api import Array
from edgeinfer.datasets.dataset import Boxes, Dataset, Sample
from edgeinfer.datasets.key_points import has_flags
from edgeinfer.datasets.label_files import peek
from edgeinfer.datasets.shapes import KEYPOINTS, Polygons, Pose
from edgeinfer.documents.text import read_text
from edgeinfer.documents.validation import validate
from edgeinfer.documents.yaml_reader import read_yaml

_FARTHEST = 2  # As a fraction of the picture. A hidden point may lie outside it.


class _PoseKeys(BaseModel):
    """The keys of a data.yaml that describe key points."""

    kpt_shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=2, le=3)]]
    kpt_oks_sigmas: list[Annotated[float, Field(gt=0, allow_inf_nan=False)]] = []


class _Layout(NamedTuple):
    points: int
    numbers_each: int
    sigmas: Sequence[float] = ()


def states_key_points(name_list: Path) -> bool:
    return name_list.suffix == ".yaml" and bool(re.search(r"(?m)^[^#\n]*kpt_shape", peek(name_list)))


def with_shapes(
    labels: Mapping[str, Path], has_key_points: bool, config: Path | None, data: Dataset, column: str
) -> Dataset:
    """`labels` maps each sample's name to its label file. `config` is the data.yaml that states `kpt_shape`."""
    if has_key_points != (column == KEYPOINTS):
        return data
    rows = {name: _words_in(file) for name, file in labels.items()}
    layout = (_stated_layout(config) if config else _apparent_layout(rows)) if has_key_points else None
    faults = []

    def shaped(sample: Sample) -> Sample:
        assert isinstance(sample.truth, Boxes)
        boxes = []
        for box, words in zip(sample.truth.rows, rows.get(sample.name, ()), strict=True):
            try:
                shape = None if len(words) == 4 else _pose(words, layout) if layout else _polygon(words)
                boxes.append(box._replace(shape=shape))
            except ValueError as error:
                faults.append(f"{box.origin}: {error}")
        return replace(sample, truth=replace(sample.truth, rows=boxes))

    splits = {split: list(map(shaped, samples)) for split, samples in data.splits.items()}
    return replace(data, splits=splits, faults=list(dict.fromkeys(faults)), shape=column)


def _words_in(file: Path) -> list[list[str]]:
    return [line.split()[1:] for line in read_text(file).replace(",", ".").split("\n") if line.strip()]


def _stated_layout(config: Path) -> _Layout:
    document = read_yaml(config)
    keys = validate(_PoseKeys, document.data, document.problems)
    if keys and len(keys.kpt_oks_sigmas) not in (0, keys.kpt_shape[0]):
        document.problems.add(("kpt_oks_sigmas",), f"give one for each of the {keys.kpt_shape[0]} points")
    document.problems.raise_if_any()
    assert keys
    return _Layout(*keys.kpt_shape, keys.kpt_oks_sigmas)


def _apparent_layout(files: Mapping[str, list[list[str]]]) -> _Layout:
    first = next(row for rows in files.values() for row in rows if len(row) > 5)
    numbers_each = 3 if has_flags(list(map(float, first))) else 2
    return _Layout((len(first) - 4) // numbers_each, numbers_each)


def _polygon(words: Sequence[str]) -> Polygons:
    return Polygons([np.array(words, np.float64).reshape(-1, 2)])


def _pose(words: Sequence[str], layout: _Layout) -> Pose:
    count, numbers_each, sigmas = layout
    try:
        points: Array = np.array(words[4:], np.float64).reshape(count, numbers_each)
    except ValueError:
        points = np.array(np.nan)
    if not np.isfinite(points).all():
        raise ValueError(
            f"expected {count} key points of {numbers_each} numbers after the box; if there are others, "
            "give `kpt_shape` in data.yaml"
        )
    # Without flags, tools put a point that is missing at the origin, or before it.
    labelled = points[:, 2] > 0 if numbers_each == 3 else (points.min(axis=1) >= 0) & (points.max(axis=1) > 0)
    if np.abs(points[labelled, :2]).max(initial=0) > _FARTHEST:
        raise ValueError("these key points look like pixels; YOLO's are fractions of the picture, from 0 to 1")
    return Pose(np.column_stack([points[:, :2], labelled]), sigmas=sigmas)
