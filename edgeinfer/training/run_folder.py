"""A run's folder: locking it, resuming from it, listing its split, and replacing its bundle."""

from __future__ import annotations

import csv
import fcntl
import io
import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from edgeinfer.api import ConfigError, EdgeInferError
from edgeinfer.datasets import Dataset
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.training.loop import checkpoints
from edgeinfer.training.loop.checkpoints import Checkpoint
from edgeinfer.training.recipe import Recipe, read_recipe

RECIPE, SPLIT, BUNDLE, REPORT = "recipe.yaml", "split.csv", "model", "report.html"

_MAY_CHANGE = {"minutes", "epochs", "eval_every", "checkpoint_every", "device", "workers", "formats", "precisions"}


def recipe_to_resume(run: Path, given: Recipe) -> Recipe:
    """The run's recorded recipe, with any new budget. On another machine it comes from the leader instead."""
    if not (run / RECIPE).is_file():
        return given
    recorded = read_recipe(run / RECIPE)
    for key, value in given.given().items():
        if key not in _MAY_CHANGE and getattr(recorded, key) not in (value, None):
            raise ConfigError(f"{key}: this can't change in a resumed run; to start anew from it, use --from {run}")
    changes = {key: value for key, value in given.given().items() if key in _MAY_CHANGE}
    if changes.keys() & {"minutes", "epochs"}:
        changes = {"minutes": None, "epochs": None} | changes
    return recorded.model_copy(update=changes)


def require_usable(run: Path, *, resume: bool) -> None:
    if run.exists() and not (run.is_dir() and ((resume and (run / RECIPE).is_file()) or not any(run.iterdir()))):
        fix = "pass --resume to go on with it" if (run / RECIPE).is_file() else "remove it"
        raise EdgeInferError(f"{run} already exists; {fix}, or choose another folder")


def checkpoint_to_resume(run: Path) -> Checkpoint | None:
    """None if the run was stopped before it wrote a checkpoint."""
    if found := checkpoints.read_newest(run) or checkpoints.read_best(run):
        return found
    if any(run.rglob("*.safetensors")):
        raise EdgeInferError(f"{run} holds no intact checkpoint; train again into another folder")
    return None


def write_split(run: Path, data: Dataset, paths: Sequence[Path]) -> None:
    """Writes split.csv, with paths relative to the data's folder. It is only for people: runs use their checkpoints."""
    folder = (paths[0] if paths[0].is_dir() else paths[0].parent) if len(paths) == 1 else Path()
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(["split", "picture"])
    for name, samples in data.splits.items():
        writer.writerows(
            (name, each.name.removeprefix(f"{folder.absolute()}/").removeprefix(f"{folder}/")) for each in samples
        )
    write_whole(run / SPLIT, text.getvalue().encode(errors="backslashreplace"))


@contextmanager
def locked(run: Path) -> Iterator[None]:
    run.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(run, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EdgeInferError(f"another process is training into {run}; wait for it, or stop it") from None
        yield
    finally:
        os.close(descriptor)


@contextmanager
def replacing_bundle(run: Path) -> Iterator[Path]:
    """Yields the path to write a new bundle to. The old bundle stays until the new one is complete."""
    new, old = run / f".{BUNDLE}-new", run / f".{BUNDLE}-old"
    for leftover in (new, *run.glob(".exporting-*"), *run.glob(".packing-*")):
        shutil.rmtree(leftover, ignore_errors=True)
    yield new
    if (run / BUNDLE).exists():
        shutil.rmtree(old, ignore_errors=True)
        (run / BUNDLE).rename(old)
    new.rename(run / BUNDLE)
    shutil.rmtree(old, ignore_errors=True)
