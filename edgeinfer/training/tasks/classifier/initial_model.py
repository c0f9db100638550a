"""Where a classifier starts from, and the settings that suit its data."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from torch import nn

from edgeinfer.api import ConfigError, EdgeInferError, Json, ModelError, Size
from edgeinfer.training.data.survey import PictureStats
from edgeinfer.training.loop.checkpoints import Checkpoint
from edgeinfer.training.recipe import Recipe
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.training.tasks.classifier.networks import build_classifier
from edgeinfer.training.tasks.task import InitialModel, ReadParent

log = logging.getLogger(__name__)

BACKBONES = ("timm/mobilenetv4_conv_small.e2400_r224_in1k", "timm/resnet18.a1_in1k")
"""The first is nearly as accurate as the second, and six times as fast. MobileNetV3 doesn't survive INT8."""

_OWN = ("mlp", "lenet", "cnn")
_PHOTO_SIDE = 65
_CNN_SIDE = 96
_SMALLEST_INPUT = {"mlp": 1, "lenet": 16, "cnn": 4}

_FOR_PHOTOS = [{"type": "crop"}, {"type": "flip"}, {"type": "jitter", "chance": 0.5}]
_FOR_THUMBNAILS = [{"type": "shift"}, {"type": "flip"}]
_FOR_GREY_THUMBNAILS = [{"type": "affine", "degrees": 10, "shift": 0.07}]  # Often writing, which can't be mirrored.


def init_classifier(recipe: Recipe, names: Sequence[str], stats: PictureStats, read_parent: ReadParent) -> InitialModel:
    is_photos = min(stats.size) >= _PHOTO_SIDE
    common: Json = {"labels": list(names), "extra_inputs": _extra_inputs(recipe, stats)}
    if recipe.start_from and (parent := read_parent(recipe.start_from)):
        blueprint, network = _from_run(parent, recipe, common)
    elif recipe.model in _OWN or not (recipe.model or recipe.start_from or (is_photos and not recipe.scratch)):
        if recipe.start_from:
            raise ConfigError(f"--from {recipe.start_from} is not a run or a checkpoint; check the path")
        recipe = recipe.model_copy(update={"model": recipe.model or "cnn", "scratch": True})
        blueprint = _own(recipe, stats).with_card(**common)
        network = build_classifier(blueprint)
    elif recipe.model or recipe.start_from:
        blueprint, network = _from_timm(recipe, stats, common)
    else:
        return _from_the_usual_backbone(recipe, names, stats, read_parent)
    augment = _FOR_PHOTOS if is_photos else _FOR_GREY_THUMBNAILS if stats.grey else _FOR_THUMBNAILS
    settled = {key: getattr(blueprint.checked_card, key) for key in ("input_size", "resize", "color")}
    recipe = recipe.with_defaults(augment=augment, width=blueprint.details.get("width"), **settled)
    return InitialModel(blueprint, recipe.with_defaults(**_optimizer_defaults(recipe, stats)), network)


