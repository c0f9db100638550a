"""What can be exported: a trained network, one of timm's, or a layer of either."""

from __future__ import annotations

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from edgeinfer.api import Array, ConfigError, Size, suggest
from edgeinfer.training.export.embedding import EmbeddingExport, LayerEmbedding
from edgeinfer.training.loop.checkpoints import Checkpoint
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.training.tasks.catalog import load_network, task_of
from edgeinfer.training.tasks.export_rules import ExportRules
from edgeinfer.vision.pictures import stock_photo

FEATURES = "features"
"""The `--layer` name for the input of a classifier's last layer."""


@dataclass(frozen=True)
class Exportable:
    network: nn.Module
    """It takes what the blueprint's card describes, and gives a tuple of tensors."""
    blueprint: Blueprint
    picture: Array
    """For the self-test, where there is no data."""
    rules: ExportRules
    learnt: Array | None = None
    """The digests of the pictures that it was trained on."""

    @property
    def sample_inputs(self) -> tuple[Tensor, ...]:
        extras = len(self.blueprint.card.get("extra_inputs", ()))
        return torch.zeros(self.blueprint.feed.spec.shape), *[torch.zeros(1, extras)] * bool(extras)


def from_checkpoint(checkpoint: Checkpoint, size: Size | None = None, layer: str | None = None) -> Exportable:
    blueprint, rules = checkpoint.blueprint, task_of(checkpoint.blueprint).export_rules
    if size:
        rules.require_input_size(size, blueprint.feed.size)
    blueprint = blueprint.with_card(input_size=size or blueprint.feed.size)
    learnt = checkpoint.split.history.learnt[:, 0] if checkpoint.split else None
    return ending_at(layer, Exportable(load_network(checkpoint), blueprint, checkpoint.picture.numpy(), rules, learnt))


def from_timm(reference: str, size: Size | None = None, layer: str | None = None) -> Exportable:
    from edgeinfer.training.tasks.classifier.pretrained import find_timm_model

    found = find_timm_model(reference)
    size = size or found.size
    network = found.create(size, classes=0 if layer == FEATURES else None)
    if not (layer or network.num_classes):
        raise ConfigError(f"{reference} has no classes; pass `--layer {FEATURES}` to export it as an embedding")
    labels = None if layer else found.labels(int(network.num_classes))  # type: ignore[arg-type]
    blueprint = Blueprint("timm", found.card()).with_card(input_size=size, labels=labels)
    whole = Exportable(network, blueprint, stock_photo(), task_of(blueprint).export_rules)
    return ending_at("" if layer == FEATURES else layer, whole)


def ending_at(layer: str | None, exportable: Exportable) -> Exportable:
    """With a layer, the result is an embedding model. An empty name stands for the whole network."""
    network = exportable.network.eval().requires_grad_(False)
    if layer is None:
        return replace(exportable, network=_Outputs(network, exportable.rules).eval())
    names = {name.removeprefix("backbone."): name for name, _ in network.named_modules()}
    names |= {FEATURES: names.pop("backbone")} if "backbone" in names else {}
    if layer not in names:
        outer = [name for name in names if name and "." not in name]
        raise ConfigError(f"--layer: the model has no layer {layer}; {suggest(layer, outer)}")
    card = {"family": "embedding", "labels": None, "activation": None}
    if names[layer].startswith("backbone"):
        card["extra_inputs"] = None
    embedding = LayerEmbedding(network, names[layer]).eval()
    exportable = Exportable(embedding, exportable.blueprint.with_card(**card), exportable.picture, EmbeddingExport())
    exportable.network(*exportable.sample_inputs)  # Refuses a layer that can't serve, before any converter meets it.
    return exportable


class _Outputs(nn.Module):
    """The whole network, with its outputs as the runtime reads them."""

    def __init__(self, network: nn.Module, rules: ExportRules) -> None:
        super().__init__()
        self.network, self._rules = network, rules

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return self._rules.outputs(self.network(*inputs))
