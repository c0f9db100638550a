"""All that the page shows besides its pictures and its chart."""

from __future__ import annotations

import re

from edgeinfer.api import Detections, Json
from edgeinfer.daemon.delivery.publisher import is_rule
from edgeinfer.daemon.pipeline import Pipeline
from edgeinfer.runtime.setup import Setup


def overview(pipeline: Pipeline, health: Json) -> Json:
    setup, entries = pipeline.setup, pipeline.publisher.recent.entries()
    nodes = setup.graph.nodes.values()
    return {
        "health": health,
        "states": _states(pipeline),
        "events": [event | {"has_picture": jpeg is not None} for event, jpeg in entries],
        "trackers": [{"source": s, "node": n.name} for n in nodes if n.step.tracks == "makes" for s in n.sources],
        "detectors": [
            {"source": source, "node": node.name}
            for node in nodes
            if node.step.produces == Detections.kind
            for source in node.sources
        ],
        "names": [*setup.sources, *setup.graph.nodes],
        "indent": _indent_of_nodes(setup),
        "has_history": bool(setup.plan.history_size),
    }


def _states(pipeline: Pipeline) -> list[Json]:
    """A node that has had no frame yet gives its saved state, so that counts show while the camera is down."""
    graph, latest, states = pipeline.setup.graph, pipeline.publisher.states.copy(), []
    for name, node in graph.nodes.items():
        for source in node.sources if name in graph.visibility.keys or is_rule(node) else ():
            plugin = node.step.by_source.get(source)
            if state := latest.get((source, name)) or (plugin.remembered_state() if plugin else None):
                states.append({"source": source, "node": name, "state": state})
    return states


def _indent_of_nodes(setup: Setup) -> int | None:
    """How the config is indented under `graph`. None if it is written in braces."""
    found = re.search(
        r"""(?m)^["']?graph["']?:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*( +)[^\s{]""", setup.plan.text
    )
    return len(found[1]) if found else None
