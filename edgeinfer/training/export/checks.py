"""Checking an exported file through the runtime: against PyTorch, and against the float file."""

from __future__ import annotations

from collections.abc import Sequence

import torch

from edgeinfer.api import Picture, Result
from edgeinfer.evaluation.scorers import metric_of
from edgeinfer.models.inference.model import Model
from edgeinfer.optimize.verification import accuracy, agreement, answers_of
from edgeinfer.training.export.exportable import Exportable
from edgeinfer.training.export.held_out import HeldOut, readable

FLOAT_TOLERANCE = 1e-4

_MOST_COMPARED = 300


def gap_to_pytorch(exportable: Exportable, reference: Model, model: Model, pictures: Sequence[Picture]) -> float:
    """The largest output difference from PyTorch, over all pictures and outputs. NaN counts as 1."""
    gaps = []
    for picture in pictures:
        wanted = exportable.network(*map(torch.from_numpy, reference.inputs_for(picture)))
        actual = map(torch.from_numpy, model.outputs_for(picture))
        gaps += [exportable.rules.output_gap(one, other) for one, other in zip(wanted, actual, strict=True)]
    return float(torch.stack(gaps).max().nan_to_num(1))


class AccuracyCheck:
    """Scores files by accuracy where there are labels, and otherwise by agreement with the float file."""

    def __init__(self, reference: Model, held_out: HeldOut) -> None:
        self._reference = reference
        self._data = held_out.labelled
        self.metric = metric_of(reference.kind) if self._data else "agreement"
        self.count = len(held_out.scored) if self._data else min(len(held_out.scored), _MOST_COMPARED)
        self._samples = held_out.scored
        self._answers = [] if self._data else self._answers_of(reference)

    def score(self, model: Model) -> float:
        if self._data:
            return accuracy(model, self._data, "val")
        return agreement(self._answers, self._answers_of(model), self._reference.selection.threshold) or 0

    def _answers_of(self, model: Model) -> list[Result]:
        return [answers_of(model, [picture.rgb()])[0] for picture in readable(self._samples, self.count)]
