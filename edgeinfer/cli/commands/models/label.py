"""`edgeinfer label`"""

from __future__ import annotations

import logging
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from edgeinfer.cli.flags.common import JsonFlag, ModelArgument
from edgeinfer.cli.flags.model import CARD, ENGINE, RESULTS, VIEW, model_options, with_model_flags
from edgeinfer.cli.output.progress import ProgressBar
from edgeinfer.cli.output.terminal import Terminal, table

log = logging.getLogger(__name__)

_NEXT_STEPS = {
    "yolo": "Correct them in place, or zip the folder and import it into CVAT as Ultralytics YOLO or ImageNet.",
    "coco": "In CVAT, make a task of images/, and upload annotations/instances_default.json as COCO.",
    "label-studio": "In Label Studio, paste labelling-config.xml into a project, serve this folder as its local files, "
    "and import tasks.json.",
}
_MOST_LISTED = 20


@with_model_flags(RESULTS, VIEW, ENGINE, CARD)
def label(
    model: ModelArgument,
    inputs: Annotated[
        list[str], typer.Argument(metavar="INPUT...", help="Pictures, videos, folders, globs or cameras.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, for the pictures and their labels.")],
    flags: dict[str, Any],
    format_: Annotated[
        Literal["yolo", "coco", "label-studio"],
        typer.Option("--format", metavar="NAME", help="The label format: yolo, coco or label-studio. Default: yolo."),
    ] = "yolo",
    every: Annotated[
        float, typer.Option(min=0, metavar="S", help="Seconds between the frames taken from a video or a camera.")
    ] = 1,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="Seconds to watch a live camera.")] = 60,
    as_json: JsonFlag = False,
) -> None:
    """Label pictures with a model's predictions, for a person to correct in CVAT or Label Studio."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    from edgeinfer.api import InputError
    from edgeinfer.labelling.labeller import Labeller, named_captures
    from edgeinfer.models.engine_choice.choose import Workload, load_for
    from edgeinfer.models.store.pack import require_free
    from edgeinfer.registry import Registry
    from edgeinfer.runtime.inputs import sources_for

    require_free(out)
    registry = Registry()
    loaded, budget = load_for(Workload(worth_measuring=lambda: False), model, options, registry)
    loaded.guard = None  # The teacher's labels are the better ones.
    captures = (
        each for source in sources_for(inputs, registry).values() for each in named_captures(source, every, seconds)
    )
    with closing(ProgressBar("pictures", lambda: None)) as bar:
        report = {"folder": str(out), "format": format_, "labelled_by": str(loaded.file.path)}
        done = Labeller(loaded, out, format_).run(captures, budget.workers, bar.advance)
    for name, reason in list(done["left_out"].items())[:_MOST_LISTED]:
        log.warning("left out: %s: %s", name, reason)
    if not done["pictures"]:
        raise InputError("no picture could be labelled; check INPUT")
    log.info("These labels are a model's, and no person has checked them. %s", _NEXT_STEPS[format_])
    counts = table(["class", "labels"], list(done["by_class"].items())[:_MOST_LISTED])
    terminal.report(
        report | done, counts, f"\n{out} has {done['pictures']:,} pictures.", exit_code=int(bool(done["left_out"]))
    )
