"""Splitting a data set: `train` is learnt from, `val` chooses the checkpoint, and `test` is only scored."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeinfer.api import Array, InputError, Json
from edgeinfer.datasets import Dataset, Sample
from edgeinfer.datasets.dataset import UNSPLIT, raise_faults
from edgeinfer.datasets.label_files import count_label_files
from edgeinfer.datasets.subsets import Subset
from edgeinfer.training.data.history import History, SavedSplit, identities
from edgeinfer.training.data.label_rules import LabelRules
from edgeinfer.training.data.survey import PictureStats, picture_stats, survey
from edgeinfer.training.data.validation import draw_validation, shuffle_validation
from edgeinfer.training.recipe import Recipe

CHANGED_DATA = "the data has changed since this run began; start a new run, with --from this one"

_FEW_DUPLICATES = 0.3
_MOST_NAMED = 200


@dataclass(frozen=True)
class Splits:
    """A split and its report. It holds no pixels, so that it can be sent to other processes."""

    saved: SavedSplit
    stats: PictureStats
    report: Json
    rules: LabelRules
    """The rules that made the report, and that can explain it."""

    def applied_to(self, data: Dataset) -> Dataset:
        indices = self.saved.indices
        return replace(data, splits={name: Subset(data.splits[own], at) for name, (own, at) in indices.items()})


def split_dataset(
    data: Dataset, rules: LabelRules, recipe: Recipe, advance: Callable[[], None], history: History | None = None
) -> Splits:
    """`history` is that of the run to start from. Raises `InputError` for data that can't be trained on."""
    splitter = _Splitter(data, rules, recipe, advance)
    return splitter.described(splitter.choose(history or History(), by_position=False))


def restore_split(
    data: Dataset, rules: LabelRules, recipe: Recipe, advance: Callable[[], None], saved: SavedSplit | None
) -> Splits:
    """Restores a run's split on the same data. `saved` is None for a checkpoint of format 1, which stored none."""
    splitter = _Splitter(data, rules, recipe, advance)
    return splitter.described(saved or splitter.choose(History(), by_position=True))


