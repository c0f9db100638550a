"""The pictures that an export is calibrated on, and those that it is scored on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edgeinfer.api import InputError, ModelError, Picture, Size
from edgeinfer.datasets import Dataset, Sample, UnlabelledError, open_dataset
from edgeinfer.datasets.dataset import UNSPLIT
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.subsets import fingerprint, subsample
from edgeinfer.evaluation.class_matching import match_classes
from edgeinfer.models.inference.model import Model
from edgeinfer.training.data.splits import restore_split
from edgeinfer.training.data.survey import digest_of_sample
from edgeinfer.training.loop.checkpoints import Checkpoint
from edgeinfer.training.tasks.catalog import TASKS

log = logging.getLogger(__name__)

_MOST_SCORED = 2000


@dataclass(frozen=True)
class HeldOut:
    calibration: Sequence[Sample]
    scored: Sequence[Sample]
    """These decide which files are kept, and the threshold. A test split decides nothing."""
    labelled: Dataset | None = None
    """With `scored` as its split `val`, and perhaps a split `test`."""

    def suited_to(self, model: Model) -> HeldOut:
        """Drops the labels if they can't score this model, being of another kind or of other classes."""
        if self.labelled and self.labelled.kind == model.kind:
            with suppress(ModelError):
                match = match_classes(self.labelled.names, model.labels)
                if len(match.only_in_data) < len(match.from_data):
                    return self
        return replace(self, labelled=None)

    @staticmethod
    def of_splits(data: Dataset) -> HeldOut:
        scored = subsample(data.splits["val"], _MOST_SCORED)
        test = {"test": data.splits["test"]} if "test" in data.splits else {}
        return HeldOut(data.splits["train"], scored, replace(data, splits={"val": scored, **test}))


def hold_out(path: Path, label_key: str | None, run: Checkpoint | None, advance: Callable[[], None]) -> HeldOut:
    """A run's own data is split as it was for training. Pictures needn't be labelled."""
    data: Dataset | None
    try:
        data = open_dataset(path, label_key or (run.recipe.label_key if run else None))
    except UnlabelledError:
        data, samples = None, [Sample.of_file(file, 0) for file in FileTree(path).pictures] if path.is_dir() else []
    else:
        if run and fingerprint(data) == run.data:
            with suppress(InputError):  # Same file names but other pictures: the code below warns of that.
                splits = restore_split(data, TASKS[data.kind].label_rules, run.recipe, advance, run.split)
                return HeldOut.of_splits(splits.applied_to(data))
        if run and (unseen := _without_the_learnt(data, run, advance)):
            log.warning("%s is not the run's own data; only pictures that it hasn't learnt are scored", path)
            return unseen
        if run:
            log.warning(
                "%s is not the run's own data; if it holds pictures that were trained on, the scores flatter", path
            )
        if data.splits.get("train") and data.splits.get("val"):
            return HeldOut.of_splits(data)
        samples = list(subsample(data.splits[_main_split(data)], _MOST_SCORED))
    if len(samples) < 2:
        raise InputError(f"{path} holds too few pictures to calibrate on some and score on others; add more")
    scored = [each for number, each in enumerate(samples) if number % 3]
    return HeldOut(samples[::3], scored, replace(data, splits={"val": scored}) if data else None)


def _main_split(data: Dataset) -> str:
    return next((name for name in ("train", "val", UNSPLIT) if data.splits.get(name)), data.choose_split(None))


def _without_the_learnt(data: Dataset, run: Checkpoint, advance: Callable[[], None]) -> HeldOut | None:
    """Holds out only pictures that the run wasn't trained on.

    None if the run has no record, if it learnt them all, or if it learnt none and there is no split to calibrate on.
    """
    if run.split is None:
        return None
    known = set(run.split.history.learnt[:, 0].tolist())

    def sort_out(name: str, most: int) -> tuple[list[Sample], list[Sample]]:
        samples, learnt, unseen = data.splits.get(name, ()), list[Sample](), list[Sample]()
        for at in np.random.default_rng(0).permutation(len(samples)).tolist():
            with suppress(InputError):
                (learnt if digest_of_sample(samples[at], run.recipe.extra_inputs or ()) in known else unseen).append(
                    samples[at]
                )
            advance()
            if len(unseen) == most:
                break
        return learnt, unseen

    main = _main_split(data)
    has_val = main == "train" and bool(data.splits.get("val"))
    learnt, scored = sort_out("val" if has_val else main, _MOST_SCORED)
    if not (scored and (learnt or has_val)):
        return None
    test = sort_out("test", len(data.splits.get("test", ())))[1] if main != "test" else []
    labelled = replace(data, splits={"val": scored, **({"test": test} if test else {})})
    return HeldOut(data.splits["train"] if has_val else learnt, scored, labelled)


def readable(samples: Sequence[Sample], most: int) -> Iterator[Picture]:
    for sample in subsample(samples, most):
        with suppress(InputError):
            picture = sample.open()
            picture.reduced(Size(1, 1))
            yield picture
