"""`edgeinfer distill`"""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeinfer.api import Source
from edgeinfer.cli.flags.common import BundleFlag, JsonFlag, ModelArgument
from edgeinfer.cli.flags.model import CARD, RESULTS, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal, table
from edgeinfer.extras import require_extra


@with_model_flags(RESULTS, CARD)
def distill(
    model: ModelArgument,
    like: Annotated[
        list[str],
        typer.Option(metavar="INPUT", help="A video or folder from the camera, or the camera. May be repeated."),
    ],
    out: BundleFlag,
    flags: dict[str, Any],
    minutes: Annotated[float, typer.Option(min=0.1, metavar="M", help="Time budget for the whole command.")] = 10,
    min_agreement: Annotated[
        float,
        typer.Option(min=0, max=1, metavar="SHARE", help="Lowest accepted agreement with MODEL, on confident boxes."),
    ] = 0.95,
    seconds: Annotated[
        float | None,
        typer.Option(min=1, metavar="S", help="Seconds to watch a live camera. Default: a quarter of --minutes."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a faster detector for one fixed camera, without labels. MODEL checks it, and takes over if it fails."""
    started, terminal = time.monotonic(), Terminal(as_json=as_json)
    options = model_options(flags)
    require_extra("train")
    from edgeinfer.cli.output.training import TerminalDisplay
    from edgeinfer.daemon.state import disagreements
    from edgeinfer.models.load import find_model, open_model
    from edgeinfer.models.store.pack import require_free
    from edgeinfer.optimize.drafts import can_be_rewritten, one_thread_each
    from edgeinfer.registry import Registry
    from edgeinfer.runtime.inputs import sources_for
    from edgeinfer.training.distill.distiller import Distiller, Goal

    require_free(out)
    registry = Registry()
    found = find_model(model, options.model_copy(update={"device": "cpu"}), registry, Path())
    floats = [each for each in found.files if can_be_rewritten(each.file)]
    teacher = open_model(replace(found, files=floats[:1] or found.files), registry, one_thread_each())
    sources: list[Source] = []
    kept_by_a_guard: list[Source] = []
    for each in like:
        into = kept_by_a_guard if disagreements.FOLDER in Path(each).parts else sources
        into += sources_for([each], registry).values()
    goal = Goal(minutes, min_agreement, seconds)
    report = Distiller(teacher, options, registry, goal, TerminalDisplay(), started).run(sources, out, kept_by_a_guard)
    terminal.report(report, *_show(report))


def _show(report: dict[str, Any]) -> Iterator[Any]:
    chosen = report["chosen"]
    rows = (
        [
            each["kind"],
            each["input_size"],
            f"{each['backend']} {each['precision']}",
            f"{each['ms']:.1f}",
            f"{each['speedup']:g}x",
            f"{each['agreement']:.1%}",
            "chosen" if each == chosen else each["left_out"] or "its guard",
        ]
        for each in report["candidates"]
    )
    yield table(["candidate", "input", "engine", "ms", "speed", "agreement", ""], rows)
    yield ""
    by_class = ([label, each["boxes"], f"{each['agreement']:.1%}"] for label, each in chosen["by_class"].items())
    yield table(["class", "boxes", "agreement"], by_class)
    yield from (f"\n{line}" for line in report["advice"])
    yield (
        f"\n{report['bundle']} is ready. Its {chosen['kind']} runs {chosen['speedup']:g} times as fast as the "
        "original, on one core and without decoding."
    )
