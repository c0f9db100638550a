"""From samples to batches, through the code that feeds the model on the device."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edgeinfer.api import Array, InputError, Picture, Size, TensorSpec
from edgeinfer.datasets import Sample
from edgeinfer.datasets.dataset import Truth
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.extra_inputs import ExtraInputs
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.vision.placement import Placement, place, resize
from edgeinfer.vision.tensorize import Feed, InputTensor

_ROOM_TO_CROP = 1.3
_MOST_KEPT = 100_000
_LARGE_BATCH = 512


class CachedSample(NamedTuple):
    rgb: Array
    placement: Placement
    extras: Array | None
    truth: Truth


class SampleCache:
    """Samples at the size that training needs. As many as fit in a quarter of the memory are decoded only once."""

    def __init__(self, samples: Sequence[Sample], blueprint: Blueprint, *, fitted: bool) -> None:
        """With `fitted`, pictures are resized as for inference. Otherwise they are uncropped and a little larger."""
        self.samples, self._fitted = samples, fitted
        feed = blueprint.feed
        as_pixels = TensorSpec("pixels", (1, *feed.size[::-1], 3), np.dtype(np.uint8))
        self._feed = Feed(as_pixels, "nhwc", "rgb", feed.resize, (1, 1, 1), (0, 0, 0), feed.crop_fraction)
        self._extras = ExtraInputs(blueprint.checked_card.extra_inputs or {}, {})
        self._kept: list[CachedSample] = []
        self._read_recent = lru_cache(maxsize=_LARGE_BATCH)(self._read)  # A batch asks for each picture several times.

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> CachedSample:
        return self._kept[index] if index < len(self._kept) else self._read_recent(index)

    def fill(self, sharers: int, advance: Callable[[], None]) -> None:
        room = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 4 // sharers
        with ThreadPoolExecutor(usable_cores()) as pool:
            while room > 0 and len(rest := range(len(self._kept), min(len(self), _MOST_KEPT))[:64]):
                quick = self._kept and self._kept[-1].placement.picture.width < 100  # Threads would only slow them.
                for item in (map if quick else pool.map)(self._read, rest):
                    self._kept.append(item)
                    room -= item.rgb.nbytes
                    advance()

    def _read(self, index: int) -> CachedSample:
        sample = self.samples[index]
        try:
            picture = sample.open()
            return CachedSample(
                *(self.fit if self._fitted else self._shrink)(picture), self._extras.of(picture), sample.truth
            )
        except InputError as error:
            raise InputError(f"{sample.name} has changed since training began: {error}") from None

    def fit(self, picture: Picture) -> tuple[Array, Placement]:
        tensor = InputTensor(self._feed)
        return tensor.array[0], tensor.fill(picture)

    def _shrink(self, picture: Picture) -> tuple[Array, Placement]:
        placement = place(picture.size, self._feed.size, self._feed.resize)
        size = Size(*(max(1, round(side * _ROOM_TO_CROP)) for side in placement.least_size(antialias=False)))
        if size >= picture.size:
            return picture.rgb(), placement
        return resize(picture.reduced(size), size, antialias=True), placement


def as_batch(pictures: Sequence[Array], feed: Feed) -> Tensor:
    """[N, channels, height, width], scaled as the model wants them."""
    tensor = InputTensor(replace(feed, crop_fraction=1), len(pictures))  # Any cropping has been done.
    for slot, rgb in enumerate(pictures):
        tensor.fill(rgb, slot)
    return torch.from_numpy(tensor.array).contiguous(memory_format=torch.channels_last)


def to_planes(pictures: Sequence[Array]) -> Tensor:
    return torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2)


def from_planes(pixels: Tensor) -> list[Array]:
    return list(pixels.permute(0, 2, 3, 1).contiguous().numpy())
