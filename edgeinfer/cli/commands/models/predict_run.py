"""The work of `predict`: the runtime, around a graph of one model."""

from __future__ import annotations

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING

from edgeinfer.api import InputError, Source
from edgeinfer.cli.output.progress import ProgressBar
from edgeinfer.cli.output.result_table import ResultTable
from edgeinfer.cli.output.terminal import Terminal, table
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import WholeFrameModel
from edgeinfer.machine import default_device_id
from edgeinfer.models.engine_choice.choose import FEW_FRAMES, Workload, goal_for, load_for
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry
from edgeinfer.runtime.inputs import sources_for
from edgeinfer.runtime.records import Record
from edgeinfer.runtime.runtime import Runtime
from edgeinfer.vision.media import media_kind

if TYPE_CHECKING:
    from edgeinfer.batches.batch import Batch, BatchFlags
    from edgeinfer.rendering.saver import Saver

log = logging.getLogger(__name__)

NODE = "model"

_FINISH_SECONDS = 3
_MOST_CLASSES_LISTED = 30


def run_predict(
    terminal: Terminal,
    reference: str,
    options: ModelOptions,
    inputs: Sequence[str],
    *,
    frames: int | None,
    save: Path | None,
    watch: bool,
    value_range: tuple[float, float] | None,
    batch_flags: BatchFlags | None,
) -> int:
    """Returns the exit code."""
    terminal.scrubber.learn([os.environ.get("EDGEINFER_PASSWORD", "")])
    registry = Registry()
    sources = sources_for(inputs, registry, watch=watch, value_range=value_range)
    one_picture = frames == 1 or (len(inputs) == 1 and Path(inputs[0]).is_file() and media_kind(inputs[0]) == "picture")
    batch = None
    if batch_flags:
        from edgeinfer.batches.batch import Batch

        batch = Batch(batch_flags, reference, inputs, sources)
    expected_frames = partial(_expected_frames, sources, frames, batch.table.earlier_frames if batch else 0)
    workload = Workload(
        "latency" if one_picture else goal_for(sources.values()),
        1 if one_picture else None,
        sources.values(),
        worth_measuring=lambda: (count := expected_frames()) is None or count > FEW_FRAMES,
    )
    wakeups: SimpleQueue[int | None] = SimpleQueue()
    with closing(_Output(terminal, sources, expected_frames, batch)) as output:
        runtime = Runtime(output.add, lambda: wakeups.put(None), limit=frames, reopen=False)
        model, budget = load_for(workload, reference, options, registry, partial(runtime.read_ahead, sources))
        log.info("%s: %s", model.file.path.name, model)
        if batch:
            batch.check(model)
        if save:
            output.save_in(save, inputs)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: wakeups.put(received))
        graph = Graph([GraphNode(NODE, WholeFrameModel(model), tuple(sources), tuple(sources))])
        started = time.monotonic()
        runtime.switch(graph, sources, budget.workers, default_device_id(Path("/")))
        while not (received := wakeups.get()) and not runtime.is_done():
            continue
        seconds = time.monotonic() - started
        runtime.stop(_FINISH_SECONDS)
        is_cut_short = frames and sum(each["processed"] for each in runtime.source_health().values()) >= frames
        if batch and not (received or runtime.crash or is_cut_short):
            batch.finish_video()
    runtime.close_unused_models()
    if isinstance(runtime.crash, BrokenPipeError):  # The reader closed the pipe, as `head` does.
        return 0
    if runtime.crash:
        raise runtime.crash
    _summarise(runtime, seconds)
    if batch:
        _summarise_classes(batch, terminal)
    # A signal is the normal way to stop a camera. With files, it leaves the work unfinished.
    if received and not all(source.endless for source in sources.values()):
        return 128 + received
    return int(runtime.anything_failed())


class _Output:
    """Prints each record, and perhaps saves its picture or adds it to a batch."""

    def __init__(
        self, terminal: Terminal, sources: Mapping[str, Source], total: Callable[[], int | None], batch: Batch | None
    ) -> None:
        self._terminal, self._sources, self._batch = terminal, sources, batch
        self._bar = ProgressBar("frames", total)
        self._table = None if terminal.wants_json or batch else ResultTable(terminal, self._bar)
        self._saver: Saver | None = None
        self._lock = threading.Lock()

    def save_in(self, folder: Path, inputs: Sequence[str]) -> None:
        from edgeinfer.rendering.saver import Saver

        self._saver = Saver(folder, inputs)

    def add(self, record: Record) -> None:
        outcome = record.outcome
        with self._lock:
            if self._batch:
                self._batch.add(outcome)
            if self._table:
                self._table.add(outcome)
            elif self._terminal.wants_json:
                self._terminal.write(record.line.decode() + "\n")
            if self._saver and not outcome.error:
                from edgeinfer.rendering.saver import FEEDS_ITSELF
                from edgeinfer.rendering.scenes import Scene

                source, file = self._sources[outcome.frame.source], outcome.frame.file
                if source.endless and file and self._saver.has_written(Path(file)):
                    raise InputError(FEEDS_ITSELF)
                self._saver.save(Scene.of(outcome), live=source.live)
        self._bar.advance()

    def close(self) -> None:
        self._bar.close()
        if self._saver:
            self._saver.close()
        if self._batch:
            with self._lock:
                self._batch.table.close()


def _summarise(runtime: Runtime, seconds: float) -> None:
    sources = runtime.source_health().values()
    done, dropped, damaged = (sum(each[key] for each in sources) for key in ("processed", "dropped", "damaged"))
    if done > 1 or damaged:
        notes = {"failed": runtime.failures.total, "damaged": damaged, "dropped to keep up": dropped}
        remarks = "".join(f", {count} {what}" for what, count in notes.items() if count)
        log.info("%d frames in %.1f s, %.1f a second%s", done, seconds, done / seconds, remarks)


def _summarise_classes(batch: Batch, terminal: Terminal) -> None:
    pictures, objects = batch.table.pictures, batch.table.objects
    rows = [(label, count, objects.get(label)) for label, count in pictures.most_common(_MOST_CLASSES_LISTED)]
    if earlier := batch.table.earlier_frames:
        log.info("%d were done before, and are in the totals; to do them again, use a new table and folders", earlier)
    if terminal.wants_json:
        log.info("pictures by class: %s", ", ".join(f"{label} {count}" for label, count, _ in rows))
    else:
        more = [f"and {len(pictures) - len(rows)} more classes"] * (len(pictures) > len(rows))
        terminal.report(None, table(["class", "pictures", "found"], rows), *more)


def _expected_frames(sources: Mapping[str, Source], limit: int | None, earlier: int) -> int | None:
    counts = [source.expected_frames() for source in sources.values()]
    total = None if None in counts else max(sum(filter(None, counts)) - earlier, 0)
    return min((count for count in (total, limit) if count is not None), default=None)
