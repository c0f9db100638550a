"""`edgeinfer demo`"""

from __future__ import annotations

from typing import Annotated

import typer

from edgeinfer.cli.flags.common import JsonFlag, MqttFlag
from edgeinfer.cli.output.terminal import Terminal


def demo(
    frames: Annotated[
        int, typer.Option(min=1, metavar="N", help="Stop after this many frames, at 30 frames a second.")
    ] = 1800,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The random seed that picks the garments.")] = 0,
    mqtt: MqttFlag = None,
    print_config: Annotated[
        bool, typer.Option("--print-config", help="Print the demo's config, as a start for your own.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Count garments on a built-in conveyor belt, with built-in models. Needs no camera and no network."""
    terminal = Terminal(as_json=as_json)
    from edgeinfer.cli.commands.service.demo_run import run_demo
    from edgeinfer.cli.commands.service.init_config import broker_lines
    from edgeinfer.demo.config import config_text

    if print_config:
        terminal.write(config_text({"seed": seed}, broker_lines(mqtt) if mqtt else ()))
    else:
        raise typer.Exit(run_demo(terminal, frames, seed, mqtt))
