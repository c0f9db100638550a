"""`edgeinfer inspect`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeinfer.cli.flags.common import JsonFlag, ModelArgument
from edgeinfer.cli.flags.model import CARD, ENGINE, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal, table

if TYPE_CHECKING:
    from edgeinfer.models.inference.model import Model

_LABELS_SHOWN = 4


@with_model_flags(CARD, ENGINE)
def inspect(
    model: ModelArgument,
    flags: dict[str, Any],
    write_card: Annotated[
        bool,
        typer.Option("--write-card", help="Write a card (YAML) beside the model, so that it needs no flags."),
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the card to this file instead.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show how a model's input is prepared and its output decoded, and where each setting came from."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    from edgeinfer.api import format_shapes
    from edgeinfer.models.inference.engines import Budget
    from edgeinfer.models.load import load_model
    from edgeinfer.models.metadata.card import card_values
    from edgeinfer.registry import Registry

    loaded = load_model(model, options, Registry(), Budget.for_one())
    values, spec = card_values(loaded.facts), loaded.feed.spec
    report = loaded.summary() | {
        "input": {"shape": spec.shape, "dtype": str(spec.dtype), "quantization": spec.quantization},
        "outputs": loaded.output_shapes,
        "classes": loaded.labels and len(loaded.labels),
        "facts": {key: {"value": value, "origin": loaded.facts.origin(key)} for key, value in values.items()},
    }
    rows = [
        ("file", loaded.file.path, ""),
        ("engine", "{backend} ({device}, {precision})".format_map(report), ""),
        ("input", f"{spec.dtype} {format_shapes(spec.shape)}", ""),
        ("output", format_shapes(*loaded.output_shapes), ""),
        *((key, _brief(value), loaded.facts.origin(key)) for key, value in values.items()),
    ]
    if loaded.labels and "labels" not in values:
        rows.append(("labels", f"none: its {len(loaded.labels)} classes go by number", ""))
    if loaded.guard:
        rows.append(("student", str(loaded.guard.student), ""))
    if write_card or out:
        report["card"] = str(_write_card(loaded, out))
        rows.append(("card written", report["card"], ""))
    terminal.report(report, table(["fact", "value", "from"], rows))


def _brief(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key}: {', '.join(map(str, each))}" if isinstance(each, list) else key for key, each in value.items()
        )
    if isinstance(value, list):
        shown = [each if isinstance(each, str) else " - ".join(map(str, each)) for each in value[:_LABELS_SHOWN]]
        return f"{len(value)}: {' | '.join(shown)}{' | ...' * (len(value) > _LABELS_SHOWN)}"
    return str(value)


def _write_card(model: Model, out: Path | None) -> Path:
    from edgeinfer.api import EdgeInferError
    from edgeinfer.models.metadata.card import card_text, card_values
    from edgeinfer.models.store.bundle import is_bundle

    if out is None and is_bundle(model.file.path.parent):
        raise EdgeInferError("a bundle has its card already, in model.yaml; name another file with --out")
    path = out or model.file.path.with_suffix(".yaml")
    text = card_text(card_values(model.facts))
    if path.exists() and path.read_bytes() != text.encode():
        raise EdgeInferError(f"{path} already exists; remove it, or name another file with --out")
    path.write_text(text, encoding="utf-8")
    return path
