"""`edgeinfer init`"""

from __future__ import annotations

from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.common import MqttFlag
from edgeinfer.cli.flags.model import CARD, ENGINE, RESULTS, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal


@with_model_flags(RESULTS, ENGINE, CARD)
def init(
    source: Annotated[str, typer.Option(metavar="URI", help="A camera, a stream, a video or a folder.")],
    model: Annotated[str, typer.Option("--model", metavar="MODEL", help="A model file, a bundle or a catalogue name.")],
    flags: dict[str, Any],
    mqtt: MqttFlag = None,
) -> None:
    """Test a source, a model and a broker, and print a config that works with them."""
    terminal = Terminal()
    options = model_options(flags)
    from edgeinfer.cli.commands.service.init_config import first_config

    terminal.write(first_config(source, model, options, flags, mqtt, terminal))
