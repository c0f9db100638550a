"""`edgeinfer eval --against`"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from edgeinfer.api import Json, ModelError
from edgeinfer.cli.flags.model import CARD, keys_of, model_options
from edgeinfer.cli.output.terminal import table
from edgeinfer.datasets import Dataset
from edgeinfer.datasets.label_files import few
from edgeinfer.evaluation.comparison import compare, save_worse, worse_pictures
from edgeinfer.evaluation.evaluate import Evaluation
from edgeinfer.evaluation.labels import shapes_of
from edgeinfer.models.engine_choice.choose import Workload, load_for
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import load_model
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

Scored = tuple[Evaluation, Model]

_MOST_NAMED = 200
_VERDICTS = {
    "better": "The new model is better",
    "worse": "The new model is worse",
    "unclear": "It is unclear which is better; more pictures would tell",
}


def load_old(reference: str, new: Model, flags: dict[str, Any], workload: Workload) -> Model:
    """Card flags describe only the new model. The exception is `--labels`, if the old model has no class names."""
    registry = Registry()
    shared = {key: value for key, value in flags.items() if key not in keys_of(CARD)}
    if "labels" in flags:
        with closing(load_model(reference, model_options({}), registry, Budget(1, 1))) as bare:
            shared |= {"labels": flags["labels"]} if all(each.isdecimal() for each in bare.labels or ()) else {}
    old, _ = load_for(workload, reference, model_options(shared), registry)
    if old.kind != new.kind or shapes_of(new)[:1] not in ([], shapes_of(old)[:1]):
        gives = [" with ".join([each.kind, *shapes_of(each)]) for each in (old, new)]
        raise ModelError(f"{reference} gives {gives[0]}, and the other {gives[1]}; compare two of one kind")
    return old


def compared(new: Scored, old: Scored, data: Dataset, split: str, save: Path | None) -> tuple[Json, list[Any]]:
    """The keys for the report, and what a terminal shows."""
    difference = compare(
        new[0], old[0], Counter(data.names[n] for each in data.splits[split] for n in set(each.class_ids))
    )
    worse = worse_pictures(new[0], old[0], data.splits[split], data.names)
    if save:
        save_worse(worse, {"old": old, "new": new}, data.names, save / "worse")
    if classes := [name for name, each in difference["per_class"].items() if each["verdict"] == "worse"]:
        log.warning("the new model is worse on %s", few(classes))
    shown = list(_show(new[0], old[0], difference))
    if worse:
        where = f"They are drawn in {save / 'worse'}." if save else "--save DIR draws them."
        shown.append(f"{len(worse)} pictures got worse: {few(Path(each.name).name for each in worse)}. {where}")
    names = [each.name for each in worse[:_MOST_NAMED]]
    return {"verdict": difference.pop("verdict"), "difference": difference, "worse_pictures": names}, shown


def _show(new: Evaluation, old: Evaluation, difference: Json) -> Iterator[Any]:
    metric = difference["metric"]

    def row(name: str, before: Json, now: Json, change: Json) -> list[str]:
        scores = [f"{each[metric]:.3f}" if each.get(metric) is not None else "-" for each in (before, now)]
        return [
            name,
            *scores,
            f"{change['value']:+.3f}",
            "{:+.3f} to {:+.3f}".format(*change["interval"]),
            change["verdict"],
        ]

    rows = [
        row(name, old.report["per_class"].get(name, {}), new.report["per_class"].get(name, {}), change)
        for name, change in difference["per_class"].items()
    ]
    yield table(
        [new.titles[metric], "old", "new", "change", "95% interval", ""],
        [*rows, row("all", old.report, new.report, difference)],
    )
    if new.report["per_class"].keys() != old.report["per_class"].keys():
        yield "Each model's `all` score covers its own classes. In the change, a class that a model lacks counts as 0."
    yield f"\n{_VERDICTS[difference['verdict']]} ({new.report['pictures']} pictures, {new.report['split']})."
