"""A candidate to replace the teacher, and the check that it agrees with the teacher well enough."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import cast

from edgeinfer.api import Array, Detections, Json
from edgeinfer.machine import usable_cores
from edgeinfer.models.guard.agreement import SHOWN, Tally
from edgeinfer.models.inference.model import Model
from edgeinfer.optimize.optimizer import Optimizer, Variant
from edgeinfer.training.distill.lessons import FEWEST_BOXES, Example

_SLACK_OF_A_PART = 0.05
"""How far below the required agreement one class may fall. New objects, which enter half hidden, get twice this."""


def answers_of(model: Model, pictures: Sequence[Array]) -> list[Detections]:
    wanted = replace(model.selection, threshold=SHOWN / 2)
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(lambda rgb: cast("Detections", model.infer(rgb, wanted)), pictures))


def tally_of(model: Model, examples: Sequence[Example]) -> Tally:
    tally = Tally()
    for example, found in zip(examples, answers_of(model, [each.rgb for each in examples]), strict=True):
        tally.add(example.answer, found)
    return tally


@dataclass
class Candidate:
    kind: str
    optimizer: Optimizer
    variants: list[Variant]
    """The float variant comes first."""
    tally: Tally = field(default_factory=Tally)
    """The fastest variant's agreement with the teacher."""
    left_out: str | None = None

    @property
    def fastest(self) -> Variant:
        return min(self.variants, key=lambda each: (bool(each.left_out), each.ms))

    def verify(self, examples: Sequence[Example], newcomers: Sequence[Example], least: float) -> None:
        """Leaves out each variant that disagrees with the teacher, and the whole candidate if the float one does."""
        tallies = {}
        for variant in (each for each in self.variants if not each.left_out):
            tallies[id(variant)] = tally = tally_of(variant.model, examples)
            variant.left_out = _fault_in(tally, tally_of(variant.model, newcomers), least)
        self.left_out, self.tally = self.variants[0].left_out, tallies.get(id(self.fastest), Tally())

    def describe(self, original_ms: float) -> Json:
        fastest, tally = self.fastest, self.tally
        return {
            "kind": self.kind,
            **{key: fastest.model.summary()[key] for key in ("input_size", "backend", "precision")},
            "ms": fastest.ms,
            "speedup": round(original_ms / fastest.ms, 1),
            "agreement": round(tally.share(), 3),
            "by_class": {
                label: {"boxes": count, "agreement": round(tally.share(label), 3)}
                for label, count in tally.expected.most_common()
            },
            "left_out": self.left_out,
        }


def _fault_in(tally: Tally, of_newcomers: Tally, least: float) -> str | None:
    if not tally.expected:
        return "the teacher finds nothing for certain in the frames that were held out"
    if tally.share() < least:
        return f"it agrees on {tally.share():.0%}, which is under --min-agreement"
    for label, count in tally.expected.most_common():
        if count >= FEWEST_BOXES and tally.share(label) < least - _SLACK_OF_A_PART:
            return f"it agrees on only {tally.share(label):.0%} for {label}"
    missed = of_newcomers.missed.total() / max(of_newcomers.expected.total(), 1)
    if of_newcomers.expected.total() >= FEWEST_BOXES and 1 - missed < least - 2 * _SLACK_OF_A_PART:
        return f"it misses {missed:.0%} of the boxes of objects that it hasn't seen"
    return None
