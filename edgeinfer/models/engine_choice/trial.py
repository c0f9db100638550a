"""The trial of one way to run a model. It runs in a child process, and is the only part that imports an engine."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edgeinfer.api import Array, EngineInfo, Result
from edgeinfer.api.results.selection import EVERYTHING
from edgeinfer.machine import peak_memory_mb
from edgeinfer.models.engine_choice.measurements import Timing
from edgeinfer.models.inference.agreement import Reference
from edgeinfer.models.inference.engines import Budget, EngineChoice
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import FoundModel, open_as
from edgeinfer.registry import Registry

TRIVIAL_MS = 1.0
"""No other engine or split can gain anything that matters on a model as fast as this."""

_PONDEROUS_MS = 1000  # A model this slow gets only one burst and one split.
_BURSTS = 4
_FAINT_SCORE = 0.05
_STILL_IN_THE_RACE = 0.8
_HOPELESS = 0.6


@dataclass(frozen=True)
class Trial:
    found: FoundModel
    choice: EngineChoice
    pictures: Sequence[Array]
    expected: Sequence[Reference]
    """For each picture. Empty if this trial is to give the reference."""
    budgets: Sequence[Budget]
    seconds: float
    """For each budget."""
    to_beat: float | None
    """The best throughput so far, or None to run the whole trial however slow it is."""


@dataclass(frozen=True)
class TrialResult:
    precision: str
    load_s: float
    answers: Sequence[Reference]
    differences: Sequence[float]
    """From the expected answers, where there was something to compare."""
    timings: tuple[Timing, ...]


def probe(backend: str) -> EngineInfo:
    return Registry().backends[backend].probe()


def run_trial(trial: Trial) -> TrialResult:
    cv2.setNumThreads(1)
    registry = Registry()
    started = time.perf_counter()
    model = open_as(trial.found, trial.choice, registry, trial.budgets[0])
    load_s, precision = round(time.perf_counter() - started, 2), model.backend.precision
    answers = [_answer(model, picture) for picture in trial.pictures]
    gaps = _differences(trial.expected, answers)
    timings = [_time(model, trial, trial.budgets[0])]
    first = timings[0]
    in_the_race = trial.to_beat is None or (
        first.p50_ms > TRIVIAL_MS and first.per_second > trial.to_beat * _STILL_IN_THE_RACE
    )
    if in_the_race and first.p50_ms < _PONDEROUS_MS:
        for budget in trial.budgets[1:]:
            model.close()
            del model  # Or both would be in memory at once.
            model = open_as(trial.found, trial.choice, registry, budget)
            # An engine can be right with one split of the cores, and wrong with another.
            gaps += _differences(trial.expected, (_answer(model, picture) for picture in trial.pictures))
            timings.append(_time(model, trial, budget))
    model.close()
    return TrialResult(precision, load_s, list(map(Reference.of, answers)), gaps, tuple(timings))


def _differences(expected: Sequence[Reference], answers: Iterable[Result]) -> list[float]:
    return [gap for gap in map(Reference.relative_difference, expected, answers) if gap is not None]


def _answer(model: Model, picture: Array) -> Result:
    result = model.infer(picture, EVERYTHING)
    if (score := result.strongest_score()) is not None and score < _FAINT_SCORE:
        return model.infer(picture, replace(EVERYTHING, threshold=0))
    return result


def _time(model: Model, trial: Trial, budget: Budget) -> Timing:
    """The throughput is that of the best burst, since other programs can only ever slow one down."""

    def burst(seconds: float) -> list[float]:
        marks = [time.perf_counter()]
        while len(marks) < 2 or marks[-1] - marks[0] < seconds:
            model.infer(trial.pictures[0])
            marks.append(time.perf_counter())
        return list(np.diff(marks))

    latencies: list[float] = []
    best = 0.0
    with ThreadPoolExecutor(budget.workers) as pool:
        list(pool.map(burst, [0] * budget.workers))  # Each session's first run allocates its memory.
        for number in range(_BURSTS):
            runs = list(pool.map(burst, [trial.seconds / _BURSTS] * budget.workers))
            latencies += [seconds * 1000 for run in runs for seconds in run]
            best = max(best, sum(len(run) / sum(run) for run in runs))
            hopeless = number and best < (trial.to_beat or 0) * _HOPELESS
            typical = np.median(latencies)
            if typical > _PONDEROUS_MS or (trial.to_beat is not None and (hopeless or typical < TRIVIAL_MS)):
                break
    p50, p99 = np.percentile(latencies, [50, 99]).round(3).tolist()
    return Timing(
        workers=budget.workers,
        threads=budget.threads,
        p50_ms=p50,
        p99_ms=p99,
        per_second=round(best, 3),
        peak_mb=round(peak_memory_mb()),
    )
