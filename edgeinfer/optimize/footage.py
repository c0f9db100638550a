"""A sample of the user's footage: evenly spread frames, and every frame size that occurs."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeVar

from edgeinfer.api import Array, Capture, InputError, Picture, Size, Source
from edgeinfer.sampling import captures_over
from edgeinfer.vision.placement import resize
from edgeinfer.vision.tensorize import Feed

log = logging.getLogger(__name__)

_MOST_READ = 20_000

T = TypeVar("T")


class Still(NamedTuple):
    rgb: Array
    file: Path | None


@dataclass(frozen=True)
class Footage:
    calibration: list[Still]
    unseen: list[Still]
    """Never empty."""
    sizes: frozenset[Size]


def sample_footage(
    sources: Iterable[Source], feed: Feed, count: int, seconds: float, advance: Callable[[], None]
) -> Footage:
    """Half of the frames are for calibration. A camera is watched for `seconds`."""
    kept, sizes = spread_stills(sources, feed, count, seconds, advance)
    return Footage(kept[1::2], kept[::2], sizes)


def spread_stills(
    sources: Iterable[Source],
    feed: Feed,
    count: int,
    seconds: float,
    advance: Callable[[], None],
    reading_s: float = math.inf,
) -> tuple[list[Still], frozenset[Size]]:
    """At most `count` evenly spread frames, in order, and the sizes of all frames that were read.

    Each camera is watched for `seconds`, and each other source is read for at most `reading_s`.
    """
    kept: list[Still] = []
    sizes, stride, number, troubles = set(), 1, 0, []
    for capture in (each for source in sources for each in _captures(source, seconds, reading_s)):
        try:
            size = capture.picture.size
            if number % stride == 0:
                kept.append(
                    Still(_as_seen(capture.picture, feed), Path(capture.file).resolve() if capture.file else None)
                )
        except InputError as error:
            troubles.append(f"{capture.file}: {error}")
            continue
        sizes.add(size)
        number += 1
        if len(kept) >= 2 * count:  # The length is unknown until the end, so thin the sample on the way.
            kept, stride = kept[::2], stride * 2
        advance()
    if not kept:
        raise InputError(troubles[0] if troubles else "the footage gave no picture; check --like")
    if troubles:
        log.warning("%d files of the footage are left out, such as %s", len(troubles), troubles[0])
    return evenly(kept, count), frozenset(sizes)


def evenly(items: Sequence[T], count: int) -> list[T]:
    """At most `count` items, evenly spaced."""
    return [items[n * len(items) // count] for n in range(count)] if len(items) > count else list(items)


def _captures(source: Source, seconds: float, reading_s: float) -> Iterator[Capture]:
    if source.endless:
        log.info("watching for %g s; make sure that the objects to detect come into view", seconds)
    deadline = math.inf if source.endless else time.monotonic() + reading_s
    for count, capture in enumerate(captures_over(source, seconds)):
        if count == _MOST_READ or (count and time.monotonic() > deadline):
            log.warning("only the first %d frames are sampled; for a longer span, give short clips from it", count)
            return
        yield capture


def _as_seen(picture: Picture, feed: Feed) -> Array:
    """The picture, shrunk to the size that the model needs, so that a sample of 4K frames fits in memory."""
    placement = feed.place(picture.size)
    if feed.resize.startswith("letterbox"):
        size = Size(placement.placed.width, placement.placed.height)
    else:
        size = min(placement.least_size(antialias=True), picture.size)
    return resize(picture.reduced(size), size, antialias=False)
