"""A classifier's batches, loss and validation, and its start on frozen features."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from edgeinfer.api import Array, ConfigError, Json, Picture
from edgeinfer.datasets import Dataset
from edgeinfer.training.data.augmentation import PictureStack, needs_boxes
from edgeinfer.training.data.loader import SampleCache, as_batch, from_planes, to_planes
from edgeinfer.training.recipe import Recipe
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.training.tasks.classifier.export import ClassifierExport
from edgeinfer.training.tasks.classifier.initial_model import init_classifier
from edgeinfer.training.tasks.classifier.labels import ClassLabels
from edgeinfer.training.tasks.classifier.linear_probe import fit_head
from edgeinfer.training.tasks.classifier.networks import Classifier, build_classifier
from edgeinfer.training.tasks.task import SAMPLES_LOGGED, Batch, Task, freeze_first, on_device

log = logging.getLogger(__name__)

_THUMBNAIL_PIXELS = 64 * 64
_THUMBNAILS_PER_STACK = 8
"""Thumbnails are augmented several at a time. One by one, that would take longer than learning from them."""
_PIXELS_AT_ONCE = 1 << 19
_PROBED = 2000
_PROBED_OF_A_CLASS = 10
_PROBING_SHARE = 0.4
_STEP_COST = 3.3
"""The time of a forward and backward pass, relative to a forward pass alone."""
_FEW_PICTURES, _MANY_PICTURES = 2000, 200_000
_FINE_TUNING_RATES = {"sgd": 0.01, "adamw": 0.003, "muon": 0.001}


class ClassifierTask(Task):
    model_description = "a classifier"
    data_description = "no boxes"
    architectures = ("mlp", "lenet", "cnn", "timm")
    label_rules = ClassLabels()
    export_rules = ClassifierExport()
    initial_model = staticmethod(init_classifier)
    build = staticmethod(build_classifier)

    def __init__(self, blueprint: Blueprint, recipe: Recipe, data: Dataset) -> None:
        super().__init__(blueprint, recipe, data)
        if needs_boxes(self._transforms):
            raise ConfigError("augment: a mosaic of four pictures has no one class; remove that step")

    def stack_of(self, indices: Sequence[int]) -> PictureStack:
        return PictureStack(to_planes([self.train[index].rgb for index in indices]))

    def batch(self, indices: Sequence[int]) -> Batch:
        pictures = [each for alike in self._stackable(indices) for each in from_planes(self.augmented(alike).pixels)]
        return self._batch_of(self.train, indices, pictures)

    def measure(self, network: nn.Module, batch: Batch) -> dict[str, Tensor]:
        logits, truth = network(batch["pictures"], batch.get("extras")), batch["class_ids"]
        loss = functional.cross_entropy(logits, truth, label_smoothing=self.recipe.label_smoothing or 0)
        return {"loss": loss, "top1": (logits.argmax(1) == truth).float().mean()}

    def validate(self, network: nn.Module, device: torch.device) -> Json:
        losses, scores, answers, truths = [], [], [], []
        for indices in self._chunks(range(len(self.val))):
            batch = on_device(self._batch_of(self.val, indices, [self.val[n].rgb for n in indices]), device)
            logits = network(batch["pictures"], batch.get("extras"))
            losses += functional.cross_entropy(
                logits, batch["class_ids"], reduction="none", label_smoothing=self.recipe.label_smoothing or 0
            ).tolist()
            scores += logits.softmax(1).amax(1).tolist()
            answers += logits.argmax(1).tolist()
            truths += batch["class_ids"].tolist()
        names = self.blueprint.names
        return {
            "top1": round(float(np.mean(np.equal(answers, truths))), 5),
            "loss": round(float(np.mean(losses)), 5),
            "samples": [
                {
                    "file": self.val.samples[n].name,
                    "true": names[truths[n]],
                    "predicted": names[answers[n]],
                    "score": round(scores[n], 4),
                }
                for n in range(0, len(answers), math.ceil(len(answers) / SAMPLES_LOGGED))
            ],
        }

    def warm_start(self, network: nn.Module, device: torch.device) -> dict[str, Any]:
        """Fits the head, and then unfreezes as much of the backbone as there is time to tune."""
        assert isinstance(network, Classifier)
        if self.recipe.scratch:
            return {}
        started, seconds = time.monotonic(), (self.recipe.minutes or math.inf) * 60
        log.info("fitting the head to the backbone's frozen features")
        features, batches = [], []
        for batch in self._views():
            with torch.no_grad():
                features.append(network.eval().backbone(batch["pictures"].to(device)))
            batches.append(on_device({key: each for key, each in batch.items() if key != "pictures"}, device))
            if time.monotonic() - started > seconds * _PROBING_SHARE:
                break
        joined = {key: torch.cat([each[key] for each in batches]) for key in batches[0]}
        count = len(joined["class_ids"])
        per_second = count / (time.monotonic() - started)
        fit_head(network, torch.cat(features), joined.get("extras"), joined["class_ids"], started + seconds / 2)

        by_time = (seconds - (time.monotonic() - started)) * per_second / _STEP_COST
        pictures = min(by_time, (self.recipe.epochs or math.inf) * len(self.train))
        is_brief = min(pictures, len(self.train) * 4) < _FEW_PICTURES
        rate = _FINE_TUNING_RATES[str(self.recipe.optimizer)]
        return {
            "freeze": 0.75 if is_brief else 0.25 if pictures < _MANY_PICTURES else 0,
            "lr": rate / 10 if is_brief else rate,
        }

    def prepare(self, network: nn.Module, pictures: int) -> None:
        assert isinstance(network, Classifier)
        freeze_first(network.train().backbone, self.recipe.freeze or 0)
        # Small batches would spoil the statistics of a backbone that is mostly kept.
        keeps_statistics = (self.recipe.freeze or 0) >= 0.5 or pictures == 1
        for layer in network.modules():
            if isinstance(layer, nn.modules.batchnorm._BatchNorm) and keeps_statistics:
                layer.eval()

    def is_head(self, parameter: str) -> bool:
        return not parameter.startswith("backbone.")

    def _views(self) -> Iterator[Batch]:
        """Pictures as the device will see them, and then mirrored if the augmentation allows that."""
        wanted = max(_PROBED, _PROBED_OF_A_CLASS * len(self.blueprint.names))
        order = np.random.default_rng(self.recipe.seed).permutation(len(self.train))[:wanted].tolist()
        mirrors = any(step["type"] == "flip" and not step.get("vertical") for step in self.recipe.augment or ())
        for direction in (1, -1) if mirrors and len(order) < wanted else (1,):
            for indices in self._chunks(order):
                pictures = [self.train.fit(Picture.of(self.train[n].rgb[:, ::direction].copy()))[0] for n in indices]
                yield self._batch_of(self.train, indices, pictures)

    def _chunks(self, indices: Sequence[int]) -> Iterator[Sequence[int]]:
        size = max(1, min(256, _PIXELS_AT_ONCE // math.prod(self.blueprint.feed.size)))
        return (indices[start : start + size] for start in range(0, len(indices), size))

    def _stackable(self, indices: Sequence[int]) -> Iterator[list[int]]:
        for (height, width, _), alike in groupby(indices, lambda index: self.train[index].rgb.shape):
            members, size = list(alike), _THUMBNAILS_PER_STACK if height * width <= _THUMBNAIL_PIXELS else 1
            yield from (members[start : start + size] for start in range(0, len(members), size))

    def _batch_of(self, cache: SampleCache, indices: Sequence[int], pictures: Sequence[Array]) -> Batch:
        items = [cache[index] for index in indices]
        batch = {
            "pictures": as_batch(pictures, self.blueprint.feed),
            "class_ids": torch.tensor([each.truth for each in items]),
        }
        if extras := [each.extras for each in items if each.extras is not None]:
            batch["extras"] = torch.from_numpy(np.stack(extras))
        return batch
