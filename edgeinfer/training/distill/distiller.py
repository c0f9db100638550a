"""One `distill` from end to end: labelling, the candidates from the fastest on, and the bundle."""

from __future__ import annotations

import logging
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from edgeinfer.api import Detections, InputError, Json, ModelError, Size, Source, describe
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import check_options, load_model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.models.store.bundle import STUDENT_FOLDER, Student
from edgeinfer.models.store.pack import add_student, move_into_place
from edgeinfer.optimize.drafts import DraftLoader, can_be_rewritten, one_thread_each
from edgeinfer.optimize.footage import Footage, Still, evenly, spread_stills
from edgeinfer.optimize.optimizer import NO_TIME, Limits, Optimizer, Variant
from edgeinfer.optimize.refit import refit
from edgeinfer.optimize.verification import milliseconds
from edgeinfer.registry import Registry
from edgeinfer.training.distill.candidates import Candidate, answers_of, tally_of
from edgeinfer.training.distill.crops import Crops
from edgeinfer.training.distill.lessons import FEWEST_BOXES, Example, Lessons
from edgeinfer.training.distill.student import train_student
from edgeinfer.training.tasks.detector.networks import in_whole_cells
from edgeinfer.training.trainer import ProgressDisplay

log = logging.getLogger(__name__)

_TINY = "tiny student"
_MOST_FRAMES, _LEAST_FRAMES_OF_AN_INPUT = 600, 200
_FRAMES_TO_OPTIMISE, _FRAMES_TO_VERIFY = 40, 120
# As shares of the time budget.
_WATCHING, _LABELLING, _OPTIMISED_BY = 0.25, 0.15, 0.6
_LEAST_TRAINING_SECONDS, _EXPORT_SECONDS = 15, 30
_SCALES = (0.5, 0.6, 0.7, 0.8)
_STUDENT_IOU = 0.5
"""The student's NMS threshold. Its boxes scatter more than the teacher's, so the usual one would leave duplicates."""
_LEAST_GAIN = 1.3
"""The least speed-up over the optimised teacher that makes up for the cost of the guard."""
_STUDENT_TIME_FOR_AN_AUDIT = 8
"""How long the student runs between audits, in multiples of the teacher's time for one frame."""


@dataclass(frozen=True)
class Goal:
    minutes: float
    min_agreement: float
    seconds: float | None = None
    """For how long a camera is watched."""


