"""The project's own backbones, and the head that any backbone gets."""

from __future__ import annotations

from collections import OrderedDict

from torch import Tensor, nn

from edgeinfer.api import Size
from edgeinfer.training.tasks.blueprint import Blueprint

_SIDE_BRANCH_WIDTH = 32
_SMALLEST_MAP = 3
_WIDEST = 256


class Classifier(nn.Module):
    """Gives logits. Extra inputs add a hidden layer that combines them with the picture's features."""

    def __init__(self, backbone: nn.Module, features: int, classes: int, extra_inputs: int) -> None:
        super().__init__()
        self.backbone, self.head = backbone, nn.Linear(features, classes)
        if extra_inputs:
            self.of_features = nn.Linear(features, _SIDE_BRANCH_WIDTH, bias=False)
            self.of_extras = nn.Linear(extra_inputs, _SIDE_BRANCH_WIDTH)
            self.joined = nn.Linear(_SIDE_BRANCH_WIDTH, classes, bias=False)
            nn.init.zeros_(self.of_features.weight)  # Or hundreds of features would drown the few numbers out.
            nn.init.normal_(self.of_extras.weight)

    def forward(self, pictures: Tensor, extras: Tensor | None = None) -> Tensor:
        return self.decide(self.backbone(pictures), extras)

    def decide(self, features: Tensor, extras: Tensor | None = None) -> Tensor:
        logits: Tensor = self.head(features)
        if extras is not None:
            logits = logits + self.joined((self.of_features(features) + self.of_extras(extras)).relu())
        return logits


def build_classifier(blueprint: Blueprint) -> nn.Module:
    channels, size, details = blueprint.feed.spec.shape[1], blueprint.feed.size, blueprint.details
    if blueprint.architecture == "timm":
        import timm

        backbone = timm.create_model(details["name"], num_classes=0, **details["arguments"])
        features = getattr(backbone, "head_hidden_size", None) or backbone.num_features
    elif blueprint.architecture == "cnn":
        backbone, features = small_cnn(channels, size, details["width"])
    else:
        backbone, features = {"mlp": mlp, "lenet": lenet}[blueprint.architecture](channels, size)
    return Classifier(backbone, features, len(blueprint.names), len(blueprint.card.get("extra_inputs", ())))


def mlp(channels: int, size: Size) -> tuple[nn.Module, int]:
    """Returns a backbone and its number of features, as `lenet` and `small_cnn` do."""
    first = nn.Sequential(nn.Flatten(), nn.Linear(channels * size.width * size.height, 128), nn.ReLU())
    return _layers(first, nn.Sequential(nn.Linear(128, 64), nn.ReLU())), 64


def lenet(channels: int, size: Size) -> tuple[nn.Module, int]:
    """LeCun and others, 1998, with ReLU and max pooling."""
    width, height = (((side - 4) // 2 - 4) // 2 for side in size)
    return _layers(
        nn.Sequential(nn.Conv2d(channels, 6, 5), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Sequential(nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)),
        nn.Sequential(nn.Flatten(), nn.Linear(16 * width * height, 120), nn.ReLU()),
        nn.Sequential(nn.Linear(120, 84), nn.ReLU()),
    ), 84


def small_cnn(channels: int, size: Size, width: int) -> tuple[nn.Module, int]:
    """Stages that halve the picture and double the channels, until little of the picture is left."""
    stages, side = [_Stage(channels, width)], min(size) // 2
    while side // 2 >= _SMALLEST_MAP:
        stages.append(_Stage(width, width := min(width * 2, max(width, _WIDEST))))
        side //= 2
    return _layers(*stages, nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())), width


class _Stage(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.widen = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.refine = nn.Sequential(
            nn.Conv2d(outputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
        )

    def forward(self, maps: Tensor) -> Tensor:
        widened: Tensor = self.widen(maps)
        return widened + self.refine(widened)  # type: ignore[no-any-return]


def _layers(*layers: nn.Module) -> nn.Module:
    return nn.Sequential(OrderedDict((f"layer{number}", layer) for number, layer in enumerate(layers, 1)))
