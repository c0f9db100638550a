"""`edgeinfer train`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeinfer.cli.flags.common import JsonFlag
from edgeinfer.cli.flags.groups import with_flags, wrong_usage
from edgeinfer.cli.flags.recipe import RECIPE
from edgeinfer.cli.output.terminal import Terminal
from edgeinfer.extras import require_extra

if TYPE_CHECKING:
    from edgeinfer.training.recipe import Recipe


@with_flags(RECIPE)
def train(
    data: Annotated[
        list[Path],
        typer.Argument(metavar="DATA", help="Labelled pictures. Several data sets are merged by class name."),
    ],
    flags: dict[str, Any],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run's folder. The bundle is written to DIR/model.")
    ] = None,
    recipe: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A YAML file of settings, named like the flags. A flag overrides it."),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue from the newest intact checkpoint in --out.")
    ] = False,
    preview: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Don't train: check the data, and draw augmented samples to this file."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a classifier, a detector or an anomaly model, and export it for every engine."""
    terminal = Terminal(as_json=as_json)
    if out is None and preview is None:
        raise typer.BadParameter("name a folder for the run", param_hint="--out")
    require_extra("train")
    settings = _recipe(recipe, flags)
    from edgeinfer.cli.output.training import TerminalDisplay, show_export

    if settings.task:
        if resume or preview or not out:
            raise typer.BadParameter("an anomaly model is learnt in one step; give only --out", param_hint="--task")
        from edgeinfer.training.anomaly.trainer import train_anomaly

        learnt = train_anomaly(data, out, settings, TerminalDisplay())
        terminal.report(learnt, *show_export(learnt))
        return
    from edgeinfer.training import trainer

    if preview:
        terminal.report(trainer.preview(data, settings, preview, TerminalDisplay()), f"{preview} is ready.")
    elif out and (
        summary := trainer.train(data, out, settings, TerminalDisplay(), resume=resume, arguments=sys.argv[1:])
    ):
        terminal.report(summary, *show_export(summary))


def _recipe(file: Path | None, flags: dict[str, Any]) -> Recipe:
    from edgeinfer.api import ConfigError
    from edgeinfer.training.recipe import check_recipe, read_recipe

    graph = flags.pop("augment", None)
    try:
        given = check_recipe(flags).given()
    except ConfigError as error:
        raise wrong_usage(error) from None
    if graph:
        given["augment"] = [] if graph == "none" else read_recipe(Path(graph)).augment
    written = read_recipe(file).given() if file else {}
    # A flag also overrides its alternative in the file: --minutes overrides `epochs`, for example.
    for alike in ({"minutes", "epochs"}, {"scratch", "start_from"}):
        written = {key: value for key, value in written.items() if not (key in alike and alike & given.keys())}
    return check_recipe({}).model_copy(update=written | given)
