"""The `edgeinfer` command: its subcommands, and how every one of them ends."""

from __future__ import annotations

import gc
import logging
import os
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Annotated, NoReturn

import typer

import edgeinfer
from edgeinfer.cli.flags.switches import Command, Group

_START_UP_SECONDS = 2

# Each command's module, which holds a function named like its file.
_COMMANDS = {
    "demo": "service.demo",
    "predict": "models.predict",
    "init": "service.init",
    "run": "service.run",
    "serve": "service.serve",
    "check": "service.check",
    "status": "service.status",
    "history": "service.history",
    "reset": "service.reset",
    "doctor": "service.doctor",
    "inspect": "models.inspect",
    "eval": "models.evaluate",
    "bench": "models.bench",
    "optimize": "models.optimize",
    "distill": "models.distill",
    "label": "models.label",
    "train": "models.train",
    "export": "models.export",
    "pull": "models.pull",
    "pack": "models.pack",
    "schema": "service.schema",
}


def build_app(wanted: str | None = None) -> typer.Typer:
    """If `wanted` names a command, only that one is added: building every command's flags would slow each start."""
    app = typer.Typer(cls=Group, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_commands)
    for name, module in _COMMANDS.items():
        if wanted == name or wanted not in _COMMANDS:
            function = getattr(import_module(f"edgeinfer.cli.commands.{module}"), module.partition(".")[2])
            app.command(name, cls=Command)(function)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"edgeinfer {edgeinfer.__version__}")
        raise typer.Exit


def _commands(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run vision models on cameras and files, and publish the results."""


def main() -> NoReturn:
    # Before NumPy is imported: its pool of threads would spin beside the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Pydantic would search for its plugins at each start, and they would see passwords.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "__all__"
    # Starting up makes many objects and hardly any garbage, so looking for it then is wasted time.
    gc.disable()
    threading.Timer(_START_UP_SECONDS, gc.enable).start()
    code = _exit_code()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    # A thread may be blocked for good in an engine or on a camera, and Python's own exit could crash on it.
    os._exit(code)


def _exit_code() -> int:
    try:
        build_app(next(iter(sys.argv[1:]), None))(prog_name="edgeinfer")
    except SystemExit as ending:
        return int(ending.code or 0)
    except BrokenPipeError:  # The reader closed the pipe, as `head` does.
        return 0
    except Exception as error:
        from edgeinfer.api import EdgeInferError, describe

        log = logging.getLogger("edgeinfer")
        if isinstance(error, MemoryError):
            log.error("there is not enough memory; use fewer workers or smaller inputs, or allow more memory")
        elif isinstance(error, EdgeInferError | OSError):
            log.error("%s", describe(error))
            log.debug("it was raised here", exc_info=error)
        else:
            log.exception("this is a fault in edgeinfer or in a plugin; please report it")
        return error.exit_code if isinstance(error, EdgeInferError) else 1
    return 0
