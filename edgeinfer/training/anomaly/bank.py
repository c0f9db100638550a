"""Choosing the good patches that are kept, and the distance from them at which a picture has a defect."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

BANK_SIZE = 1024
"""Searching this many patches costs a fifth of a ResNet-18 pass."""

_MOST_CANDIDATES, _SKETCH_SIZE = 30_000, 64
_FOLDS = 5
_DEVIATIONS = 2.33  # One good picture in a hundred lies beyond, if their scores' logarithms are normal.
_OUTLIER_DEVIATIONS, _FEWEST_TO_DOUBT = 5, 20
_MEDIAN_DEVIATION = 0.6745  # Of a normal distribution, in standard deviations.
_LEAST_DISTANCE = 1e-2
"""The floor for distances, as a share of a patch's mean norm. It matters when all pictures are alike."""


def choose_bank(patches: Tensor, seed: int) -> Tensor:
    """Samples [pictures, patches, channels] by farthest point, so that rare patches are kept too."""
    random = torch.Generator().manual_seed(seed)
    rows = patches.flatten(0, 1)
    rows = rows[torch.randperm(len(rows), generator=random)[:_MOST_CANDIDATES]].float()
    sketch = (rows - rows.mean(0)) @ torch.randn(rows.shape[1], _SKETCH_SIZE, generator=random)
    squares, nearest, chosen = sketch.square().sum(1), torch.full([len(rows)], math.inf), [0]
    while len(chosen) < min(BANK_SIZE, len(rows)):
        torch.minimum(
            nearest, torch.addmv(squares + squares[chosen[-1]], sketch, sketch[chosen[-1]], alpha=-2), out=nearest
        )
        chosen.append(int(nearest.numpy().argmax()))
    return rows[chosen]


def held_out_distances(patches: Tensor, seed: int) -> list[float]:
    """For each picture, its score against a bank made without it and its neighbours in the list."""
    scores = []
    for fold in np.array_split(np.arange(len(patches)), min(_FOLDS, len(patches))):
        bank = choose_bank(patches[np.setdiff1d(np.arange(len(patches)), fold)], seed)
        scores += [float(torch.cdist(patches[n].float(), bank).amin(1).max()) for n in fold]
    return scores


def threshold_for(distances: list[float], bank: Tensor) -> float:
    """A distance beyond the worst held-out picture. Outliers are ignored, as they are probably mislabelled defects.

    The margin is wider when there are few pictures, since their spread is less certain.
    """
    logs = np.log(np.maximum(distances, _LEAST_DISTANCE * float(bank.norm(dim=1).mean())))
    spread = np.median(np.abs(logs - np.median(logs))) / _MEDIAN_DEVIATION
    logs = logs[logs <= np.median(logs) + _OUTLIER_DEVIATIONS * spread] if len(logs) >= _FEWEST_TO_DOUBT else logs
    deviations = _DEVIATIONS * math.sqrt(1 + 1 / len(logs)) * (1 + 2 / len(logs))
    return float(np.exp(max(logs.mean() + deviations * logs.std(ddof=1), logs.max() + 1e-3)))
