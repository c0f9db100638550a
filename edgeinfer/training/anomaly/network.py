"""A backbone's patches, and their distance from a bank of good ones, as one network that any engine runs."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeinfer.api import ConfigError
from edgeinfer.training.tasks.export_rules import ExportRules

_STRIDES = (8, 16)


class Patches(nn.Module):
    """Gives [pictures, channels, rows, columns]: the features at strides 8 and 16, averaged over 3 x 3."""

    def __init__(self, backbone: nn.Module, sample: Tensor) -> None:
        super().__init__()
        self.backbone = backbone.eval()
        maps = self._maps(sample, None) if hasattr(backbone, "forward_intermediates") else []
        places = {sample.shape[3] // each.shape[3]: n for n, each in enumerate(maps)}
        if not places.keys() >= set(_STRIDES):
            raise ConfigError("model: an anomaly model needs a convolutional backbone, such as timm/resnet18.a1_in1k")
        self._levels = [places[stride] for stride in _STRIDES]

    def forward(self, pictures: Tensor) -> Tensor:
        fine, coarse = (functional.avg_pool2d(each, 3, 1, 1) for each in self._maps(pictures, self._levels))
        return torch.cat([fine, functional.interpolate(coarse, scale_factor=2.0)], 1)

    def _maps(self, pictures: Tensor, levels: list[int] | None) -> list[Tensor]:
        run = getattr(self.backbone, "forward_intermediates")  # noqa: B009 (timm's, which mypy takes for a tensor)
        return list(run(pictures, indices=levels, intermediates_only=True, stop_early=True))


class Distances(nn.Module):
    """Gives [pictures, rows, columns]: how far each patch is from the nearest in the bank, in multiples of `unit`."""

    def __init__(self, patches: Patches, bank: Tensor, unit: float) -> None:
        super().__init__()
        # Centring keeps the squares small, so that their difference stays accurate in bf16.
        centred = (bank - bank.mean(0)) / unit
        self.patches, self._unit = patches, unit
        self.mean = nn.Parameter(bank.mean(0)[:, None, None])
        self.nearness = nn.Conv2d(bank.shape[1], len(bank), 1)
        self.nearness.load_state_dict({"weight": 2 * centred[..., None, None], "bias": -centred.square().sum(1)})

    def forward(self, pictures: Tensor) -> Tensor:
        centred = (self.patches(pictures) - self.mean) / self._unit
        squares: Tensor = (centred * centred).sum(1) - self.nearness(centred).amax(1)
        return squares.clamp(min=1e-2).sqrt()


class AnomalyExport(ExportRules):
    def output_names(self, count: int) -> list[str]:
        return ["distances"]

    def allowed_loss(self, pictures: int) -> float:
        return 0.02