class Distiller:
    def __init__(
        self,
        teacher: Model,
        options: ModelOptions,
        registry: Registry,
        goal: Goal,
        display: ProgressDisplay,
        started: float,
    ) -> None:
        """`started` is when the time began to count, on the monotonic clock."""
        if teacher.kind != Detections.kind or teacher.columns:
            raise ModelError(
                f"it gives {(*teacher.columns, teacher.kind)[0]}, and a student learns only boxes; use `optimize`"
            )
        self._teacher, self._options, self._registry, self._goal, self._display = (
            teacher,
            options,
            registry,
            goal,
            display,
        )
        self._started, self._seconds = started, goal.minutes * 60
        self._advice: list[str] = []

    def run(self, sources: Sequence[Source], out: Path, disagreements: Sequence[Source] = ()) -> Json:
        """Returns the report. No frame of `disagreements` is held out, as they show what the student must learn."""
        out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.parent, prefix=".distilling-") as name:
            scratch, (runs, sizes) = Path(name), self._label([*sources, *disagreements])
            examples, lessons = [each for run in runs for each in run], Lessons()
            for run in runs[: len(sources)]:
                lessons.add(run)
            lessons.training += [each for run in runs[len(sources) :] for each in run]
            spread = evenly(examples, _FRAMES_TO_VERIFY)
            began = time.monotonic()
            teacher = self._optimised("teacher", self._teacher, self._options, _footage(examples, sizes), scratch)
            teacher.tally = tally_of(teacher.fastest.model, spread)
            tried = []
            for candidate in self._candidates(teacher, lessons, spread, sizes, scratch, time.monotonic() - began):
                tried.append(candidate)
                if not candidate.left_out:
                    break
            winner = next((each for each in tried if not each.left_out), teacher)
            (original_ms,) = milliseconds([self._teacher], [each.rgb for each in spread])
            self._pack(teacher, winner, scratch / "bundle")
            move_into_place(scratch / "bundle", out)
        return {
            "bundle": str(out),
            "frames": {"all": len(examples), "training": len(lessons.training), "held_out": len(lessons.held_out)},
            "original_ms": original_ms,
            "chosen": winner.describe(original_ms),
            "candidates": [each.describe(original_ms) for each in (*tried, teacher)],
            "advice": self._advice,
            "seconds": round(time.monotonic() - self._started),
        }

    def _label(self, sources: Sequence[Source]) -> tuple[list[list[Example]], frozenset[Size]]:
        if not self._teacher.labels:
            raise ModelError("this model doesn't say which classes it has; give their names with --labels")
        count = max(_MOST_FRAMES // len(sources), _LEAST_FRAMES_OF_AN_INPUT)
        cameras = max(sum(each.endless for each in sources), 1)
        seconds = self._goal.seconds or _WATCHING * self._seconds / cameras
        reading_s = _WATCHING * self._seconds / len(sources)
        with self._display.reading() as advance:
            read = [spread_stills([each], self._teacher.feed, count, seconds, advance, reading_s) for each in sources]
        (ms,) = milliseconds([self._teacher], [read[0][0][0].rgb], rounds=3)
        affordable = _LABELLING * self._seconds * 1000 / ms * usable_cores() / len(sources)
        runs = [[each.rgb for each in evenly(stills, max(int(affordable), _FRAMES_TO_OPTIMISE))] for stills, _ in read]
        log.info("the teacher is labelling %d frames", sum(map(len, runs)))
        labelled = [list(map(Example, run, answers_of(self._teacher, run))) for run in runs]
        return labelled, frozenset(size for _, sizes in read for size in sizes)

    def _optimised(self, kind: str, model: Model, options: ModelOptions, footage: Footage, scratch: Path) -> Candidate:
        optimizer = Optimizer(model, options, footage, self._registry)
        if not can_be_rewritten(model.file):
            self._advice.append(
                "The teacher is packed as it is. Give it as f32 ONNX to have it optimised and tried at smaller sizes."
            )
            return Candidate(
                kind, optimizer, [Variant(None, model, ms=milliseconds([model], [footage.unseen[0].rgb])[0])]
            )
        log.info("optimising the %s", kind)
        deadline = self._started + self._seconds * (_OPTIMISED_BY if model is self._teacher else 1)
        limits = Limits(0, self._goal.min_agreement, deadline)
        made = optimizer.make_variants(optimizer.loader_in(scratch), limits)
        if late := [each.step for each in made.steps if each.detail == NO_TIME]:
            self._advice.append(f"For the {kind}, no time was left for: {', '.join(late)}. Raise --minutes.")
        return Candidate(kind, optimizer, made.variants)

    def _candidates(
        self,
        teacher: Candidate,
        lessons: Lessons,
        spread: Sequence[Example],
        sizes: frozenset[Size],
        scratch: Path,
        optimising_s: float,
    ) -> Iterator[Candidate]:
        # Reserve time for later steps, which take about as long as optimising the teacher if the student fails.
        seconds = self._started + self._seconds - time.monotonic() - _EXPORT_SECONDS - optimising_s
        if shortcoming := lessons.shortcoming():
            self._advice.append(
                f"No tiny student was tried on this footage, since {shortcoming}. "
                "Give some minutes in which many objects pass."
            )
        elif seconds < _LEAST_TRAINING_SECONDS:
            self._advice.append("No time was left to train a tiny student. Raise --minutes.")
        elif student := self._student(lessons, sizes, scratch, seconds):
            self._require_gain(student, teacher)
            if student.left_out:
                self._advice.append("The tiny student fell short. More footage, or more --minutes, may help.")
            yield student
        yield from self._smaller_teachers(teacher, spread, teacher.optimizer.loader_in(scratch))

    def _student(self, lessons: Lessons, sizes: frozenset[Size], scratch: Path, seconds: float) -> Candidate | None:
        names, taught = self._teacher.labels or (), lessons.taught()
        if rare := {names[n]: count for n, count in lessons.boxes_by_class().most_common() if n not in taught}:
            self._advice.append(
                f"Too few boxes to teach: {', '.join(f'{name} ({count})' for name, count in rare.items())}. "
                f"The teacher takes over while it confidently detects one. Add footage with {FEWEST_BOXES} of each, "
                "or leave them out with --classes."
            )
        crops, path = Crops(lessons.training, taught), scratch / "student.onnx"
        log.info(
            "training a tiny student at %s for %.0f s, on %d frames", crops.input_size, seconds, len(lessons.training)
        )
        with self._display.training() as show:
            card = train_student(crops, [names[each] for each in taught], seconds, path, show)
        options = check_options(card | {"backend": "onnxruntime", "device": "cpu", "iou": _STUDENT_IOU})
        model = load_model(str(path), options, self._registry, one_thread_each())
        try:
            student = self._optimised(_TINY, model, options, _footage(lessons.training, sizes), scratch)
        except InputError:  # It finds nothing for certain.
            self._advice.append("The tiny student learnt too little. Raise --minutes.")
            return None
        student.verify(evenly(lessons.held_out, _FRAMES_TO_VERIFY), lessons.newcomers, self._goal.min_agreement)
        return student

    def _smaller_teachers(
        self, teacher: Candidate, spread: Sequence[Example], loader: DraftLoader
    ) -> Iterator[Candidate]:
        """The teacher at smaller input sizes. It wasn't trained on the footage, so any frame can verify it."""
        own = teacher.fastest.model.feed.size
        if not (teacher.fastest.draft and teacher.fastest.model.decoder.rewrites.stride):
            return
        sizes = (in_whole_cells(side * scale for side in own) for scale in _SCALES)
        for size in dict.fromkeys(each for each in sizes if each != own):
            if time.monotonic() > self._started + self._seconds:
                self._advice.append("No time was left to try the teacher at every size. Raise --minutes.")
                return
            log.info("trying the teacher at %s", size)
            try:
                # The other variants are resized only if the fastest passes.
                for variants in ([teacher.fastest], [each for each in teacher.variants if not each.left_out]):
                    candidate = Candidate(
                        "smaller teacher", teacher.optimizer, _resized(variants, size, loader, spread)
                    )
                    candidate.verify(spread, (), self._goal.min_agreement)
                    if candidate.left_out:
                        break
            except Exception as error:  # The engines' errors share no base class.
                self._advice.append(f"The teacher can't be run at a smaller size: {describe(error)[:200]}.")
                return
            self._require_gain(candidate, teacher)
            yield candidate

    def _require_gain(self, candidate: Candidate, teacher: Candidate) -> None:
        if not candidate.left_out and teacher.fastest.ms < _LEAST_GAIN * candidate.fastest.ms:
            candidate.left_out = "it is hardly faster than the teacher"

    def _pack(self, teacher: Candidate, winner: Candidate, folder: Path) -> None:
        log.info("packing")
        teacher.optimizer.pack(teacher.variants, folder)
        if winner is teacher:
            return
        winner.optimizer.pack(winner.variants, folder / STUDENT_FOLDER)
        names, own = list(teacher.fastest.model.labels or ()), list(winner.fastest.model.labels or ())
        class_ids = list(range(len(own))) if own == names else list(map(names.index, own))
        audit_every = math.ceil(_STUDENT_TIME_FOR_AN_AUDIT * teacher.fastest.ms / winner.fastest.ms)
        iou = _STUDENT_IOU if winner.kind == _TINY else 1
        add_student(folder, Student(class_ids=class_ids, audit_every=audit_every, iou=iou))
        load_model(str(folder), ModelOptions(), self._registry, one_thread_each()).close()


def _footage(examples: Sequence[Example], sizes: frozenset[Size]) -> Footage:
    """Frames with objects in them, where there are enough."""
    busy = [each for each in examples if each.answer.strongest_score() >= Detections.default_threshold]
    stills = [
        Still(each.rgb, None)
        for each in evenly(busy if len(busy) >= _FRAMES_TO_OPTIMISE else examples, _FRAMES_TO_OPTIMISE)
    ]
    return Footage(stills[1::2], stills[::2], sizes)


def _resized(variants: Sequence[Variant], size: Size, loader: DraftLoader, spread: Sequence[Example]) -> list[Variant]:
    resized = []
    for variant in variants:
        assert variant.draft
        model = variant.model
        draft = variant.draft.changed(refit(variant.draft.graph, size, model.feed.layout), input_size=str(size))
        resized.append(Variant(draft, loader.load(draft, model.file.path.name.partition(".")[0], model.backend.name)))
    times = milliseconds([each.model for each in resized], [each.rgb for each in spread])
    return [replace(each, ms=ms) for each, ms in zip(resized, times, strict=True)]