class _Splitter:
    def __init__(self, data: Dataset, rules: LabelRules, recipe: Recipe, advance: Callable[[], None]) -> None:
        self._data, self._rules, self._recipe, self._origins = data, rules, recipe, _origins(data)
        self._found = found = {
            own: survey(data.splits[own], rules.survey, recipe.extra_inputs or (), advance)
            for own in self._origins.values()
        }
        if faults := [*data.faults, *(fault for each in found.values() for fault in each.labels.faults)]:
            raise_faults([*faults, *(warning for each in found.values() for warning in each.labels.warnings)])
        self._rows = {name: found[own].rows for name, own in self._origins.items() if len(found[own].rows)}
        self._unreadable = {name: why for each in found.values() for name, why in each.unreadable.items()}
        if "train" not in self._rows:
            raise InputError("no training picture can be used; {}: {}".format(*next(iter(self._unreadable.items()))))
        rules.require_learnable(data.names, self._rows["train"], found[self._origins["train"]].labels)
        self._duplicates: list[Json] = []

    def choose(self, history: History, *, by_position: bool) -> SavedSplit:
        self._keep_apart("train", "test")
        self._keep_apart("val", "test")
        rows = self._rows
        if "val" in rows and self._also_in("val", "train").sum() > _FEW_DUPLICATES * len(rows["train"]):
            self._keep_apart("val", "train")  # As when both name one folder.
        learnt = {name: history.has_learnt(each["digest"]) for name, each in rows.items() if name != "train"}
        rows |= {name: rows[name][~marks] for name, marks in learnt.items()}
        self._rows = rows = _without_what_cannot_be_scored(self._data, rows, self._origins)
        if carved := "val" not in rows:
            is_val = self._validation_marks(history, by_position=by_position)
            self._origins["val"] = self._origins["train"]
            rows["val"], rows["train"] = rows["train"][is_val], rows["train"][~is_val]
        self._keep_apart("train", "val")
        names = [name for name in ("train", "val", "test") if name in rows]
        findings = {
            "val_taken_from_train": carved,
            "duplicates": self._duplicates,
            "learnt_before": {name: int(marks.sum()) for name, marks in learnt.items() if marks.any()},
            "val_learnt_before": int(history.has_learnt(rows["val"]["digest"]).sum()),
        }
        return SavedSplit(
            {name: (self._origins[name], rows[name]["index"].copy()) for name in names},
            findings,
            history.extended(*(identities(self._samples(name), rows[name]) for name in ("train", "val"))),
        )

    def described(self, saved: SavedSplit) -> Splits:
        data, rows, samples = self._data, {}, {}
        for name, (own, at) in saved.indices.items():
            usable = self._found[own].rows
            if len(lost := np.setdiff1d(at, usable["index"])):
                file = data.splits[own][lost[0]].name
                raise InputError(f"{file} has changed since the run began: {self._unreadable[file]}; put it back")
            rows[name], samples[name] = usable[np.isin(usable["index"], at)], Subset(data.splits[own], at)
        if _have_changed_sides(rows, saved):
            raise InputError(CHANGED_DATA)
        report: Json = {
            "format": data.format,
            "label_files": count_label_files(data),
            "pictures": {name: len(each) for name, each in rows.items()},
            "unused_splits": [name for name in data.splits if all(name != own for own, _ in saved.indices.values())],
            "unreadable": len(self._unreadable),
            "unreadable_files": dict(list(self._unreadable.items())[:_MOST_NAMED]),
            **saved.findings,
            **self._rules.describe(data.names, samples, rows, [each.labels for each in self._found.values()]),
        }
        return Splits(saved, picture_stats(rows["train"], self._found[self._origins["train"]]), report, self._rules)

    def _samples(self, name: str) -> Sequence[Sample]:
        return Subset(self._data.splits[self._origins[name]], self._rows[name]["index"])

    def _also_in(self, name: str, other: str) -> Array:
        return np.isin(self._rows[name]["digest"], self._rows[other]["digest"])

    def _keep_apart(self, name: str, held_out: str) -> None:
        rows = self._rows
        if not ({name, held_out} <= rows.keys() and (twice := self._also_in(name, held_out)).any()):
            return
        first = int(twice.argmax())
        twin = int((rows[held_out]["digest"] == rows[name]["digest"][first]).argmax())
        example = [self._samples(name)[first].name, self._samples(held_out)[twin].name]
        # Where much of the data is alike, leaving it out would leave nothing to learn from.
        left_out = name == "val" or bool(twice.mean() <= _FEW_DUPLICATES)
        self._duplicates.append(
            {"splits": [name, held_out], "count": int(twice.sum()), "left_out": left_out, "example": example}
        )
        rows[name] = rows[name][~twice] if left_out else rows[name]

    def _validation_marks(self, history: History, *, by_position: bool) -> Array:
        samples, rows = self._samples("train"), self._rows["train"]

        def can_score(is_val: Array) -> bool:
            return any(each.class_ids for each in Subset(samples, np.flatnonzero(is_val)))

        if not by_position and can_score(is_val := draw_validation(samples, rows, self._recipe, history)):
            return is_val
        # Also reached if all pictures were learnt before, or each class is copies of one. The report warns of both.
        if not can_score(is_val := shuffle_validation(self._rules.strata(samples, rows), self._recipe)):
            raise InputError("no class has two pictures, so none can be held out to validate on; add more")
        return is_val


def _have_changed_sides(rows: Mapping[str, Array], saved: SavedSplit) -> bool:
    """Whether pictures have moved between splits, as when files are renumbered, which the fingerprint can't see."""
    if np.isin(rows["train"]["digest"], saved.history.held_out[:, 0]).any():
        return True
    findings = saved.findings
    shared = findings.get("val_learnt_before") or not all(each["left_out"] for each in findings["duplicates"])
    return not shared and any(saved.history.has_learnt(rows[name]["digest"]).any() for name in rows.keys() - {"train"})


def _origins(data: Dataset) -> dict[str, str]:
    present = [name for name, samples in data.splits.items() if samples]
    train = next((name for name in ("train", UNSPLIT, "val") if name in present), None)
    if train is None:
        raise InputError(f"the data set has nothing to train on, only {' and '.join(present)}; add a `train` split")
    return {"train": train} | {name: name for name in ("val", "test") if name in present and name != train}


def _without_what_cannot_be_scored(
    data: Dataset, rows: Mapping[str, Array], origins: Mapping[str, str]
) -> dict[str, Array]:
    """Drops a split with no label of a trained class, such as one whose labels are withheld or are all `unknown`."""
    taught, kept = np.unique(rows["train"]["class_id"]), {}
    for name, each in rows.items():
        known = each[np.isin(each["class_id"], taught)]
        samples = Subset(data.splits[origins[name]], known["index"])
        if any(sample.class_ids for sample in samples):
            kept[name] = each if name == "test" else known  # The test score must include untrained classes.
    return kept
