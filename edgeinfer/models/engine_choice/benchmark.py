"""Putting each way to run a model through a trial, one after another, and judging its answers."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from edgeinfer.api import Array, EngineInfo
from edgeinfer.isolation import ChildFailedError, ChildHungError, call_in_child
from edgeinfer.models.engine_choice.measurements import Measurement, Ranking
from edgeinfer.models.engine_choice.trial import TRIVIAL_MS, Trial, TrialResult, probe, run_trial
from edgeinfer.models.inference.agreement import Reference, tolerance_for
from edgeinfer.models.inference.compiled import COMPILE_SECONDS
from edgeinfer.models.inference.engines import Budget, Candidate, EngineChoice, candidates, compiles
from edgeinfer.models.load import FoundModel
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.models.store.self_test import self_test_picture, self_test_reference
from edgeinfer.registry import Registry
from edgeinfer.vision.pictures import stock_photo
from edgeinfer.vision.placement import shrink_to

log = logging.getLogger(__name__)

_QUICK_SECONDS = 0.6
_LONGEST_SIDE = 1280
_FIRST_DEADLINE_SECONDS = 90
_ACCELERATOR_DEADLINE_SECONDS = 120
_LEAST_DEADLINE_SECONDS = 12


class EngineBenchmark:
    """Runs the trials. With `seconds` for each timing, no choice is abandoned early for being slow."""

    def __init__(
        self, found: FoundModel, registry: Registry, frames: Sequence[Array], seconds: float | None = None
    ) -> None:
        self._registry, self._seconds = registry, seconds
        self._bundle = bundle = found.location.bundle
        self._entries: list[Measurement] = []
        self._longest_trial = 0.0
        self.ran_out_of_time = False
        self._expected: Sequence[Reference] = ()
        if bundle:  # The self-test's answers are for the bundle's own card, so the user's overrides are dropped.
            kept = {key: getattr(found.options, key) for key in ("backend", "device", "precision", "backend_options")}
            self._found = replace(found, options=ModelOptions(**kept))
            self._pictures, self._expected = [self_test_picture(bundle)], [self_test_reference(bundle)]
            self._reference = "the bundle's self-test"
        else:
            self._found = replace(found, options=found.options.model_copy(update={"threads": None}))
            pictures = [*frames, stock_photo()]
            self._pictures = [shrink_to(each, _LONGEST_SIDE) for each in pictures]
            self._reference = "your input and a stock photo" if frames else "a stock photo"

    def run(self, announce: Callable[[Measurement], None] = lambda _: None) -> Ranking:
        for choice in self._choices():
            self._entries.append(entry := self._try(choice))
            announce(entry)
            if not (self._seconds or entry.rejected) and entry.timings[0].p50_ms < TRIVIAL_MS:
                break
        return Ranking(entries=tuple(self._entries), reference=self._reference)

    def _choices(self) -> Iterator[EngineChoice]:
        """Default devices and precisions come first, so that the reference is a CPU in the file's own precision."""
        options = self._found.options
        pairs = list(filter(self._is_meant, candidates(self._found.files, options, self._registry)))
        free = options.device == "auto" and not options.backend_options
        plain = [self._choice(each, each.engine.devices[0] if free else options.device) for each in pairs]
        yield from plain

        working = {each.choice.backend for each in self._entries if each.timings}
        # An engine that failed on the CPU may yet have the one device that this file was compiled for.
        engines = self._probe({each.backend for each in plain if each.backend in working or free})
        for pair, tried in zip(pairs, plain, strict=True):
            info = engines.get(tried.backend, EngineInfo("", ()))
            for device in info.devices if free else [tried.device]:
                may_lower = options.precision == "auto" and pair.info.file.precision != "int8"
                for precision in (options.precision, *(info.lower_precisions.get(device, ()) if may_lower else ())):
                    if (choice := replace(tried, device=device, precision=precision)) != tried:
                        yield choice

    def _choice(self, pair: Candidate, device: str) -> EngineChoice:
        variant = self._found.files.index(pair.info)
        return EngineChoice(variant, pair.engine.name, device, self._found.options.precision)

    def _is_meant(self, pair: Candidate) -> bool:
        found = self._found
        return len(found.files) == 1 or found.options.backend != "auto" or found.is_meant(pair)

    def _probe(self, backends: set[str]) -> dict[str, EngineInfo]:
        """A probe starts each accelerator, which takes no less time for a small model."""
        seconds = _ACCELERATOR_DEADLINE_SECONDS
        with ThreadPoolExecutor() as pool:
            asked = {name: pool.submit(call_in_child, probe, name, seconds=seconds) for name in backends}
        return {name: answer.result() for name, answer in asked.items() if not answer.exception()}

    def _try(self, choice: EngineChoice) -> Measurement:
        file = self._found.files[choice.variant].file
        entry = Measurement(choice=choice, file=file.path.name, precision=choice.precision)
        best = max((each.timings[0].per_second for each in self._entries if not each.rejected), default=0)
        seconds, to_beat = (self._seconds, None) if self._seconds else (_QUICK_SECONDS, best)
        trial = Trial(self._found, choice, self._pictures, self._expected, Budget.splits(), seconds, to_beat)
        deadline = self._deadline(choice.device) + seconds * len(trial.budgets)
        if must_compile := compiles(self._registry.backends[choice.backend], choice.device):
            log.info("trying %s, which takes minutes if it has yet to be compiled", entry)
            deadline += COMPILE_SECONDS
        started = time.monotonic()
        try:
            result = call_in_child(run_trial, trial, seconds=deadline)
        except ChildFailedError as error:
            self.ran_out_of_time |= isinstance(error, ChildHungError)
            return entry.model_copy(update={"rejected": str(error)})
        if not must_compile:
            self._longest_trial = max(self._longest_trial, time.monotonic() - started)
        measured = {"precision": result.precision, "load_s": result.load_s, "timings": result.timings}
        return entry.model_copy(update=measured | self._judge(result, choice, file.path))

    def _judge(self, result: TrialResult, choice: EngineChoice, path: Path) -> dict[str, object]:
        if not self._expected:
            if choice.precision != self._found.options.precision:
                return {"rejected": "nothing ran in the file's own precision to compare it with"}
            self._expected = result.answers
            self._reference = f"the first that ran, on {self._reference}"
            return {}
        stated = self._bundle.variant_at(path).tolerance if self._bundle else None
        tolerance = stated or tolerance_for(result.precision)
        if not (gaps := result.differences):
            return {"rejected": "the reference found nothing to compare it on; give `bench` an input with objects"}
        rejected = (
            None if max(gaps) <= tolerance else f"its scores are off by {max(gaps):.2f}, and {tolerance:g} is allowed"
        )
        return {"difference": round(max(gaps), 4), "tolerance": tolerance, "rejected": rejected}

    def _deadline(self, device: str) -> float:
        """Once one trial has shown how long this model takes on this box, a hang is noticed sooner."""
        if device != "cpu":
            return _ACCELERATOR_DEADLINE_SECONDS
        if not self._longest_trial:
            return _FIRST_DEADLINE_SECONDS
        return max(_LEAST_DEADLINE_SECONDS, 5 * self._longest_trial)
