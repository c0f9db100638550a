"""Training a tiny detector from scratch, within a time budget."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import nn

from edgeinfer import machine
from edgeinfer.api import Json
from edgeinfer.training.distill.crops import Crops
from edgeinfer.training.export.exportable import Exportable, ending_at
from edgeinfer.training.export.onnx_files import write_onnx
from edgeinfer.training.loop.muon import Muon
from edgeinfer.training.spinning import sharing_the_cores
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.training.tasks.detector.export import DetectorExport
from edgeinfer.training.tasks.detector.initial_model import TINY_CARD
from edgeinfer.training.tasks.detector.losses import Cells, losses
from edgeinfer.training.tasks.detector.networks import build_detector
from edgeinfer.vision.pictures import stock_photo

_WIDTH, _BATCH = 16, 8
_RATE, _DECAY, _MOMENTUM, _WARM_UP = 0.01, 0.05, 0.9, 0.04
_LARGEST_GRADIENT = 10
_MOST_STEPS = 20_000
_USUAL_FIT = 0.9
"""The student learns the teacher's score times the box's fit. Dividing by a typical fit keeps their scores alike."""


def train_student(
    crops: Crops, labels: Sequence[str], seconds: float, path: Path, show: Callable[[float, str], None]
) -> Json:
    """Trains a student, writes it as ONNX, and returns its card. `show` gets the share done and a short status."""
    torch.manual_seed(0)
    # Stretched, since a crop never shows it the padding of a letterbox.
    blueprint = Blueprint("tiny", TINY_CARD, {"width": _WIDTH}).with_card(
        labels=list(labels), input_size=crops.input_size, resize="stretch"
    )
    network = build_detector(blueprint).to(memory_format=torch.channels_last)
    with sharing_the_cores():
        _fit(network, crops, seconds, show)
    exportable = Exportable(
        network.to(memory_format=torch.contiguous_format), blueprint, stock_photo(), DetectorExport()
    )
    write_onnx(ending_at(None, exportable), path)
    return blueprint.card


def _fit(network: nn.Module, crops: Crops, seconds: float, show: Callable[[float, str], None]) -> None:
    optimizers, started = _optimizers(network), time.monotonic()
    has_bf16 = any("bf16" in flag for flag in machine.cpu_flags())
    for step in range(_MOST_STEPS):
        if (done := max(step / _MOST_STEPS, (time.monotonic() - started) / seconds)) >= 1:
            return
        pictures, truths = map(torch.from_numpy, crops.batch(_BATCH))
        truths[:, 6] /= _USUAL_FIT
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16):
            maps = network(pictures.permute(0, 3, 1, 2) / 255)
        loss = losses(Cells.of([each.float() for each in maps], crops.size.width), truths)["loss"]
        loss.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(network.parameters(), _LARGEST_GRADIENT, foreach=True)
        for optimizer in optimizers:
            optimizer.param_groups[0]["lr"] = _RATE * max(0.01, min(done / _WARM_UP, 1 - done))
            optimizer.step()
        network.zero_grad()
        show(done, f"step {step + 1}, loss {loss.item():.2f}")


def _optimizers(network: nn.Module) -> list[torch.optim.Optimizer]:
    is_hidden = {each: each.ndim > 1 and not name.startswith("heads") for name, each in network.named_parameters()}
    hidden, others = ([each for each, is_so in is_hidden.items() if is_so == wanted] for wanted in (True, False))
    return [
        Muon([{"params": hidden, "weight_decay": _DECAY}], _MOMENTUM),
        torch.optim.AdamW(others, betas=(_MOMENTUM, 0.99), weight_decay=0, fused=True),
    ]
