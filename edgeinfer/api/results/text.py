"""A text reader's result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, TypeVar

from edgeinfer.api.results.canvas import Canvas, class_color
from edgeinfer.api.results.comparison import SLACK
from edgeinfer.api.results.result import Json, Reading, Result, TableRow, Vote
from edgeinfer.api.results.selection import Postprocessing, Selection

T = TypeVar("T")


class _CharacterVote(Vote):
    """Votes on the length, and then on each position, so readings with different wrong characters still agree."""

    def __init__(self) -> None:
        self._lengths: dict[int, float] = defaultdict(float)
        self._places: dict[tuple[int, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._weighted_scores, self._count = 0.0, 0

    @staticmethod
    def selection_for(wanted: Selection) -> Selection:
        return replace(wanted, threshold=0)

    def add(self, answer: Result) -> None:
        assert isinstance(answer, Text)
        self._count += 1
        # About the chance that every character is right, so that one close look outweighs many distant ones.
        if answer.text and (weight := answer.score ** len(answer.text)):
            self._lengths[len(answer.text)] += weight
            self._weighted_scores += weight * answer.score
            for place, character in enumerate(answer.text):
                self._places[len(answer.text), place][character] += weight

    def lead(self) -> float:
        tallies = [self._lengths.values(), *(each.values() for each in self._leading_places())]
        ranked = (sorted([*each, 0, 0], reverse=True) for each in tallies)
        return min(first - second for first, second, *_ in ranked) / self._count

    def winner(self, wanted: Selection) -> Text:
        """The score is the readings' weighted mean, times the share that agree on the most disputed character."""
        if not (places := self._leading_places()):
            return Text("", 0)
        total = sum(self._lengths.values())
        agreement = min(max(each.values()) for each in places) / total
        return Text("".join(map(_leader, places)), agreement * self._weighted_scores / total).above(wanted.threshold)

    def _leading_places(self) -> list[dict[str, float]]:
        length = _leader(self._lengths) if self._lengths else 0
        return [self._places[length, place] for place in range(length)]


@dataclass(frozen=True)
class Text(Result):
    """One line of text. `text` is empty if nothing was read, or if the score is below the threshold."""

    kind: ClassVar[str] = "text"
    state_readings = (Reading(("text",), "text"),)
    vote_type = _CharacterVote

    text: str
    score: float
    """The mean probability of its characters."""

    def above(self, threshold: float) -> Text:
        return self if self.score >= threshold else replace(self, text="")

    def to_json(self) -> Json:
        return {"text": self.text, "score": round(self.score, 4)}

    def state(self) -> Json:
        return {"text": self.text}

    def postprocessed(self, steps: Postprocessing) -> Text:
        return self.above(steps.wanted.threshold)

    def table_rows(self) -> list[TableRow]:
        return [TableRow(self.text, self.score)] if self.text else []

    def draw_on(self, canvas: Canvas) -> None:
        if self.text:
            canvas.caption(f"{self.text} {self.score:.2f}", class_color(0))

    def difference_from(self, expected: Json) -> float:
        return abs(self.score - float(expected["score"])) if expected.get("text") == self.text else 1

    def strongest_score(self) -> float:
        return self.score

    def agreement_with(self, other: Text, threshold: float, tolerance: float) -> Sequence[float]:
        return [self.text == other.text] if max(self.score, other.score) >= threshold + SLACK else []


def _leader(tally: Mapping[T, float]) -> T:
    return max(tally, key=tally.__getitem__)
