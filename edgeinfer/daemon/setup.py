"""What the daemon builds beyond a runtime's setup: its sinks. No broker is touched yet."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import BinaryIO

from edgeinfer.api import Sink, SinkContext
from edgeinfer.config.plan import Plan
from edgeinfer.daemon.delivery.router import spool_path
from edgeinfer.daemon.delivery.spool import check_format
from edgeinfer.daemon.history.store import check_history
from edgeinfer.daemon.state.counts import check_counts
from edgeinfer.machine import instance_id
from edgeinfer.registry import Registry
from edgeinfer.runtime.setup import Setup, faults_at, set_up


@dataclass(frozen=True)
class DaemonSetup(Setup):
    sinks: Mapping[str, Sink]


def prepare(
    plan: Plan, registry: Registry, stdout: BinaryIO, running: DaemonSetup | None = None, *, measure: bool = False
) -> DaemonSetup:
    """Raises `ConfigError` with every fault. The unchanged parts of a `running` setup are reused."""
    sinks: dict[str, Sink] = {}
    for name, sink in plan.sinks.items():
        if running and running.plan.sinks.get(name) == sink and running.plan.device_id == plan.device_id:
            sinks[name] = running.sinks[name]
            continue
        with faults_at(plan, "sinks", name):
            sinks[name] = sink.plugin(
                sink.options, SinkContext(name, plan.device_id, instance_id(plan.state_dir), stdout, plan.state_dir)
            )
        with faults_at(plan, "sinks", name):
            check_format(spool_path(plan.state_dir, name))
    with faults_at(plan, "state_dir"):
        check_counts(plan.state_dir)
        check_history(plan.state_dir)
    setup = set_up(plan, registry, running, measure=measure)
    for name, built in sinks.items():
        for key, fault in built.check_nodes(setup.graph.gives):
            plan.problems.add(("sinks", name, key), fault)
        for node in plan.sinks[name].keys.nodes or () if "result" in built.kinds else ():
            if not (node in setup.graph.visibility.keys or setup.graph.nodes[node].step.raises_events):
                plan.problems.add(("sinks", name, "nodes"), f"{node} has no key in the record; give it `publish: true`")
    if plan.problems.found:
        for model in set(setup.graph.models.values()).difference(running.graph.models.values() if running else ()):
            model.close()
    plan.problems.raise_if_any()
    return DaemonSetup(plan, setup.sources, setup.built, sinks)
