"""Models that run on the crops of detections, to any depth."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress

from edgeinfer.api import Array, Detections, Frame, Result, Selection
from edgeinfer.graph.steps import Step
from edgeinfer.models.inference.model import Model
from edgeinfer.vision.crops import Crop

Level = tuple[str, ...]
"""Where boxes are nested: () for a node's own, ("plates",) for those that `plates` found inside each of them."""
Targets = Mapping[Level, frozenset[str] | None]
"""The labels to look at on each level, or None for all."""
Place = tuple[Array, Array | None]
"""A box, and its corners if it is oriented."""


class CropModel(Step):
    """Passes every detection on, with its own result attached to the boxes that it looks at."""

    accepts = produces = Detections.kind
    model: Model

    def __init__(self, name: str, model: Model, targets: Targets) -> None:
        self.model, self.targets = model, targets
        self.holders = {node for level in targets for node in level}
        self._name = name

    def run(self, frame: Frame, given: Result | None) -> Result:
        assert isinstance(given, Detections)
        results = iter(self._results(frame, given, list(self._crops(given))))
        for level in self.targets:
            given = self._with_results(given, level, level, results)
        return given

    def has_work(self, given: Result | None) -> bool:
        assert isinstance(given, Detections)
        return any(self._crops(given))

    def _results(self, frame: Frame, given: Detections, crops: Sequence[tuple[int, Place]]) -> Sequence[Result | None]:
        return self._infer(frame, [place for _, place in crops], self.model.selection)

    def _infer(self, frame: Frame, places: Sequence[Place], selection: Selection) -> list[Result]:
        if not places:
            return []
        crops = [Crop.of_box(frame.picture.rgb(), *place) for place in places]
        return self.model.infer_crops(crops, selection, self.model.extra_inputs.of(frame.picture))

    def _crops(self, given: Detections) -> Iterator[tuple[int, Place]]:
        """Each wanted box with its row, in the order in which `_with_results` takes their results."""
        for level in self.targets:
            for found in _detections_at(given, level):
                places = zip(found.boxes, found.corners_by_row(), strict=True)
                yield from compress(enumerate(places), self._wanted(found, level))

    def _with_results(
        self, found: Detections, level: Level, below: Level, results: Iterator[Result | None]
    ) -> Detections:
        if not below:
            own = tuple(next(results) if wanted else None for wanted in self._wanted(found, level))
            return found.attach({self._name: own})
        inside = tuple(
            self._with_results(each, level, below[1:], results) if isinstance(each, Detections) else each
            for each in found.attached.get(below[0], ())
        )
        return found.attach({below[0]: inside}) if inside else found

    def _wanted(self, found: Detections, level: Level) -> list[bool]:
        labels = self.targets[level]
        return [labels is None or label in labels for label in found.labels or map(str, found.class_ids.tolist())]


def hand_back(passed_on: Result, inputs: Mapping[str, Result]) -> Iterator[tuple[str, Result]]:
    """Each input of a `CropModel`, with what has been attached to its boxes since."""
    assert isinstance(passed_on, Detections)
    start = 0
    for name, given in inputs.items():
        assert isinstance(given, Detections)
        rows = slice(start, start + len(given))
        yield name, _with_attached(given, {node: results[rows] for node, results in passed_on.attached.items()})
        start = rows.stop


def _with_attached(found: Detections, attached: Mapping[str, tuple[Result | None, ...]]) -> Detections:
    def merged(own: Result | None, later: Result | None) -> Result | None:
        if own is not later and isinstance(own, Detections) and isinstance(later, Detections):
            return _with_attached(own, later.attached)
        return own

    return found.attach(
        {
            node: tuple(map(merged, found.attached[node], results)) if node in found.attached else results
            for node, results in attached.items()
        }
    )


def _detections_at(found: Detections, level: Level) -> Iterator[Detections]:
    if not level:
        yield found
        return
    for each in found.attached.get(level[0], ()):
        if isinstance(each, Detections):
            yield from _detections_at(each, level[1:])
