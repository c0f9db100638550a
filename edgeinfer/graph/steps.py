"""The three things that a node of the graph can be."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace

from edgeinfer.api import FRAME, Detections, Frame, Node, Result
from edgeinfer.models.model import Model
from edgeinfer.vision.fitting import Region, region_around


class Step(ABC):
    accepts: str
    produces: str
    stateful = False
    model: Model | None = None

    @abstractmethod
    def run(self, frame: Frame, given: Result | None) -> Result: ...

    def has_work(self, given: Result | None) -> bool:
        """A run with nothing to do says nothing of a step's speed or its health."""
        return True


class WholeFrameModel(Step):
    accepts = FRAME
    model: Model

    def __init__(self, model: Model) -> None:
        self.model = model
        self.produces = model.kind

    def run(self, frame: Frame, given: Result | None) -> Result:
        return self.model.run(frame.picture)


class CropModel(Step):
    """Passes every detection on, with its own result attached to those whose labels it looks at."""

    accepts = produces = Detections.kind
    model: Model

    def __init__(self, name: str, model: Model, labels: frozenset[str] | None) -> None:
        self.model = model
        self._name, self._labels = name, labels

    def run(self, frame: Frame, given: Result | None) -> Result:
        assert isinstance(given, Detections)
        size = frame.picture.size
        regions = {row: region_around(found.box, size) for row, found in enumerate(given) if self._wants(found.label)}
        results = self.model.run_each([frame.picture.rgb()[region.slices] for region in regions.values()])
        by_row = {row: _in_frame(result, regions[row]) for row, result in zip(regions, results, strict=True)}
        return given.attach({self._name: tuple(map(by_row.get, range(len(given))))})

    def has_work(self, given: Result | None) -> bool:
        return isinstance(given, Detections) and any(self._wants(found.label) for found in given)

    def _wants(self, label: str) -> bool:
        return self._labels is None or label in self._labels


class PluginStep(Step):
    def __init__(self, plugin: type[Node], by_source: Mapping[str, Node]) -> None:
        self.accepts, self.produces, self.stateful = plugin.accepts, plugin.produces, plugin.stateful
        self.by_source = by_source

    def run(self, frame: Frame, given: Result | None) -> Result:
        return self.by_source[frame.source].process(frame, given)


def _in_frame(result: Result, crop: Region) -> Result:
    return replace(result, boxes=result.boxes + crop[:2] * 2) if isinstance(result, Detections) else result