def _optimizer_defaults(recipe: Recipe, stats: PictureStats) -> dict[str, Any]:
    """For fine-tuning, `warm_start` chooses `lr` and `freeze` later, once it knows how many steps there is time for."""
    large = recipe.input_size and min(recipe.input_size) > 2 * _PHOTO_SIDE
    largest = 16 if large and stats.count < 5000 else 128 if recipe.scratch and not large else 64
    batch = min(largest, max(2, stats.count // 8))
    # On a large backbone, Muon's own arithmetic costs more than it saves.
    optimizer = recipe.optimizer or ("muon" if recipe.model in _OWN else "adamw")
    usual = {"batch": batch, "optimizer": optimizer, "label_smoothing": 0.1}
    usual["weight_decay"] = 5e-4 if optimizer == "sgd" else 0.05
    if not recipe.scratch:
        return usual
    muon_rate = 0.015 if recipe.model == "cnn" else 0.003
    return usual | {"freeze": 0, "lr": {"sgd": 0.05, "adamw": 0.003, "muon": muon_rate}[optimizer]}


def _from_the_usual_backbone(
    recipe: Recipe, names: Sequence[str], stats: PictureStats, read_parent: ReadParent
) -> InitialModel:
    from edgeinfer.training.tasks.classifier.pretrained import find_timm_model

    for backbone, instead in zip(BACKBONES, [*BACKBONES[1:], "a small CNN, from scratch"], strict=True):
        try:
            find_timm_model(backbone)
        except EdgeInferError as error:
            log.warning("%s can't be had, so training falls back to %s", backbone, instead)
            log.info("%s", error)
        else:
            return init_classifier(recipe.with_defaults(model=backbone), names, stats, read_parent)
    return init_classifier(recipe.model_copy(update={"scratch": True}), names, stats, read_parent)


def _own(recipe: Recipe, stats: PictureStats) -> Blueprint:
    assert recipe.model
    least, most = {"mlp": (1, 28), "lenet": (28, 32), "cnn": (8, _CNN_SIDE)}[recipe.model]
    scale = min(1, most / max(stats.size))
    size = recipe.input_size or Size(*(max(least, round(side * scale)) for side in stats.size))
    if min(size) < _SMALLEST_INPUT[recipe.model]:
        raise ConfigError(f"input_size: {recipe.model} needs at least {_SMALLEST_INPUT[recipe.model]} pixels a side")
    color = recipe.color or ("grey" if stats.grey else "rgb")
    own_scaling = {"mean": [round(stats.mean, 1)], "std": [round(stats.std, 1)]}
    card = {"family": "classifier", "input_size": str(size), "resize": recipe.resize or "stretch", "crop_fraction": 1}
    card |= {"color": color, "normalize": "unit" if recipe.model == "mlp" else own_scaling, "activation": "softmax"}
    details = {"width": recipe.width or (24 if color == "grey" else 32)} if recipe.model == "cnn" else {}
    return Blueprint(recipe.model, card, details)


def _from_timm(recipe: Recipe, stats: PictureStats, common: Json) -> tuple[Blueprint, nn.Module]:
    from edgeinfer.training.tasks.classifier.pretrained import find_timm_model

    weights = Path(recipe.start_from) if recipe.model and recipe.start_from else None
    if weights and not weights.is_file():
        raise ModelError(f"there is no file at {weights.absolute()}; check the path")
    found = find_timm_model(str(recipe.model or recipe.start_from), weights, pretrained=not recipe.scratch)
    size, card = recipe.input_size or found.size, found.card()
    if recipe.color not in (None, card["color"]):
        raise ConfigError(
            f"color: {found.name} takes {card['color']}, to which any picture is converted; remove the key"
        )
    if min(stats.size) < _PHOTO_SIDE:
        # A backbone for photos halves its input five times, which leaves nothing of a thumbnail.
        size = recipe.input_size or min(found.size, Size(*[max(64, -(-max(stats.size) // 16) * 32)] * 2))
        card |= {"resize": "stretch", "crop_fraction": 1}
    blueprint = Blueprint("timm", card, {"name": found.name, "arguments": found.arguments(size)})
    blueprint = blueprint.with_card(input_size=size, resize=recipe.resize or card["resize"], **common)
    backbone = found.create(size, classes=0)
    network = build_classifier(blueprint)
    network.get_submodule("backbone").load_state_dict(backbone.state_dict())
    return blueprint, network


def _from_run(parent: Checkpoint, recipe: Recipe, common: Json) -> tuple[Blueprint, nn.Module]:
    for key in ("model", "width", "color", "input_size"):
        if getattr(recipe, key) not in (None, getattr(parent.recipe, key)):
            raise ConfigError(f"{key}: this comes from {recipe.start_from}; remove it")
    blueprint = parent.blueprint.with_card(resize=recipe.resize or parent.blueprint.card["resize"], **common)
    network = build_classifier(blueprint)
    kept = {name: tensor for name, tensor in parent.weights.items() if name.startswith("backbone.")}
    network.load_state_dict(kept, strict=False)  # The warm start fits a new head.
    return blueprint, network


def _extra_inputs(recipe: Recipe, stats: PictureStats) -> Json | None:
    if recipe.label_key in (recipe.extra_inputs or ()):
        raise ConfigError(f"extra_inputs: {recipe.label_key} is the label, which the model must find out; remove it")
    inputs = {}
    for name, values in zip(recipe.extra_inputs or (), stats.extras.T, strict=True):
        mean = float(f"{values.mean():.7g}")
        inputs[name] = {"mean": mean, "std": float(f"{values.std():.7g}") or 1, "example": mean}
    return inputs or None
