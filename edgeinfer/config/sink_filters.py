"""Checking that a sink's `nodes` and `events` name nodes that exist and events that can occur."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from edgeinfer.api import suggest
from edgeinfer.config.plan import ModelPlan, NodePlan, SinkPlan
from edgeinfer.documents.problems import Problems


def check_narrowing(
    sinks: Mapping[str, SinkPlan], nodes: Mapping[str, NodePlan], names: Collection[str], problems: Problems
) -> None:
    """`names` lists all the nodes, including those with faults."""
    for name, sink in sinks.items():
        chosen = sink.keys.nodes or names
        for stray in (each for each in chosen if each not in names):
            problems.add(("sinks", name, "nodes"), f"there is no node called {stray}; {suggest(stray, names)}")
        if not nodes.keys() >= set(chosen):
            continue
        plans = (nodes[each] for each in chosen)
        raising = [each.plugin for each in plans if not isinstance(each, ModelPlan) and each.plugin.raises_events]
        kinds = sink.plugin.kinds
        needs_events = (
            sink.keys.events
            or sink.plugin.takes_packets
            or kinds == {"alert"}
            or (sink.keys.nodes and kinds == {"snapshot"})
        )
        if needs_events and not raising:
            key = "nodes" if sink.keys.nodes else "events" if sink.keys.events else "type"
            among = "none of its nodes raises" if sink.keys.nodes else "no node raises"
            problems.add(
                ("sinks", name, key), f"it would get nothing, since {among} events; add a rule, a line or a zone"
            )
        elif all(each.event_types for each in raising):
            known = dict.fromkeys(kind for each in raising for kind in each.event_types)
            for stray in (each for each in sink.keys.events or () if each not in known):
                problems.add(
                    ("sinks", name, "events"), f"none of its nodes has an event called {stray}; {suggest(stray, known)}"
                )
