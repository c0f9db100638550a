"""`edgeinfer reset`"""

from __future__ import annotations

import time
from typing import Annotated

import typer

from edgeinfer.cli.flags.common import ConfigArgument, JsonFlag
from edgeinfer.cli.output.terminal import Terminal

_PATIENCE_SECONDS = 5


def reset(
    config: ConfigArgument,
    node: Annotated[
        str | None, typer.Argument(metavar="[NODE]", help="The node to reset. Default: every node that counts.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="The source to reset. Default: every source.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Reset the counts of a config's line nodes to zero."""
    terminal = Terminal(as_json=as_json)
    from edgeinfer.api import EdgeInferError, describe, suggest
    from edgeinfer.cli.commands.service.state_folder import find_state
    from edgeinfer.config.plan import ModelPlan
    from edgeinfer.config.reader import read_config
    from edgeinfer.daemon.state.resets import request_reset
    from edgeinfer.registry import Registry

    plan = read_config(config, Registry())  # Config errors, such as a secret that only the service has, are ignored.
    counting = [name for name, each in plan.nodes.items() if not isinstance(each, ModelPlan) and each.plugin.counts]
    sources = dict.fromkeys(each for name in counting for each in plan.wiring[name].sources)
    if not counting or (node and node not in counting):
        raise EdgeInferError(
            f"{config} has no node {f'{node} ' if node else ''}that counts; {suggest(node or '', counting)}"
        )
    if source and source not in sources:
        raise EdgeInferError(f"nothing is counted on a source {source}; {suggest(source, sources)}")

    state_dir, running = find_state(plan, "counts")
    try:
        request = request_reset(state_dir, node, source)
    except OSError as error:
        raise EdgeInferError(f"{describe(error)}; run this as the daemon's user, or with sudo") from None
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while running and request.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    done = not request.exists()
    terminal.report(
        {"done": done}, "The counts are reset." if done else "The counts will be reset when the daemon next runs."
    )
