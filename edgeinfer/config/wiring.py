"""How the nodes connect: their inputs, their order, and which sources reach each."""

from __future__ import annotations

import logging
from collections.abc import Collection, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Any

from edgeinfer.api import suggest
from edgeinfer.config.plan import Wiring
from edgeinfer.documents.problems import Problems

log = logging.getLogger(__name__)

# Each of these costs a pass over the whole graph.
_MOST_SUGGESTIONS = _MOST_CYCLES = 10


def wire(graph: Mapping[str, Any], sources: Collection[str], problems: Problems) -> dict[str, Wiring]:
    """The nodes, each after its inputs. Reads the raw sections, so that a node's other faults hide no wiring fault."""
    for name in graph.keys() & set(sources):
        problems.add(("graph", name), "a source has this name too; rename one of them")
    nodes = {name: section for name, section in graph.items() if name not in sources}
    everything = dict.fromkeys([*sources, *nodes])
    inputs = {name: _names(nodes, name, "input", everything, problems) for name in nodes}
    reach = {name: {name} for name in sources}
    wiring = {}
    for name in _in_order({name: given or [] for name, given in inputs.items()}, problems):
        if name in sources:
            continue
        given = inputs[name] or tuple(sources)
        reaching = set().union(*(reach.get(each, sources) for each in given))
        only = _names(nodes, name, "sources", sources, problems)
        for stray in sorted(set(only) - reaching):
            problems.add(("graph", name, "sources"), f"{stray} doesn't reach this node; remove it, or change input")
        reach[name] = reaching & set(only or sources)
        wiring[name] = Wiring(given, tuple(each for each in sources if each in reach[name]))
    if not problems.found:
        for unread in set(sources).difference(*(each.sources for each in wiring.values())):
            log.warning("no node reads the source %s, so its records will have no results", unread)
    return wiring


def _names(
    nodes: Mapping[str, Any], node: str, key: str, known: Collection[str], problems: Problems
) -> tuple[str, ...]:
    value = nodes[node].get(key) if isinstance(nodes[node], dict) else None
    names = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
    for name in dict.fromkeys(names):
        if name not in known:
            kind = "source or node" if key == "input" else "source"
            others = (each for each in known if each != node)
            fix = suggest(name, others) if len(problems.found) < _MOST_SUGGESTIONS else "check its spelling"
            problems.add(("graph", node, key), f"there is no {kind} called {name}; {fix}")
    return tuple(dict.fromkeys(name for name in names if name in known))


def _in_order(inputs: dict[str, Any], problems: Problems) -> list[str]:
    cycles = 0
    while True:
        sorter: TopologicalSorter[str] = TopologicalSorter(dict.fromkeys(inputs, ()))  # Ties keep the file's order.
        for name, given in inputs.items():
            sorter.add(name, *(each for each in given if each in inputs))
        try:
            return list(sorter.static_order())
        except CycleError as error:
            cycle = error.args[1]
            problems.add(
                ("graph", cycle[0], "input"), f"these nodes feed each other: {' -> '.join(cycle)}; remove one link"
            )
            inputs[cycle[0]] = ()
            if (cycles := cycles + 1) == _MOST_CYCLES:
                problems.raise_if_any()
