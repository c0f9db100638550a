"""Choosing each model's engine for a workload, and one split of the cores for all the models."""

from __future__ import annotations

import logging
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edgeinfer.api import Array, InputError, ModelError, Source
from edgeinfer.machine import usable_cores
from edgeinfer.models.engine_choice.cache import MeasurementCache
from edgeinfer.models.engine_choice.measurements import Goal, Ranking
from edgeinfer.models.inference.engines import Budget, EngineChoice, candidates
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import FoundModel, find_model, find_student, open_model, refusals_naming
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

FEW_FRAMES = 100
"""Processing this many frames or fewer takes less time than measuring the engines."""

# A trial leaves out decoding, for which the usual split leaves room, so another split must win by this margin.
_SPLIT_MARGIN = 0.15
_MOST_FRAMES_COMPARED = 2


@dataclass(frozen=True)
class Workload:
    goal: Goal = "throughput"
    workers: int | None = None
    sources: Collection[Source] = ()
    worth_measuring: Callable[[], bool] = lambda: False
    box_is_busy: bool = False
    """If true, a new measurement is used but not cached."""

    @property
    def usual_budget(self) -> Budget:
        if self.workers:
            return Budget(self.workers, max(1, usable_cores() // self.workers))
        return Budget.for_one() if self.goal == "latency" else Budget.splits()[0]


def goal_for(sources: Collection[Source]) -> Goal:
    """One camera wants each frame done soonest. Files and several cameras want the most frames done."""
    return "latency" if [source.live for source in sources] == [True] else "throughput"


def has_other_split(model: Model, options: ModelOptions) -> bool:
    """Whether the model needs one split of the cores for latency and another for throughput."""
    return model.backend.device == "cpu" and not options.threads and Budget.splits()[0] != Budget.for_one()


def real_frames(sources: Collection[Source]) -> list[Array]:
    frames = []
    for source in list(sources)[:_MOST_FRAMES_COMPARED]:
        try:
            frames += [picture.rgb()] if (picture := source.peek()) else []
        except InputError:
            continue  # It is reported when its turn comes.
    return frames


def ranking_for(found: FoundModel, registry: Registry, workload: Workload) -> Ranking | None:
    """From the cache, or else measured if that is worth the wait. None leaves the choice to the fixed order."""
    options = found.options
    with refusals_naming(found.reference):
        pairs = candidates(found.files, options, registry)
        if options.backend != "auto" or (len(pairs) == 1 and options.device not in ("auto", "cpu")):
            return None
        cache = MeasurementCache(found, registry)
        ranking = cache.read()
        if ranking is None and workload.worth_measuring():
            from edgeinfer.models.engine_choice.benchmark import EngineBenchmark

            how_often = "for now" if workload.box_is_busy else "once"
            log.info("measuring the engines for %s on this box, %s", found.reference, how_often)
            benchmark = EngineBenchmark(found, registry, real_frames(workload.sources))
            ranking = benchmark.run()
            if ranking.accepted:
                _log_rejections(ranking)
            # Refusals aren't cached, since an option may fix them. Timeouts are, since they would recur at each start.
            if (ranking.accepted or benchmark.ran_out_of_time) and not workload.box_is_busy:
                cache.write(ranking)
    return ranking if ranking and ranking.accepted else None


def student_ranking_for(found: FoundModel, registry: Registry, workload: Workload) -> Ranking | None:
    """A student answers most frames, and its best engine is often not its teacher's."""
    with suppress(ModelError):  # Opening the student reports the fault.
        if student := find_student(found, registry):
            return ranking_for(student, registry, workload)
    return None


def _log_rejections(ranking: Ranking) -> None:
    """A missing engine is one line, however many files it would have run."""
    by_reason = {entry.rejected: entry for entry in reversed(ranking.entries) if entry.rejected}
    for reason, entry in reversed(by_reason.items()):
        log.log(logging.WARNING if entry.timings else logging.INFO, "not using %s: %s", entry, reason)


def choose_budget(rankings: Sequence[Ranking | None], workload: Workload) -> Budget:
    """Every worker runs every model, so the split is the one with the least cost in all."""
    usual, goal = workload.usual_budget, workload.goal
    measured = [each for each in rankings if each]
    if workload.workers or not measured or len(measured) < len(rankings):
        return usual

    def cost(budget: Budget) -> float:
        total = sum(each.ranked(goal, budget)[0].timing_for(budget).cost(goal) for each in measured)
        return total if budget == usual else total * (1 + _SPLIT_MARGIN)

    return min(Budget.splits(), key=cost)


def preferred(ranking: Ranking | None, workload: Workload, budget: Budget) -> list[EngineChoice]:
    return [entry.choice for entry in ranking.ranked(workload.goal, budget)] if ranking else []


def load_for(
    workload: Workload,
    reference: str,
    options: ModelOptions,
    registry: Registry,
    before_warm_up: Callable[[], None] = lambda: None,
) -> tuple[Model, Budget]:
    """One model by itself, on the engine and with the split that suit this workload."""
    found = find_model(reference, options, registry, Path())
    ranking = ranking_for(found, registry, workload)
    of_student = student_ranking_for(found, registry, workload)
    budget = choose_budget([of_student or ranking], workload)
    choices, for_student = (preferred(each, workload, budget) for each in (ranking, of_student))
    return open_model(found, registry, budget, choices, before_warm_up, for_student), budget
