"""The `edgeinfer` command: its subcommands, and how every one of them ends."""

from __future__ import annotations

import gc
import logging
import os
import sys
import threading
from contextlib import suppress
from typing import Annotated, NoReturn

import typer

import edgeinfer
from edgeinfer.cli import check, doctor, evaluate, init, inspect, pack, predict, pull, run, schema, status

_START_UP_SECONDS = 2

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (
    predict.predict,
    init.init,
    run.run,
    check.check,
    status.status,
    doctor.doctor,
    inspect.inspect,
    pull.pull,
    pack.pack,
    schema.schema,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"edgeinfer {edgeinfer.__version__}")
        raise typer.Exit


@app.callback()
def _commands(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Run vision models on cameras and files, and publish the results."""


def main() -> NoReturn:
    # Before NumPy is imported: its pool of threads would spin beside the workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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
        app(prog_name="edgeinfer")
    except SystemExit as ending:
        return int(ending.code or 0)
    except Exception as error:
        from edgeinfer.api import EdgeInferError, describe

        log = logging.getLogger("edgeinfer")
        if isinstance(error, EdgeInferError | OSError):
            log.error("%s", describe(error))
        else:
            log.exception("this is a fault in edgeinfer or in a plugin; please report it")
        return error.exit_code if isinstance(error, EdgeInferError) else 1
    return 0
