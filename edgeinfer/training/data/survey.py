"""Reading every picture once before training, to learn what the data is like and what is wrong with it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np

from edgeinfer.api import Array, InputError, Picture, Size
from edgeinfer.datasets import Sample
from edgeinfer.datasets.digests import ENOUGH, digest_of
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.extra_inputs import number_in
from edgeinfer.training.data.bursts import time_of
from edgeinfer.training.data.label_rules import LabelSurvey

_CHUNK = 128
_ROW = np.dtype(
    [
        ("index", "i8"),
        ("digest", "u8"),
        ("size", "i4", 2),
        ("grey", "?"),
        ("class_id", "i4"),
        ("light", "f4", 2),
        ("series", "u4"),
        ("seconds", "f8"),
    ]
)


@dataclass
class Survey:
    """What reading every picture of one split has found."""

    labels: LabelSurvey
    rows: Array = field(default_factory=lambda: np.zeros(0, _ROW))
    """For each usable picture. `light` is its mean level and mean square; `class_id` is -1 if it has no one class."""
    extras: list[list[float]] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)


def survey(
    samples: Sequence[Sample], label_survey: type[LabelSurvey], extra_inputs: Sequence[str], advance: Callable[[], None]
) -> Survey:
    def look_at_chunk(start: int) -> Survey:
        part, rows = Survey(label_survey()), []
        for index in range(start, min(start + _CHUNK, len(samples))):
            sample = samples[index]
            try:
                rows.append((index, *_look_at(sample, extra_inputs, part)))
            except InputError as error:
                part.unreadable[sample.name] = str(error)
            advance()
        part.rows = np.array(rows, _ROW)
        return part

    whole = Survey(label_survey())
    pool = ThreadPoolExecutor(usable_cores() if isinstance(samples, list) else 1)  # Only files need decoding.
    try:
        parts = list(pool.map(look_at_chunk, range(0, len(samples), _CHUNK)))
    finally:
        pool.shutdown(cancel_futures=True)
    for part in parts:
        whole.extras += part.extras
        whole.unreadable |= part.unreadable
        whole.labels.extend(part.labels)
    whole.rows = np.concatenate([whole.rows, *(part.rows for part in parts)])
    return whole


@dataclass(frozen=True)
class PictureStats:
    """What the training pictures are like."""

    count: int
    size: Size
    """The median width and height."""
    one_shape: bool
    grey: bool
    mean: float
    std: float
    extras: Array
    """[pictures, extra inputs]."""
    object_side: float
    """The median side of a labelled object, as a share of its picture's longer side."""


def picture_stats(rows: Array, found: Survey) -> PictureStats:
    mean, mean_square = rows["light"].mean(axis=0, dtype=np.float64)
    aspects = rows["size"][:, 0] / rows["size"][:, 1]
    extras = np.array(found.extras).reshape(len(found.rows), len(found.extras[0]) if found.extras else 0)
    return PictureStats(
        len(rows),
        Size(*np.median(rows["size"], axis=0).astype(int).tolist()),
        one_shape=bool(np.mean(np.abs(aspects / np.median(aspects) - 1) < 0.05) > 0.95),
        grey=bool(rows["grey"].all()),
        mean=float(mean),
        std=float(np.sqrt(max(mean_square - mean**2, 1))),
        extras=extras[np.isin(found.rows["index"], rows["index"])],
        object_side=found.labels.object_side,
    )


def extras_of(picture: Picture, names: Sequence[str]) -> dict[str, float]:
    tags = picture.tags() if names else {}
    return {name: number_in(tags, name) for name in names}


def digest_of_sample(sample: Sample, extra_inputs: Sequence[str]) -> int:
    """The digest that `survey` computes for this sample. Raises `InputError`."""
    return digest_of(picture := sample.open(), list(extras_of(picture, extra_inputs).values()))


def _look_at(sample: Sample, extra_inputs: Sequence[str], found: Survey) -> tuple[object, ...]:
    picture = sample.open()
    pixels = np.ascontiguousarray(picture.reduced(ENOUGH))
    extras = list(extras_of(picture, extra_inputs).values())
    found.labels.add(sample, picture)
    if extras:
        found.extras.append(extras)
    step = max(1, min(pixels.shape[:2]) // ENOUGH.width)
    few = pixels[::step, ::step]
    levels = few.astype(np.float32).ravel()
    return (
        digest_of(picture, extras),
        picture.size,
        few[..., 0].tobytes() == few[..., 1].tobytes() == few[..., 2].tobytes(),
        -1 if sample.class_id is None else sample.class_id,
        (levels.sum() / levels.size, levels @ levels / levels.size),
        *time_of(sample, picture),
    )
