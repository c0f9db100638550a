"""One run from end to end: the data, the initial model, the loop, the bundle and the report."""

from __future__ import annotations

import logging
import os
import signal
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Protocol

import torch

from edgeinfer.api import ConfigError, EdgeInferError, InputError, Json
from edgeinfer.datasets import Dataset, read_dataset
from edgeinfer.datasets.label_files import few
from edgeinfer.datasets.merging import merged
from edgeinfer.datasets.subsets import fingerprint
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.training import run_folder
from edgeinfer.training.data.preview import write_preview
from edgeinfer.training.data.splits import CHANGED_DATA, Splits, restore_split, split_dataset
from edgeinfer.training.earlier_runs import history_of
from edgeinfer.training.loop.checkpoints import Checkpoint, RunProgress, in_training_layout, read_checkpoint
from edgeinfer.training.loop.distributed import ProcessGroup, join_process_group
from edgeinfer.training.loop.loop import Loop
from edgeinfer.training.loop.run_log import log_event, read_log
from edgeinfer.training.recipe import Recipe
from edgeinfer.training.spinning import sharing_the_cores
from edgeinfer.training.tasks.catalog import TASKS, read_parent, restore_network, task_of
from edgeinfer.training.tasks.task import Task
from edgeinfer.vision.placement import shrink_to

log = logging.getLogger(__name__)

_USUAL_BUDGET = {"minutes": 5, "epochs": 100}


class ProgressDisplay(Protocol):
    def reading(self) -> AbstractContextManager[Callable[[], None]]:
        """Yields a function to call once for each picture that is read."""

    def training(self) -> AbstractContextManager[Callable[[float, str], None]]:
        """Yields a function to call with the share of the run that is done, and a short status."""

    def surveyed(self, splits: Splits) -> None: ...


class StoppedError(EdgeInferError):
    """A signal ended the training, and its state is saved."""

    def __init__(self, run: Path, signal_number: int) -> None:
        super().__init__(f"stopped, and saved. Go on with --resume, or run: edgeinfer export {run} --out DIR")
        self.exit_code = 128 + signal_number


@sharing_the_cores()
def preview(paths: Sequence[Path], recipe: Recipe, file: Path, display: ProgressDisplay) -> Json:
    data = _read(paths, recipe)
    splits, start = _plan(data, recipe, None, 1, display)
    write_preview(_task(start, splits.applied_to(data)), file)
    return {"preview": str(file), "data": splits.report}


def train(
    paths: Sequence[Path],
    run: Path,
    recipe: Recipe,
    display: ProgressDisplay,
    *,
    resume: bool,
    arguments: Sequence[str],
) -> Json | None:
    """Returns the summary, in the leading process. `arguments` are the command's own."""
    recipe = run_folder.recipe_to_resume(run, recipe) if resume else recipe
    with ExitStack() as holding:
        with join_process_group(recipe, arguments) as group:
            data = None

            def plan() -> tuple[Splits, Checkpoint]:
                nonlocal data
                run_folder.require_usable(run, resume=resume)
                data = _read(paths, recipe)
                planned = _plan(data, recipe, run_folder.checkpoint_to_resume(run), group.size, display)
                holding.enter_context(run_folder.locked(run))
                return planned

            with sharing_the_cores():
                splits, start = group.from_leader(plan)
            data = data or _read(paths, start.recipe)
            if fingerprint(data) != start.data:
                raise InputError(f"{few(paths)} is not the data that the leading process has; copy that here")
            loop = _fit(start, split_data := splits.applied_to(data), group, run, paths, display)
        try:
            return _finish(loop, split_data, splits, run) if group.is_leader else None
        except KeyboardInterrupt:
            raise StoppedError(run, signal.SIGINT) from None


def _read(paths: Sequence[Path], recipe: Recipe) -> Dataset:
    return merged({path: read_dataset(path, recipe.label_key) for path in paths})


