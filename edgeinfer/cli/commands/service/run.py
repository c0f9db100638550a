"""`edgeinfer run`"""

from __future__ import annotations

import os
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeinfer.cli.flags.common import ConfigArgument
from edgeinfer.cli.output.terminal import Terminal

if TYPE_CHECKING:
    from edgeinfer.rendering.recording import Recording

_LEAST_SAVE_BYTES = 1_000_000


def run(
    config: ConfigArgument,
    fallback: Annotated[
        bool,
        typer.Option(
            "--fallback", help="If the config or a model is refused, use the last config and models that ran."
        ),
    ] = False,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write an annotated video of each source here.")
    ] = None,
    save_size: Annotated[
        str, typer.Option(metavar="SIZE", help="Disk limit for --save. The oldest files are deleted first.")
    ] = "2GB",
) -> None:
    """Run the daemon until its sources end, or until SIGTERM. SIGHUP reloads the config."""
    # The imports take seconds on a small board, and nothing has been started yet.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    terminal = Terminal()
    from edgeinfer.api import DeviceUnavailableError, EdgeInferError
    from edgeinfer.daemon.heap import share_one_heap
    from edgeinfer.daemon.service import Daemon

    share_one_heap()
    recording = _recording(save, save_size) if save else None
    daemon = Daemon(config, terminal.stdout, terminal.scrubber, may_fall_back=fallback, save=recording)
    try:
        raise typer.Exit(daemon.run())
    except DeviceUnavailableError as error:  # The device may appear later, and exit 78 would forbid a restart.
        raise EdgeInferError(str(error)) from None


def _recording(folder: Path, size: str) -> Recording:
    from pydantic import ByteSize, TypeAdapter, ValidationError

    from edgeinfer.rendering.recording import Recording

    try:
        limit = int(TypeAdapter(ByteSize).validate_python(size))
    except (ValidationError, OverflowError):
        limit = 0
    if limit < _LEAST_SAVE_BYTES:
        raise typer.BadParameter("give a size of at least 1MB, such as 500MB or 20GB", param_hint="--save-size")
    return Recording(folder, limit)
