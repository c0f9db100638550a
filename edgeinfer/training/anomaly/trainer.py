"""One run from end to end: the good pictures, the bank, the threshold and the bundle."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch

from edgeinfer.api import ConfigError, InputError, Json, Size
from edgeinfer.datasets import Dataset, Sample
from edgeinfer.datasets.defects import good_pictures
from edgeinfer.datasets.digests import digest_of
from edgeinfer.datasets.subsets import subsample
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.documents.yaml_writer import yaml_text
from edgeinfer.evaluation.evaluate import evaluate
from edgeinfer.machine import usable_cores
from edgeinfer.models.load import load_model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.optimize.drafts import one_thread_each
from edgeinfer.optimize.footage import evenly
from edgeinfer.registry import Registry
from edgeinfer.training import run_folder
from edgeinfer.training.anomaly.bank import choose_bank, held_out_distances, threshold_for
from edgeinfer.training.anomaly.network import AnomalyExport, Distances, Patches
from edgeinfer.training.export.exportable import Exportable, ending_at
from edgeinfer.training.export.exporter import export
from edgeinfer.training.export.held_out import HeldOut
from edgeinfer.training.recipe import Recipe
from edgeinfer.training.spinning import sharing_the_cores
from edgeinfer.training.tasks.blueprint import Blueprint
from edgeinfer.training.tasks.classifier.pretrained import find_timm_model
from edgeinfer.training.tasks.detector.networks import in_whole_cells
from edgeinfer.vision.tensorize import InputTensor

if TYPE_CHECKING:
    from edgeinfer.training.trainer import ProgressDisplay

log = logging.getLogger(__name__)

BACKBONE = "timm/resnet18.a1_in1k"

_KEYS = {"format", "task", "model", "input_size", "seed", "formats", "precisions", "minutes", "device"}
_FEWEST, _MOST_PATCHES, _CHECKED = 3, 300_000, 8
_SIDE = 224


def train_anomaly(paths: Sequence[Path], run: Path, recipe: Recipe, display: ProgressDisplay) -> Json:
    started = time.monotonic()
    if stray := sorted(recipe.model_fields_set - _KEYS):
        raise ConfigError(f"{stray[0]}: an anomaly model is learnt in one step, and has no use for this; remove it")
    run_folder.require_usable(run, resume=False)
    found = [good_pictures(path) for path in paths]
    samples = [each for good, _ in found for each in good]
    backbone = find_timm_model(recipe.model or BACKBONE)
    size = recipe.input_size or _size_for(samples)
    if size != in_whole_cells(size):
        raise ConfigError(f"input_size: its sides are multiples of 32; try {in_whole_cells(size)}")
    card = {"family": "anomaly", "resize": "stretch", "crop_fraction": None, "activation": None}
    blueprint = Blueprint("timm", backbone.card()).with_card(input_size=size, **card)
    samples = evenly(samples, max(_MOST_PATCHES * 64 // (size.width * size.height), _FEWEST))
    with run_folder.locked(run):
        with torch.no_grad(), sharing_the_cores(), display.reading() as advance:
            patches = Patches(backbone.create(size, classes=0), torch.zeros(blueprint.feed.spec.shape))
            seen = _patches_of(samples, patches, blueprint, advance)
            log.info("choosing from the patches of %d good pictures", len(seen))
            features = torch.stack([each for _, each in seen.values()])
            bank, distances = choose_bank(features, recipe.seed), held_out_distances(features, recipe.seed)
            network = Distances(patches, bank, unit := threshold_for(distances, bank))
        used = [sample for sample, _ in seen.values()]
        for sample in (each for each, distance in zip(used, distances, strict=True) if distance >= unit):
            log.warning(
                "%s is unlike the other good pictures; if it has a defect, remove it and train again", sample.name
            )
        exportable = Exportable(network, blueprint, used[0].read(), AnomalyExport(), np.array(list(seen), np.uint64))
        if "precisions" not in recipe.model_fields_set:  # A small distance between large numbers is lost in INT8.
            recipe = recipe.model_copy(update={"precisions": ["f32"]})
        with run_folder.replacing_bundle(run) as place:
            report = export(ending_at(None, exportable), recipe, HeldOut(used, subsample(used, _CHECKED)), place).report
        settled = recipe.with_defaults(model=BACKBONE, input_size=size).as_data()
        write_whole(run / run_folder.RECIPE, yaml_text({key: settled[key] for key in settled if key in _KEYS}).encode())
    bundle = run / run_folder.BUNDLE
    return report | {
        "bundle": str(bundle),
        "metric": None,
        "pictures": len(used),
        "held_out_alarms": sum(each >= unit for each in distances),
        "result": next((_scores(bundle, data) for _, data in found if data), None),
        "seconds": round(time.monotonic() - started, 1),
    }


def _size_for(samples: Sequence[Sample]) -> Size:
    """As many pixels as the backbone was trained on, in the pictures' shape."""
    for sample in samples:
        with suppress(InputError):
            width, height = sample.open().size
            aspect = float(np.clip(width / height, 0.25, 4)) ** 0.5
            return in_whole_cells((_SIDE * aspect, _SIDE / aspect))
    return Size(_SIDE, _SIDE)


def _patches_of(
    samples: Sequence[Sample], patches: Patches, blueprint: Blueprint, advance: Callable[[], None]
) -> dict[int, tuple[Sample, torch.Tensor]]:
    """Each picture's [patches, channels], keyed by digest: a duplicate would make its held-out copy look normal."""
    tensor, seen = InputTensor(blueprint.feed), {}
    for sample in samples:
        try:
            tensor.fill(picture := sample.open())
            seen[digest_of(picture)] = sample, patches(torch.from_numpy(tensor.array))[0].flatten(1).T.half()
        except InputError as error:
            log.warning("left out: %s: %s", sample.name, error)
        advance()
    if len(seen) < _FEWEST:
        raise InputError(f"only {len(seen)} different good pictures can be read; give ten or more")
    return seen


def _scores(bundle: Path, data: Dataset) -> Json:
    model = load_model(str(bundle), ModelOptions(), Registry(), one_thread_each())
    done = evaluate(model, data, "test", workers=usable_cores())
    return {key: done.report[key] for key in ("split", "pictures", *done.scorer.summary_keys)}
