"""`edgeinfer eval`"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeinfer.cli.flags.common import DataArgument, JsonFlag, LabelKeyFlag, ModelArgument, SplitFlag
from edgeinfer.cli.flags.model import CARD, ENGINE, RESULTS, VIEW, model_options, with_model_flags
from edgeinfer.cli.output.progress import ProgressBar
from edgeinfer.cli.output.terminal import Terminal, table

if TYPE_CHECKING:
    from edgeinfer.evaluation.evaluate import Evaluation
    from edgeinfer.models.inference.model import Model

log = logging.getLogger(__name__)

_LARGEST_MATRIX = 12
_MOST_LISTED = 10


@with_model_flags(RESULTS, VIEW, ENGINE, CARD)
def evaluate(
    model: ModelArgument,
    data: DataArgument,
    flags: dict[str, Any],
    split: SplitFlag = None,
    label_key: LabelKeyFlag = None,
    against: Annotated[
        str | None, typer.Option(metavar="OLD", help="Compare with this older model, on the same pictures.")
    ] = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Draw the worst mistakes here, and with --against the pictures that got worse.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model on labelled pictures, with the code that runs on the device. mAP uses boxes from score 0.01 up."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    from edgeinfer.cli.commands.models.evaluate_against import compared, load_old
    from edgeinfer.datasets import open_dataset
    from edgeinfer.evaluation import evaluate as scoring
    from edgeinfer.evaluation.comparison import trained_on
    from edgeinfer.evaluation.labels import labels_for
    from edgeinfer.evaluation.mistakes import save_mistakes
    from edgeinfer.models.engine_choice.choose import FEW_FRAMES, Workload, load_for
    from edgeinfer.registry import Registry

    dataset = open_dataset(data, label_key, log_files=False)
    chosen = dataset.choose_split(split)
    workload = Workload(worth_measuring=lambda: len(dataset.splits[chosen]) > FEW_FRAMES)
    loaded, budget = load_for(workload, model, options, Registry())
    old = load_old(against, loaded, flags, workload) if against else None
    dataset = labels_for(loaded, dataset, split)
    chosen = dataset.choose_split(split)

    def score(one: Model, name: str) -> tuple[Evaluation, dict[str, Any]]:
        with closing(ProgressBar("pictures", lambda: len(dataset.splits[chosen]))) as bar:
            done = scoring.evaluate(
                one, dataset, chosen, workers=budget.workers, threshold=options.threshold, advance=bar.advance
            )
        if learnt := trained_on(one, dataset.splits[chosen]):
            log.warning(
                "%s was trained on %d of these pictures, so its scores flatter it; use ones that it never saw",
                name,
                learnt,
            )
        return done, {"model": one.summary(), **done.report, "trained_on": learnt}

    done, report = score(loaded, model)
    if save:
        save_mistakes(done, dataset.names, loaded.selection.threshold, save)
    _warn_of_gaps(report)
    shown = list(_show(done, loaded))
    if old and against:
        before, report["against"] = score(old, against)
        more, shown = compared((done, loaded), (before, old), dataset, chosen, save)
        report |= more
    terminal.report(report, *shown, *_advice(report, loaded), exit_code=int(bool(report["unreadable"])))


def _warn_of_gaps(report: dict[str, Any]) -> None:
    if unknown := [f"{name} ({count})" for name, count in report["only_in_data"].items() if count]:
        log.warning("not scored, because the model has no such class: %s", _some(unknown))
    if report["only_in_model"]:
        log.info("classes of the model that the data set lacks: %s", _some(report["only_in_model"]))
    if report["matched_by_index"]:
        log.warning(
            "classes matched by index, since their names differ: %s",
            _some([f"{a} = {b}" for a, b in report["matched_by_index"].items()]),
        )
    for name, reason in list(report["unreadable"].items())[:_MOST_LISTED]:
        log.warning("not scored: %s: %s", name, reason)


def _show(evaluation: Evaluation, model: Model) -> Iterator[Any]:
    from edgeinfer.evaluation.tables import scores_by_class

    report = evaluation.report
    yield table(*scores_by_class(evaluation))
    if confusion := report.get("confusion"):
        yield ""
        yield _confusion(confusion)
    crops = f"{report['crops']} labelled crops of " if "crops" in report else ""
    yield f"\n{model}; {crops}{report['pictures']} pictures ({report['format']}, {report['split']})"
    yield "   ".join(f"{title} {report[key]:.3f}" for key, title in evaluation.titles.items())


def _advice(report: dict[str, Any], model: Model) -> Iterator[str]:
    threshold = model.selection.threshold
    if "misses" in report:
        yield (
            "At its threshold it misses {misses} of {defects} defects, and raises {false_alarms} false alarms "
            "on {good} good pictures.".format_map(report)
        )
    if "best_threshold" in report:
        yield (
            f"The threshold with the best F1 on these pictures is {report['best_threshold']:g}. "
            f"The model now uses {threshold:g}."
        )


def _confusion(confusion: dict[str, Any]) -> Any:
    from edgeinfer.evaluation.tables import commonest_confusions

    if len(confusion["predicted"]) > _LARGEST_MATRIX:
        return table(*commonest_confusions(confusion, _MOST_LISTED))
    rows = zip(confusion["true"], confusion["counts"], strict=True)
    return table(["true \\ predicted", *confusion["predicted"]], ([name, *counts] for name, counts in rows))


def _some(names: list[str]) -> str:
    from edgeinfer.documents.abridge import abridge

    return "; ".join(abridge(names, _MOST_LISTED))
