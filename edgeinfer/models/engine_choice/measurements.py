"""What a measurement finds. It is stored as JSON, so all of it is validated when it is read back."""

from __future__ import annotations

from typing import Literal

from pydantic import AliasChoices, Field

from edgeinfer.api import PluginOptions
from edgeinfer.models.inference.engines import Budget, EngineChoice

Goal = Literal["latency", "throughput"]

MARGIN = 0.05
"""A choice must be faster by this much to displace one that is preferred."""


class Timing(PluginOptions):
    workers: int = Field(ge=1)
    threads: int = Field(ge=1)
    p50_ms: float = Field(gt=0)
    p99_ms: float = Field(gt=0)
    per_second: float = Field(gt=0)
    peak_mb: float

    def cost(self, goal: Goal) -> float:
        """Seconds per frame: the median latency, or the inverse of the throughput."""
        return self.p50_ms / 1000 if goal == "latency" else 1 / self.per_second


class Measurement(PluginOptions):
    choice: EngineChoice = Field(validation_alias=AliasChoices("choice", "contender"))  # As the first release wrote it.
    file: str
    precision: str
    """The arithmetic that was really used."""
    load_s: float | None = None
    timings: tuple[Timing, ...] = ()
    difference: float | None = None
    """How far its scores lie from the reference's."""
    tolerance: float | None = None
    rejected: str | None = None

    def timing_for(self, budget: Budget) -> Timing:
        return min(self.timings, key=lambda each: abs(each.workers - budget.workers))

    def __str__(self) -> str:
        return f"{self.file} on {self.choice.backend} ({self.choice.device}, {self.precision})"


class Ranking(PluginOptions):
    entries: tuple[Measurement, ...]
    """In order of preference."""
    reference: str
    """What the answers were compared with."""

    @property
    def accepted(self) -> list[Measurement]:
        return [each for each in self.entries if each.timings and not each.rejected]

    def ranked(self, goal: Goal, budget: Budget) -> list[Measurement]:
        """The accepted entries, the winner first."""
        costs = [(each, each.timing_for(budget).cost(goal)) for each in self.accepted]
        good_enough = min((cost for _, cost in costs), default=0) * (1 + MARGIN)
        return [each for each, _ in sorted(costs, key=lambda pair: max(pair[1], good_enough))]
