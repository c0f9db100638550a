"""The graph behind `stream`: one model, and perhaps a tracker."""

from __future__ import annotations

from collections.abc import Mapping

from edgeinfer.api import ConfigError, ModelError, Source
from edgeinfer.config.sections import SourceKeys
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import PluginStep, WholeFrameModel
from edgeinfer.graph.tracks import TrackedModel
from edgeinfer.library.feed import Feed
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.inference.model import Model
from edgeinfer.registry import Registry


def feed_of(
    model: Model, budget: Budget, sources: Mapping[str, Source], registry: Registry, *, track: bool, fps: float | None
) -> Feed:
    if fps is not None and not fps > 0:
        raise ConfigError("fps: expected a number above 0")
    names = tuple(sources)
    step = (TrackedModel if track and TrackedModel.suits(model) else WholeFrameModel)(model)
    # Nothing is published, since nobody reads the JSON.
    nodes = [GraphNode("model", step, names, names, publish=False)]
    if track:
        tracker = registry.nodes["track"]
        if model.kind != tracker.accepts:
            raise ModelError(f"only boxes can be tracked, and this model gives {model.kind}; leave `track` out")
        step_for_each = PluginStep(tracker, {name: tracker(tracker.Options()) for name in names})
        nodes.append(GraphNode("tracks", step_for_each, ("model",), names, publish=False))
    keys = dict.fromkeys(names, SourceKeys.model_construct(fps=fps))
    return Feed(Graph(nodes), sources, budget.workers, "", keys, is_a_config=False)
