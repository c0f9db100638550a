"""`edgeinfer export`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.common import BundleFlag, JsonFlag, LabelKeyFlag
from edgeinfer.cli.flags.groups import with_flags, wrong_usage
from edgeinfer.cli.flags.recipe import OUTPUTS
from edgeinfer.cli.output.terminal import Terminal
from edgeinfer.extras import require_extra


@with_flags(
    {"Files": [*OUTPUTS, ("input_size", str, "WxH", "For a detector or a timm model. Default: the model's own size.")]}
)
def export(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A training run's folder, a checkpoint, or a timm model.")
    ],
    out: BundleFlag,
    flags: dict[str, Any],
    data: Annotated[
        Path | None, typer.Option("--data", metavar="DATA", help="Pictures for INT8 calibration and for scoring.")
    ] = None,
    label_key: LabelKeyFlag = None,
    layer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Export this layer, or `features`, as an embedding model.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Export a checkpoint or a timm model as a bundle: in float, and also in INT8 if --data is given."""
    terminal = Terminal(as_json=as_json)
    require_extra("train")
    from edgeinfer.api import ConfigError
    from edgeinfer.models.store.pack import require_free
    from edgeinfer.training.recipe import check_recipe

    try:
        wanted = check_recipe(flags)
    except ConfigError as error:
        raise wrong_usage(error) from None
    require_free(out)
    from edgeinfer.cli.output.training import TerminalDisplay, show_export
    from edgeinfer.training.export import exporter
    from edgeinfer.training.export.exportable import from_checkpoint, from_timm
    from edgeinfer.training.export.held_out import hold_out
    from edgeinfer.training.loop.checkpoints import is_checkpoint, read_checkpoint

    run = read_checkpoint(Path(source)) if is_checkpoint(Path(source)) else None
    size = wanted.input_size
    exportable = from_checkpoint(run, size, layer) if run else from_timm(source, size, layer)
    with TerminalDisplay().reading() as advance:
        held_out = hold_out(data, label_key, run, advance) if data else None
    report = exporter.export(exportable, wanted, held_out, out).report
    terminal.report(report, *show_export(report))
