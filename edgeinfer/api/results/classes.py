"""A classifier's result."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple

import numpy as np

from edgeinfer.api.results.canvas import Canvas, class_color
from edgeinfer.api.results.comparison import SLACK, STRONGEST, score_difference, self_test_row
from edgeinfer.api.results.result import Json, Measure, Reading, Result, TableRow, Vote
from edgeinfer.api.results.selection import Postprocessing, Selection
from edgeinfer.api.tensors import Array

TOP_LABEL = Reading(("label",), "text")
"""The reading of a result that names what it sees. Lines and zones can count by such a result."""

ROWS_SHOWN = 5

_ANSWERS_IN_A_VOTE = 10


class ClassScore(NamedTuple):
    label: str
    class_id: int
    score: float


class _MeanScores(Vote):
    def __init__(self) -> None:
        self._totals: Counter[tuple[int, str]] = Counter()
        self._count = 0

    @staticmethod
    def selection_for(wanted: Selection) -> Selection:
        return replace(wanted, threshold=0, top_k=max(wanted.top_k, _ANSWERS_IN_A_VOTE))

    def add(self, answer: Result) -> None:
        assert isinstance(answer, Classes)
        self._totals.update({(row.class_id, row.label): row.score for row in answer})
        self._count += 1

    def lead(self) -> float:
        first, second = [*(total for _, total in self._totals.most_common(2)), 0, 0][:2]
        return (first - second) / self._count

    def winner(self, wanted: Selection) -> Classes:
        means = [(key, total / self._count) for key, total in self._totals.most_common(wanted.top_k)]
        kept = [(class_id, label, mean) for (class_id, label), mean in means if mean >= wanted.threshold]
        class_ids, labels, scores = zip(*kept, strict=True) if kept else ((), (), ())
        return Classes(np.array(scores), np.array(class_ids, np.int64), labels)


@dataclass(frozen=True, eq=False)
class Classes(Result):
    """A classifier's answers as parallel arrays, best first. Iterate for rows."""

    kind: ClassVar[str] = "classes"
    takes_labels = True
    state_readings = (TOP_LABEL,)
    vote_type = _MeanScores

    scores: Array
    class_ids: Array
    labels: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[ClassScore]:
        return map(ClassScore._make, self._rows())

    def __getitem__(self, rank: int) -> ClassScore:
        return list(self)[rank]

    def __repr__(self) -> str:
        return listed("Classes", (f"{each.label} {each.score:.2f}" for each in self.top(ROWS_SHOWN)), len(self))

    def top(self, count: int) -> Classes:
        return Classes(self.scores[:count], self.class_ids[:count], self.labels[:count])

    def to_json(self) -> Json:
        return {"classes": [scored(*row) for row in self._rows()]}

    def state(self) -> Json:
        return {"label": self.labels[0] if self.labels else next((row.label for row in self), None)}

    def measures(self) -> list[Measure]:
        return [Measure(label, "share", 1, "level") for label in self.labels[:1]]

    def postprocessed(self, steps: Postprocessing) -> Classes:
        rows = steps.ranked(self.scores, self.class_ids)[: steps.wanted.top_k]
        class_ids = self.class_ids[rows]
        return Classes(np.clip(self.scores[rows], 0, 1), class_ids, steps.labels_of(class_ids))

    def table_rows(self) -> list[TableRow]:
        return [TableRow(row.label, row.score) for row in self]

    def draw_on(self, canvas: Canvas) -> None:
        for row in self:
            canvas.caption(f"{row.score:.2f} {row.label}", class_color(row.class_id))

    def self_test_answer(self) -> Json:
        return {"answers": [self_test_row(*row) for row in self.top(STRONGEST)]}

    def difference_from(self, expected: Json) -> float:
        if (rows := expected.get("answers")) is None or any("box" in row for row in rows):
            return 1
        scores, class_ids = (np.array([row[key] for row in rows]) for key in ("score", "class_id"))
        return score_difference(scores, self.scores, class_ids[:, None] == self.class_ids)

    def strongest_score(self) -> float:
        return float(self.scores.max(initial=0))

    def agreement_with(self, other: Classes, threshold: float, tolerance: float) -> Sequence[float]:
        """Only the best answer counts, and one that is close behind it may take its place."""
        close = self.scores >= self.scores[0] - min(SLACK, self.scores[0] / 2)
        return [other.class_ids[0] in self.class_ids[close]]

    def _rows(self) -> Iterator[tuple[str, int, float]]:
        class_ids = self.class_ids.tolist()
        return zip(self.labels or map(str, class_ids), class_ids, self.scores.tolist(), strict=False)


def listed(title: str, first_rows: Iterable[str], count: int) -> str:
    more = [f"and {count - ROWS_SHOWN} more"] * (count > ROWS_SHOWN)
    return f"<{title}: {', '.join([*first_rows, *more]) or 'none'}>"


def scored(label: str, class_id: int, score: float) -> Json:
    return {"label": label, "class_id": class_id, "score": round(score, 4)}
