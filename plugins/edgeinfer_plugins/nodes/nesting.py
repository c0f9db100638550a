"""The boxes that cascades have found inside other boxes."""

from __future__ import annotations

from collections.abc import Iterator

from edgeinfer.api import Detections


def levels_of(found: Detections) -> Iterator[Detections]:
    """Yields `found`, and then the detections nested inside its boxes, to any depth."""
    yield found
    for results in found.attached.values():
        for each in results:
            if isinstance(each, Detections):
                yield from levels_of(each)
