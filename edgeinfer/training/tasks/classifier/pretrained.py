"""timm's models, from a hub or from disk, with the preprocessing that they were trained with."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import timm
from huggingface_hub import try_to_load_from_cache
from torch import nn

from edgeinfer.api import Json, ModelError, Size, describe, suggest
from edgeinfer.documents.labels import labels_from
from edgeinfer.documents.text import read_text
from edgeinfer.models.store.cache import fetch

_CONFIG, _WEIGHTS = "config.json", "model.safetensors"
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pth", ".pt")


@dataclass(frozen=True)
class TimmModel:
    name: str
    """The architecture."""
    config: Json
    """As in the hub's config.json."""
    weights: Path | None

    @property
    def size(self) -> Size:
        return Size(*self._fed["input_size"][:0:-1])

    @property
    def _fed(self) -> Json:
        return {**timm.models.get_pretrained_cfg(self.name).to_dict(), **self.config.get("pretrained_cfg", self.config)}

    def card(self) -> Json:
        fed = self._fed
        cropped = fed["crop_mode"] != "squash"
        return {
            "family": "classifier",
            "input_size": str(self.size),
            "resize": "center-crop" if cropped else "stretch",
            "crop_fraction": min(fed["crop_pct"], 1) if cropped else 1,
            "color": "grey" if fed["input_size"][0] == 1 else "rgb",
            "normalize": {key: [round(each * 255, 4) for each in fed[key]] for key in ("mean", "std")},
            "activation": "softmax",
        }

    def arguments(self, size: Size) -> Json:
        """For `timm.create_model`. A transformer is built for one size."""
        sized = {"img_size": list(size[::-1])} if self._fed["fixed_input_size"] and size != self.size else {}
        return {"in_chans": self._fed["input_size"][0], **self.config.get("model_args", {}), **sized}

    def labels(self, count: int) -> list[str]:
        if names := self.config.get("label_names"):
            return list(labels_from(names))
        if subset := timm.data.infer_imagenet_subset({"num_classes": count}):
            info = timm.data.ImageNetInfo(subset)
            return [info.index_to_description(n).partition(",")[0] for n in range(count)]
        return [str(n) for n in range(count)]

    def create(self, size: Size, classes: int | None = None) -> nn.Module:
        """With `classes` 0 it gives features. The weights are read without unpickling any object."""
        own = self.config.get("num_classes", self._fed["num_classes"])
        source: dict[str, Any] = {"file": str(self.weights), "num_classes": own, "custom_load": False}
        try:
            model: nn.Module = timm.create_model(
                self.name,
                pretrained=self.weights is not None,
                pretrained_cfg_overlay=source | {"input_size": self._fed["input_size"]},
                num_classes=own if classes is None else classes,
                **self.arguments(size),
            )
        except Exception as error:  # Those of torch, timm and safetensors share no base class.
            raise ModelError(
                f"{self.weights or self.name} can't be loaded as {self.name} ({describe(error)[:300]}); check that "
                "it is whole, and holds that model's weights and nothing else"
            ) from None
        return model


def find_timm_model(reference: str, weights: Path | None = None, *, pretrained: bool = True) -> TimmModel:
    """By a hub's repository, timm's own name, a folder, or a file of weights with a config.json beside it."""
    if (path := Path(reference)).exists():
        folder = path if path.is_dir() else path.parent
        found = [file for suffix in _WEIGHT_SUFFIXES for file in sorted(folder.glob(f"*{suffix}"))]
        if not ((folder / _CONFIG).is_file() and found):
            raise ModelError(
                f"{reference} is neither a run nor timm's weights with their {_CONFIG}; for weights alone, "
                "pass `--model ARCHITECTURE --from FILE`"
            )
        return _described(folder / _CONFIG, (found[0] if path.is_dir() else path) if pretrained else None)
    name = re.sub(r"^(hf://|hf[-_]hub:)?(timm/)?", "", reference)
    if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name) or Path(name).suffix in _WEIGHT_SUFFIXES:
        raise ModelError(f"there is no file at {path.absolute()}; check the path")
    if "/" not in name:
        if not timm.is_model(name):
            choices = ["mlp", "lenet", "cnn", *timm.list_models()]
            raise ModelError(f"{reference} is neither a file nor a timm model; {suggest(name, choices)}")
        try:
            known = timm.models.get_pretrained_cfg(name)
        except RuntimeError:
            tagged = timm.list_pretrained(f"{name.partition('.')[0]}.*")
            raise ModelError(f"timm has no weights called {name}; {suggest(name, tagged)}") from None
        if weights or not pretrained:
            return TimmModel(name.partition(".")[0], known.to_dict(), weights)
        if not known.hf_hub_id:
            raise ModelError(f"timm has no weights for {name} on the hub; pass --scratch, or --from FILE")
        name = known.hf_hub_id
    return _described(_from_hub(name, _CONFIG), weights or (_from_hub(name, _WEIGHTS) if pretrained else None))


def _from_hub(repository: str, file: str) -> Path:
    """Downloads the file only if it is in neither edgeinfer's cache nor Hugging Face's."""
    cached = try_to_load_from_cache(repository, file)
    return Path(cached) if isinstance(cached, str) else fetch(f"hf://{repository}/{file}")


def _described(path: Path, weights: Path | None) -> TimmModel:
    try:
        config = json.loads(read_text(path))
        name = config["architecture"]
    except (ValueError, KeyError, TypeError):
        raise ModelError(f"{path} is not the config of a timm model; use one that timm saved") from None
    if not timm.is_model(name):
        raise ModelError(f"{path} is for {name}, which this timm doesn't have; upgrade timm")
    return TimmModel(name, config, weights)
