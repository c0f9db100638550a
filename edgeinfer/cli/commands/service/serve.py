"""`edgeinfer serve`"""

from __future__ import annotations

import logging
import os
import signal
import time
from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.model import CARD, ENGINE, RESULTS, VIEW, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal

log = logging.getLogger(__name__)

_FINISH_SECONDS = 3


@with_model_flags(RESULTS, VIEW, ENGINE, CARD)
def serve(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL...", help="The models to serve. Each is named after its file, or use NAME=MODEL."
        ),
    ],
    flags: dict[str, Any],
    listen: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS:PORT", help="Where to listen. Any address but loopback needs a key, or --no-key."
        ),
    ] = "127.0.0.1:32168",
    key: Annotated[
        str | None,
        typer.Option(
            "--key", metavar="KEY", help="The API key. Default: $EDGEINFER_KEY, which keeps it out of the process list."
        ),
    ] = None,
    no_key: Annotated[bool, typer.Option("--no-key", help="Accept requests from anyone, without a key.")] = False,
) -> None:
    """Serve models over HTTP, with edgeinfer's own API and that of DeepStack and CodeProject.AI."""
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    Terminal()
    options = model_options(flags)
    from edgeinfer.api import EdgeInferError, describe
    from edgeinfer.config.sections import split_listen
    from edgeinfer.config.variables import variable
    from edgeinfer.daemon.heap import share_one_heap
    from edgeinfer.daemon.systemd import Notifier
    from edgeinfer.serving.access import Access
    from edgeinfer.serving.models import load_models
    from edgeinfer.serving.pool import Pool
    from edgeinfer.serving.routes import Routes
    from edgeinfer.serving.uploads import LIMITS
    from edgeinfer.webserver.server import Server

    try:
        host, port = split_listen(listen)
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--listen") from None
    access = Access(host, key or variable("EDGEINFER_KEY"), is_open=no_key)
    share_one_heap()
    served = load_models(models, options)
    pool, notifier, stops = Pool(list(served.values())), Notifier(), list[int]()
    try:
        server = Server((host, port), Routes(served, pool, access).rules(), LIMITS)
    except OSError as error:
        raise EdgeInferError(
            f"{listen} can't be listened on: {describe(error)}; choose another with --listen"
        ) from None
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: stops.append(received))
    log.info("serving at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    notifier.ready()
    while not (stops or pool.is_stuck):
        notifier.alive()
        time.sleep(0.25)
    if not stops:
        raise EdgeInferError("the model has hung on a picture; start the server again")
    pool.finish(_FINISH_SECONDS)
    server.close()
