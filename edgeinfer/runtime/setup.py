"""A config's sources and graph, built and checked, with no camera touched yet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

from edgeinfer.api import EdgeInferError, Source
from edgeinfer.config.plan import Plan
from edgeinfer.graph.builder import BuiltGraph, build_graph
from edgeinfer.graph.graph import Graph
from edgeinfer.models.engine_choice.choose import Workload, goal_for
from edgeinfer.models.inference.engines import Budget
from edgeinfer.registry import Registry


@dataclass(frozen=True)
class Setup:
    plan: Plan
    sources: Mapping[str, Source]
    built: BuiltGraph

    @property
    def graph(self) -> Graph:
        return self.built.graph

    @property
    def budget(self) -> Budget:
        return self.built.budget


def set_up(plan: Plan, registry: Registry, running: Setup | None = None, *, measure: bool = False) -> Setup:
    """Raises `ConfigError` with every fault. Of a `running` setup, whatever is unchanged is used again."""
    sources: dict[str, Source] = {}
    for name, source in plan.sources.items():
        with faults_at(plan, "sources", name):
            is_same = running and running.plan.sources.get(name) == source
            sources[name] = running.sources[name] if running and is_same else source.plugin(source.options)
            if source.keys.start and sources[name].endless:
                plan.problems.add(
                    ("sources", name, "start"), "a live source or a watched folder has the time of day; remove this key"
                )
    workload = Workload(
        goal_for(sources.values()),
        plan.workers,
        sources.values(),
        worth_measuring=lambda: measure and not plan.problems.found,
        box_is_busy=running is not None,
    )
    return Setup(plan, sources, build_graph(plan, registry, workload, running.built if running else None))


@contextmanager
def faults_at(plan: Plan, *key: str) -> Iterator[None]:
    try:
        yield
    except EdgeInferError as error:
        plan.problems.add(key, str(error))
