"""A feature extractor's result."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edgeinfer.api.errors import ModelError
from edgeinfer.api.results.result import Json, Result, TableRow
from edgeinfer.api.results.selection import Postprocessing
from edgeinfer.api.tensors import Array


@dataclass(frozen=True, eq=False)
class Embedding(Result):
    kind: ClassVar[str] = "embedding"

    vector: Array

    def __repr__(self) -> str:
        return f"<Embedding of {len(self.vector)} values>"

    def to_json(self) -> Json:
        return {"embedding": [float(f"{value:.7g}") for value in self.vector.tolist()]}

    def postprocessed(self, steps: Postprocessing) -> Embedding:
        if not np.isfinite(self.vector).all():
            raise ModelError("it gave values that are not numbers; check normalize and precision")
        return self

    def table_rows(self) -> list[TableRow]:
        return [TableRow(f"{len(self.vector)} values: see --json")]

    def difference_from(self, expected: Json) -> float:
        vector = np.array(expected.get("embedding", ()), np.float32)
        if vector.shape != self.vector.shape:
            return 1
        return float(np.linalg.norm(vector - self.vector) / (np.linalg.norm(vector) or 1))

    def agreement_with(self, other: Embedding, threshold: float, tolerance: float) -> Sequence[float]:
        """The cosine similarity, which is how embeddings are compared in use."""
        return [self.vector @ other.vector / (np.linalg.norm(self.vector) * np.linalg.norm(other.vector) or 1)]
