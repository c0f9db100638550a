"""`edgeinfer pull`"""

from __future__ import annotations

from typing import Annotated

import typer

from edgeinfer.cli.flags.common import JsonFlag
from edgeinfer.cli.output.terminal import Terminal, table


def pull(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="A catalogue name, or hf://OWNER/REPO/FILE.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Download a model ahead of time, or update one from Hugging Face. With no name, list the catalogue."""
    terminal = Terminal(as_json=as_json)
    from edgeinfer.api import ModelError, suggest
    from edgeinfer.models.store.cache import fetch, is_downloadable
    from edgeinfer.models.store.catalogue import CATALOGUE
    from edgeinfer.registry import Registry

    if name is None:
        about = {name: entry.about for name, entry in CATALOGUE.items()}
        terminal.report(about, table(["name", "what"], about.items()))
    elif is_downloadable(name):
        path = fetch(name, Registry().formats.values(), refresh=True)
        terminal.report({"name": name, "file": str(path)}, str(path))
    else:
        raise ModelError(f"{name} is neither in the catalogue nor an hf:// address; {suggest(name, CATALOGUE)}")