def _plan(
    data: Dataset, recipe: Recipe, resumed: Checkpoint | None, processes: int, display: ProgressDisplay
) -> tuple[Splits, Checkpoint]:
    if resumed and resumed.data != fingerprint(data):
        raise InputError(CHANGED_DATA)
    if not (task := TASKS.get(data.kind)):
        raise InputError(
            f"the data is read as a {data.format}, which can be scored but not trained on; "
            "for a classifier, sort the pictures into a folder for each class"
        )
    rules, parent_at = task.label_rules, lru_cache(partial(read_parent, task))
    with display.reading() as advance:
        if resumed:
            splits = restore_split(data, rules, recipe, advance, resumed.split)
        else:
            parent = parent_at(recipe.start_from) if recipe.start_from else None
            history = history_of(parent, Path(str(recipe.start_from)), data, rules, advance) if parent else None
            splits = split_dataset(data, rules, recipe, advance, history)
    display.surveyed(splits)
    if resumed:
        start = replace(resumed, recipe=recipe.with_defaults(**resumed.recipe.given() | dict.fromkeys(_USUAL_BUDGET)))
    else:
        torch.manual_seed(recipe.seed)
        budgeted = recipe if recipe.minutes or recipe.epochs else recipe.with_defaults(**_USUAL_BUDGET)
        blueprint, settled, network = task.initial_model(budgeted, data.names, splits.stats, parent_at)
        picture = shrink_to(splits.applied_to(data).splits["train"][0].read(), max(blueprint.feed.size))
        progress = RunProgress(os.urandom(4).hex())
        start = Checkpoint(blueprint, settled, progress, fingerprint(data), network.state_dict(), torch.tensor(picture))
    start = replace(start, split=splits.saved)
    assert start.recipe.batch
    if start.recipe.batch % processes:
        if recipe.batch:
            raise ConfigError(
                f"batch: {processes} workers can't share {recipe.batch} pictures evenly; change --workers"
            )
        start = replace(
            start,
            recipe=start.recipe.model_copy(update={"batch": start.recipe.batch // processes * processes + processes}),
        )
    _task(start, splits.applied_to(data))  # Refuses what doesn't suit the data, before anything is written.
    return splits, start


def _fit(
    start: Checkpoint, data: Dataset, group: ProcessGroup, run: Path, paths: Sequence[Path], display: ProgressDisplay
) -> Loop:
    task, network = _task(start, data), in_training_layout(restore_network(start).to(group.device))
    with display.reading() as advance:
        for cache in (task.train, task.val) if group.is_leader else (task.train,):
            cache.fill(group.local_size, advance)
    parameters, recipe = sum(each.numel() for each in network.parameters()), start.recipe
    name = recipe.model or recipe.start_from
    log.info("%s at %s: %s parameters, on %s", name, start.blueprint.feed.size, f"{parameters:,}", group.device)

    def warm_start() -> tuple[Recipe, RunProgress]:
        started, settled, progress = time.monotonic(), recipe, start.progress
        if not progress.scores and not progress.step and (found := task.warm_start(network, group.device)):
            settled, progress = recipe.with_defaults(**found), replace(progress, seconds=time.monotonic() - started)
        write_whole(run / run_folder.RECIPE, settled.as_text().encode())
        run_folder.write_split(run, data, paths)
        about = {
            "data": ", ".join(str(each.absolute()) for each in paths),
            "parameters": parameters,
            "device": str(group.device),
        }
        log_event(run, "start", progress, processes=group.size, **about)
        return settled, progress

    with sharing_the_cores():
        task.recipe, progress = group.from_leader(warm_start)
    loop = Loop(task, network, replace(start, progress=progress), group, run)
    with sharing_the_cores(group.local_size), display.training() as show:
        stopped_by = loop.run(show)
    if group.is_leader:
        log_event(run, "stopped" if stopped_by else "end", loop.progress, epoch=loop.epoch)
        if stopped_by:
            raise StoppedError(run, stopped_by)
    return loop


def _finish(loop: Loop, data: Dataset, splits: Splits, run: Path) -> Json:
    from edgeinfer.training.export.exportable import from_checkpoint
    from edgeinfer.training.export.exporter import export
    from edgeinfer.training.export.held_out import HeldOut
    from edgeinfer.training.report.page import write_report

    best, entries = read_checkpoint(run), read_log(run)
    with run_folder.replacing_bundle(run) as place:
        exported = export(from_checkpoint(best), loop.recipe, HeldOut.of_splits(data), place)
    summary = exported.report | {
        "bundle": str(run / run_folder.BUNDLE),
        "report": str(run / run_folder.REPORT),
        "run": loop.progress.run,
        "parameters": next(each["parameters"] for each in reversed(entries) if each["event"] == "start"),
        "epochs": loop.epoch,
        "seconds": round(loop.progress.seconds, 1),
        "best_step": best.progress.step,
        "data": splits.report,
    }
    assert exported.evaluation
    write_report(run / run_folder.REPORT, summary, loop.recipe, entries, exported.evaluation, splits, data.names)
    return summary


def _task(start: Checkpoint, data: Dataset) -> Task:
    return task_of(start.blueprint)(start.blueprint, start.recipe, data)
