"""Keeps the frames that are worth labelling, in a folder that `train` reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from threading import Lock
from typing import TYPE_CHECKING, Annotated, cast

import numpy as np
from pydantic import ByteSize, Field

from edgeinfer.api import (
    Array,
    Classes,
    Detections,
    Fraction,
    Frame,
    Input,
    LocalPath,
    Message,
    Observation,
    Picture,
    PluginOptions,
    Point,
    Sink,
    SinkContext,
    Transform,
    suggest,
)
from edgeinfer.vision import cut_out
from edgeinfer_plugins.sinks.disk_work import DiskWork

if TYPE_CHECKING:
    from edgeinfer_plugins.sinks.collect.picker import Picker
    from edgeinfer_plugins.sinks.collect.worth import Candidate

_SECONDS_OF_A_PICTURE_FILE = 60
_LEARNABLE = (Detections.kind, Classes.kind)


class CollectOptions(PluginOptions):
    path: LocalPath = Field(description="The folder.")
    model: str | None = Field(default=None, description="The node whose answers are the labels. Default: the first.")
    per_hour: int = Field(
        default=20, ge=1, le=36000, description="The most for each source. A picture file is a minute."
    )
    random: Fraction = Field(default=0.1, description="The share that is picked at random, to show what it misses.")
    max_size: Annotated[ByteSize, Field(ge=1 << 16)] = Field(
        default=ByteSize(1 << 30), description="The oldest go, unless they have been corrected."
    )


@dataclass
class _Camera:
    picker: Picker
    clock: float
    is_blurred: bool = False
    node: Input | None = None


class Collect(Sink):
    name = "collect"
    Options = CollectOptions
    kinds = frozenset()
    spooled = False
    observes = True

    def __init__(self, options: CollectOptions, context: SinkContext) -> None:
        from edgeinfer_plugins.sinks.collect.folder import SampleFolder

        self._options, self._folder = options, SampleFolder(options.path, options.max_size)
        self._disk_work = DiskWork(context.name, "a sample is not kept")
        self._cameras: dict[str, _Camera] = {}
        self._lock = Lock()

    def check_nodes(self, nodes: Mapping[str, Input]) -> Iterator[tuple[str, str]]:
        able = [name for name, each in nodes.items() if _is_learnable(each)]
        if (name := self._options.model) is None and not able:
            yield "type", "no node gives boxes or classes, which are all that can be trained; remove this sink"
        elif name is not None and name not in able:
            what = f"{name} is no detector or classifier" if name in nodes else f"there is no node called {name}"
            yield "model", f"{what}; {suggest(name, able)}"

    def observe(self, seen: Observation) -> None:
        frame, name = seen.frame, self._options.model
        name = name or next((key for key, each in seen.results.items() if each.kind in _LEARNABLE), "")
        with self._lock:
            camera = self._cameras.get(frame.source) or self._new_camera(frame)
            step = _SECONDS_OF_A_PICTURE_FILE if _is_a_picture_file(frame) else max(frame.clock - camera.clock, 0)
            camera.clock = frame.clock
            if seen.is_blurred and not camera.is_blurred:  # After a reload.
                camera.picker.forget_pictures()
            camera.is_blurred = seen.is_blurred
            if name in seen.results and name not in seen.repeated:
                camera.node = seen.nodes.get(name)
                for candidate in _candidates(camera.picker, seen, name):
                    camera.picker.offer(candidate)
            picked = camera.picker.advance(step)
        self._keep(picked, frame.source, wait=not seen.is_live)

    def deliver(self, batch: Sequence[Message]) -> None:
        """It takes no messages."""

    def health_problem(self) -> str | None:
        return self._disk_work.problem

    def close(self) -> None:
        with self._lock:
            last = {source: camera.picker.finish() for source, camera in self._cameras.items()}
        for source, picked in last.items():
            self._keep(picked, source, wait=False)
        self._disk_work.finish()

    def _new_camera(self, frame: Frame) -> _Camera:
        from edgeinfer_plugins.sinks.collect.picker import Picker

        options, is_video = self._options, not _is_a_picture_file(frame)
        picker = Picker(options.per_hour, options.random, frame.source, starts_quickly=is_video)
        return self._cameras.setdefault(frame.source, _Camera(picker, frame.clock))

    def _keep(self, picked: Candidate | None, source: str, *, wait: bool) -> None:
        if picked:
            node = self._cameras[source].node
            picked = _within(node.region, picked) if node and node.region else picked
            width, height = picked.picture.size
            write = partial(self._folder.add, picked, source, (node and node.labels) or ())
            self._disk_work.add(write, width * height * 3, wait=wait)


def _is_learnable(node: Input) -> bool:
    on_crops = [each.kind for each in node.on_crops if each.name == node.name]
    return on_crops == [Classes.kind] if on_crops else node.kind in _LEARNABLE


def _is_a_picture_file(frame: Frame) -> bool:
    return frame.series_s is not None


def _candidates(picker: Picker, seen: Observation, name: str) -> Iterator[Candidate]:
    frame, result = seen.frame, seen.results[name]
    if isinstance(result, Detections) and name in result.attached:
        for row, answer in enumerate(result.attached[name]):
            if isinstance(answer, Classes) and answer:
                yield picker.judge.judge(Picture(partial(_crop, frame.picture, result, row)), answer, frame.moment)
    elif isinstance(result, Detections) or (isinstance(result, Classes) and result):
        yield (candidate := picker.judge.judge(frame.picture, result, frame.moment))
        yield from picker.judge.judge_tracks(candidate, seen.results, frame.clock)


def _within(region: Sequence[Point], picked: Candidate) -> Candidate:
    """What the model saw. Objects outside it have no labels, and would be learnt as background."""
    box = np.multiply(region, picked.picture.size).ravel().round()
    picture = Picture.of(cut_out(picked.picture.rgb(), box))
    answer = picked.answer.transformed(Transform(offset=(-int(box[0]), -int(box[1]))))
    return picked._replace(picture=picture, answer=cast("Detections | Classes", answer))


def _crop(picture: Picture, found: Detections, row: int) -> Array:
    return cut_out(picture.rgb(), found.boxes[row], None if found.corners is None else found.corners[row])
