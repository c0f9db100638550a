"""Says which parts of a frame are hidden in every picture that leaves the graph."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

from edgeinfer.api import (
    ANY,
    FRAME,
    Array,
    ClassNames,
    Detections,
    Frame,
    Input,
    Json,
    Node,
    PerSource,
    PluginOptions,
    Polygon,
    Result,
)
from edgeinfer_plugins.nodes.nesting import levels_of

_MARGIN = 0.12
"""As a fraction of a box's shorter side. Boxes miss hair and hands, and a gate repeats a box as its object shifts."""
_COMPASS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


class BlurOptions(PluginOptions):
    classes: ClassNames = Field(default=None, description="The classes whose boxes or masks are hidden. Default: all.")
    regions: PerSource[list[Polygon]] = Field(default=[], description="Polygons that are always hidden.")


@dataclass(frozen=True, eq=False)
class Hidden(Result):
    kind = "hidden"

    objects: Sequence[Detections]
    regions: Sequence[Array]

    def to_json(self) -> Json:
        return {"hidden": sum(map(len, self.objects)) + len(self.regions)}

    def state(self) -> Json:
        return {}  # Low-score boxes flicker, which must not count as a change of state.

    def hidden_areas(self) -> list[Array]:
        """The polygons are computed only when a picture is requested."""
        return [*self.regions, *(area for found in self.objects for area in _areas_of(found))]


class Blur(Node):
    """A model that feeds this node also passes on its low-score boxes, since hiding too much does no harm."""

    name = "blur"
    Options = BlurOptions
    accepts, produces = ANY, Hidden.kind
    hides = True

    def __init__(self, options: BlurOptions) -> None:
        self._options = options

    def check_input(self, given: Input) -> Iterator[tuple[str, str]]:
        only_regions = given.kind == FRAME and self._options.regions and not self._options.classes
        if given.kind != Detections.kind and not only_regions:
            yield "input", f"{given.name} gives no boxes to hide; set input to a detector, or give only `regions`"

    def process(self, frame: Frame, given: Result | None) -> Hidden:
        objects = list(self._objects_in(given)) if isinstance(given, Detections) else []
        return Hidden(objects, [np.array(each) * frame.picture.size for each in self._options.regions])

    def _objects_in(self, found: Detections) -> Iterator[Detections]:
        unshown = found.tracking.unshown() if found.tracking and found.tracking.unshown else Detections.empty()
        classes = self._options.classes
        for each in (*levels_of(found), *levels_of(unshown), *filter(None, [found.weak])):
            # A cascade hasn't looked inside a box that the tracker holds back, so all of that is hidden.
            is_unsearched = each is unshown and not found.attached.keys() <= unshown.attached.keys()
            if each and classes and not is_unsearched:
                yield each[[row for row, label in enumerate(each.labels) if label in classes]]
            elif each:
                yield each


def _areas_of(found: Detections) -> Iterator[Array]:
    """The polygons to hide. A mask's convex hull is used, since its exact outline could identify the object."""
    masks = [None] * len(found) if found.masks is None else found.masks
    for (left, top, right, bottom), mask in zip(found.boxes.tolist(), masks, strict=True):
        corners = [[left, top], [right, top], [right, bottom], [left, bottom]]
        points = np.concatenate(mask.polygons) if mask and mask.polygons else np.array(corners)
        grown = points[:, None] + _COMPASS * (_MARGIN * min(right - left, bottom - top) + 2)
        yield cv2.convexHull(grown.reshape(-1, 2).astype(np.float32))[:, 0]
