"""`edgeinfer pack`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.common import BundleFlag, JsonFlag
from edgeinfer.cli.flags.model import CARD, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal


@with_model_flags(CARD)
def pack(
    models: Annotated[
        list[str], typer.Argument(metavar="MODEL...", help="One model, in one or more formats or precisions.")
    ],
    picture: Annotated[
        Path,
        typer.Option(metavar="FILE", exists=True, help="The self-test's picture. The model must find something in it."),
    ],
    out: BundleFlag,
    flags: dict[str, Any],
    as_json: JsonFlag = False,
) -> None:
    """Pack a model as a bundle, whose hashes and self-test are checked wherever it is loaded."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    from edgeinfer.models.inference.engines import Budget
    from edgeinfer.models.load import load_model
    from edgeinfer.models.store.pack import write_bundle
    from edgeinfer.registry import Registry
    from edgeinfer.vision.pictures import read_picture

    registry = Registry()
    loaded = [load_model(model, options, registry, Budget.for_one()) for model in models]
    write_bundle(loaded, read_picture(picture), out, registry)
    terminal.report({"bundle": str(out), "variants": [each.file.path.name for each in loaded]}, f"{out} is ready.")
