"""What a node does with a frame: run a model on it, or call a plugin."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType

from edgeinfer.api import FRAME, Frame, Node, Reading, Result
from edgeinfer.api.results.result import result_type_of
from edgeinfer.models.inference.model import Model


class Step(ABC):
    accepts: str
    produces: str
    stateful = raises_events = hides = durable = False
    tracks: str | None = None
    readings: Sequence[Reading] = ()
    event_types: Sequence[str] = ()
    measures: Sequence[str] = ()
    columns: Sequence[str] = ()
    model: Model | None = None
    by_source: Mapping[str, Node] = MappingProxyType({})
    """A plugin's instances."""
    holders: Collection[str] = ()
    """The earlier nodes in whose results this step's results are nested."""

    @abstractmethod
    def run(self, frame: Frame, given: Result | None) -> Result: ...

    def has_work(self, given: Result | None) -> bool:
        """A run with nothing to do says nothing of a step's speed or its health."""
        return True


class WholeFrameModel(Step):
    accepts = FRAME
    model: Model

    def __init__(self, model: Model) -> None:
        self.model, self.produces, self.readings = model, model.kind, model.result_type.state_readings

    def run(self, frame: Frame, given: Result | None) -> Result:
        return self.model.predict_frame(frame)


class PluginStep(Step):
    def __init__(self, plugin: type[Node], by_source: Mapping[str, Node], options: object = None) -> None:
        """`options` are those that depend on the models before it, for a reload to compare."""
        self.options, self.hides, self.durable = options, plugin.hides, plugin.durable
        self.event_types, self.measures, self.columns = plugin.event_types, plugin.measures, plugin.columns
        self.accepts, self.produces, self.stateful = plugin.accepts, plugin.produces, plugin.stateful
        self.tracks, self.raises_events, self.by_source = plugin.tracks, plugin.raises_events, by_source
        self.readings = plugin.readings or result_type_of(plugin.produces).state_readings

    def run(self, frame: Frame, given: Result | None) -> Result:
        result = self.by_source[frame.source].process(frame, given)
        if not isinstance(result, Result):
            raise TypeError(f"`process` must return a Result, and gave {type(result).__name__}")
        return result
