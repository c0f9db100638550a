"""`edgeinfer predict`"""

from __future__ import annotations

import math
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.common import JsonFlag, ModelArgument
from edgeinfer.cli.flags.model import CARD, ENGINE, RESULTS, VIEW, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal


@with_model_flags(RESULTS, VIEW, ENGINE, CARD)
def predict(
    model: ModelArgument,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Pictures, videos, folders, globs, cameras or streams.")
    ],
    flags: dict[str, Any],
    frames: Annotated[int | None, typer.Option(min=1, metavar="N", help="Stop after this many frames.")] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write annotated pictures and videos here.")
    ] = None,
    csv: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Write a CSV row for each prediction, and for each picture with none."
        ),
    ] = None,
    crops: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Save a crop of each box, in a folder for its class."),
    ] = None,
    sort: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", file_okay=False, help="Copy each file into a folder named after its top class, or `empty`."
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an earlier run's --csv, --crops or --sort.")
    ] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Watch the input folders, and process new files.")] = False,
    value_range: Annotated[
        str | None,
        typer.Option(
            metavar="BLACK,WHITE", help="The 16-bit pixel values that map to black and white, as in 13000,17000."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one model on files, a camera or a stream, and print the results."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    band = _band(value_range) if value_range is not None else None
    if resume and not (csv or crops or sort):
        raise typer.BadParameter("give the earlier run's --csv, --crops or --sort too", param_hint="--resume")
    from edgeinfer.cli.commands.models.predict_run import run_predict

    batch = None
    if csv or crops or sort:
        from edgeinfer.batches.batch import BatchFlags

        batch = BatchFlags(csv, crops, sort, resume, flags.get("top_k", 1))
    raise typer.Exit(
        run_predict(
            terminal, model, options, inputs, frames=frames, save=save, watch=watch, value_range=band, batch_flags=batch
        )
    )


def _band(text: str) -> tuple[float, float]:
    with suppress(ValueError):
        black, white = map(float, text.strip("[]").split(","))
        if -math.inf < black < white < math.inf:
            return black, white
    raise typer.BadParameter("expected a lower and a higher number, as in 13000,17000", param_hint="--value-range")
