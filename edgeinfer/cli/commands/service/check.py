"""`edgeinfer check`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from edgeinfer.cli.flags.common import ConfigArgument, JsonFlag
from edgeinfer.cli.output.terminal import Terminal, table

if TYPE_CHECKING:
    from edgeinfer.runtime.setup import Setup


def check(config: ConfigArgument, as_json: JsonFlag = False) -> None:
    """Validate a config, load and run each model once, and print the graph. Needs no camera or broker."""
    terminal = Terminal(as_json=as_json)
    from edgeinfer.config.reader import read_config
    from edgeinfer.daemon.setup import prepare
    from edgeinfer.registry import Registry

    registry = Registry()
    plan = read_config(config, registry)
    terminal.scrubber.learn(plan.secrets())
    setup = prepare(plan, registry, terminal.stdout)
    report = _describe(setup)
    rows = [
        *(("source", name, "", f"{each['type']} {each['uri'] or ''}") for name, each in report["sources"].items()),
        *(("node", name, ", ".join(each["input"]), _what(setup, name, each)) for name, each in report["graph"].items()),
        *(("sink", name, "", f"{each['type']} {each['uri'] or ''}") for name, each in report["sinks"].items()),
    ]
    budget = f"Workers x threads: {setup.budget.workers} x {setup.budget.threads}."
    verdict = f"\n{config} is valid. Device id: {plan.device_id}. {budget}"
    terminal.report(report, table(["", "name", "input", "what"], rows), verdict)


def _describe(setup: Setup) -> dict[str, Any]:
    from edgeinfer.config.plan import ModelPlan
    from edgeinfer.runtime.inputs import shown_name

    def addressed(entries: Any) -> dict[str, Any]:
        uris = {name: getattr(entry.options, "uri", None) for name, entry in entries.items()}
        return {
            name: {"type": entries[name].plugin.name, "uri": uri and shown_name(str(uri))} for name, uri in uris.items()
        }

    plan = setup.plan
    graph: dict[str, dict[str, Any]] = {}
    for name, node in setup.graph.nodes.items():
        planned = plan.nodes[name]
        graph[name] = {"input": node.inputs, "sources": node.sources, "produces": node.step.produces}
        if isinstance(planned, ModelPlan) and node.step.model:
            graph[name] |= {"type": "model", "of": planned.keys.of, **node.step.model.summary()}
        elif not isinstance(planned, ModelPlan):
            graph[name] |= {"type": planned.plugin.name}
    return {
        "ok": True,
        "device_id": plan.device_id,
        "state_dir": str(plan.state_dir),
        "workers": setup.budget.workers,
        "threads": setup.budget.threads,
        "sources": addressed(plan.sources),
        "graph": graph,
        "sinks": addressed(plan.sinks),
    }


def _what(setup: Setup, name: str, node: dict[str, Any]) -> str:
    crops = f", on crops of {', '.join(node['of'])}" if node.get("of") else ""
    return f"{setup.graph.nodes[name].step.model or node['type']}{crops}"
