"""`edgeinfer optimize`"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from edgeinfer.cli.flags.common import BundleFlag, JsonFlag, LabelKeyFlag, ModelArgument, SplitFlag
from edgeinfer.cli.flags.model import CARD, RESULTS, model_options, with_model_flags
from edgeinfer.cli.output.progress import ProgressBar
from edgeinfer.cli.output.terminal import Terminal, table
from edgeinfer.extras import require_extra


@with_model_flags(RESULTS, CARD)
def optimize(
    model: ModelArgument,
    like: Annotated[
        list[str],
        typer.Option(metavar="INPUT", help="Typical footage: files, a camera or a stream. May be repeated."),
    ],
    out: BundleFlag,
    flags: dict[str, Any],
    data: Annotated[
        Path | None,
        typer.Option("--data", metavar="DATA", help="Labelled pictures, to measure the accuracy that is lost."),
    ] = None,
    split: SplitFlag = None,
    label_key: LabelKeyFlag = None,
    max_loss: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="LOSS", help="Largest accepted drop in mAP50-95 or top-1 accuracy on --data."
        ),
    ] = 0.02,
    min_agreement: Annotated[
        float,
        typer.Option(
            min=0, max=1, metavar="SHARE", help="Lowest accepted agreement with MODEL, on confident predictions."
        ),
    ] = 0.95,
    frames: Annotated[
        int,
        typer.Option(
            min=2, max=512, metavar="N", help="Frames to sample: half for calibration, half for verification."
        ),
    ] = 64,
    seconds: Annotated[float, typer.Option(min=0, metavar="S", help="Seconds to watch a live camera.")] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Turn a float ONNX model into a faster bundle, tuned on a camera or on footage."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags | {"backend": "onnxruntime", "device": "cpu"})
    require_extra("optimize")
    from edgeinfer.api import ModelError
    from edgeinfer.datasets import open_dataset
    from edgeinfer.evaluation.evaluate import require_same_kind
    from edgeinfer.evaluation.labels import labels_for
    from edgeinfer.models.load import find_model, open_model
    from edgeinfer.models.store.pack import require_free
    from edgeinfer.optimize.drafts import can_be_rewritten, one_thread_each
    from edgeinfer.optimize.footage import sample_footage
    from edgeinfer.optimize.optimizer import Limits, Optimizer
    from edgeinfer.registry import Registry
    from edgeinfer.runtime.inputs import sources_for

    require_free(out)
    registry = Registry()
    found = find_model(model, options, registry, Path())
    floats = [each for each in found.files if can_be_rewritten(each.file)]
    if not floats:
        file = found.files[0].file
        raise ModelError(
            f"{model}: optimize needs ONNX in f32, and this is {file.format} in {file.precision}; export it as f32 ONNX"
        )
    original = open_model(replace(found, files=floats[:1]), registry, one_thread_each())
    if original.decoder.rewrites.cut_family == original.decoder.name:
        raise ModelError(f"{model}: it has been optimised already; start from the original file, or `export` its run")
    if dataset := open_dataset(data, label_key, log_files=False) if data else None:
        require_same_kind(original, dataset)
        dataset = labels_for(original, dataset, split)
        dataset.choose_split(split)
    with closing(ProgressBar("frames", lambda: None)) as bar:
        footage = sample_footage(sources_for(like, registry).values(), original.feed, frames, seconds, bar.advance)
    report = Optimizer(original, options, footage, registry).run(out, Limits(max_loss, min_agreement), dataset, split)
    terminal.report(report, *_show(report))


def _show(report: dict[str, Any]) -> Iterator[Any]:
    from edgeinfer.evaluation.scorers import TITLES

    yield table(
        ["step", "", ""], ((s["step"], "done" if s["applied"] else "skipped", s["detail"]) for s in report["steps"])
    )
    metric = [TITLES[report["metric"]], "loss"] if report["metric"] else []
    rows = [
        [
            each["file"],
            each["backend"],
            f"{each['ms']:.1f}",
            f"{each['speedup']:.2f}x",
            f"{each['agreement']:.1%}",
            *([f"{each['accuracy']:.3f}", f"{each['loss']:.3f}"] if metric else []),
            "the original"
            if each is report["original"]
            else f"left out: {each['left_out']}"
            if each["left_out"]
            else "",
        ]
        for each in (report["original"], *report["variants"])
    ]
    yield ""
    yield table(["file", "backend", "ms", "speed", "agreement", *metric, ""], rows)
    labelled = f" and {report['labelled_pictures']} labelled pictures" if metric else ""
    yield (
        f"\n{report['bundle']} is ready. It was verified on {report['frames']['verification']} frames{labelled} "
        "that calibration didn't see, and timed on one core."
    )
