"""Trains from each recipe in examples/, and scores its bundle with `eval`. All rows take about 80 minutes.

Usage: python -m benchmarks.training [ROW...] [-- FLAGS FOR TRAIN]
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.harness import HERE, WORK, assets, describe_machine, report_of
from edgeinfer.datasets import open_dataset
from tests.support import labelled

RECIPES = HERE.parent / "examples/recipes"
BACKENDS = ("onnxruntime", "openvino", "tflite")
DATA = assets() / "data"
ROWS, MORE_FLAGS = (" ".join(sys.argv[1:]).partition("-- ")[part].split() for part in (0, 2))


def written(name: str, write: Callable[[Path], object]) -> Path:
    if not (folder := WORK / name).exists():
        write(folder)
    return folder


def cifar() -> Path:
    splits = (labelled.cifar_pictures(assets(), split) for split in ("train", "test"))
    return written("cifar", lambda folder: labelled.write_cifar(folder, *splits))


def plants() -> Path:
    """Frogs are short or tall by their length alone, and ships are the other class."""

    def write(folder: Path) -> None:
        pairs = labelled.cifar_pictures(assets(), "train", 600)
        frogs, ships = ([rgb for kind, rgb in pairs if labelled.CIFAR_NAMES[kind] == name] for name in ("frog", "ship"))
        labelled.write_plants(folder, frogs, ships[:300])

    return written("plants", write)


def imagenet() -> Path:
    """In class folders, by number."""

    def write(folder: Path) -> None:
        for file in (DATA / "imagenet200").iterdir():
            (own := folder / str(int(file.name[:3]))).mkdir(parents=True)
            (own / file.name).symlink_to(file)

    return written("imagenet", write)


def fresh(name: str) -> Path:
    shutil.rmtree(folder := WORK / f"run-{name}", ignore_errors=True)
    return folder


def show(name: str, bundle: Path, data: Path, made: dict, backends: tuple[str, ...] = ("auto",)) -> None:
    for backend in backends:
        found = report_of("eval", bundle, data, "--backend", backend)
        scores = ", ".join(f"{key} {found[key]}" for key in ("top1", "map50", "map") if key in found)
        print(f"{name}: {scores} on {found['split']}, from {Path(found['model']['file']).name}", flush=True)
    print(f"  {made.get('epochs')} epochs in {made.get('seconds')} s", flush=True)
    for each in made["files"]:
        print("  {file}: {score}, {gap_to_pytorch} off PyTorch, {ms} ms, left out: {left_out}".format_map(each))


def train(name: str, data: Path, recipe: str, *flags: object, backends: tuple[str, ...] = ("auto",)) -> Path:
    made = report_of(
        "train", data, "--recipe", RECIPES / f"{recipe}.yaml", "--out", run := fresh(name), *flags, *MORE_FLAGS
    )
    show(name, run / "model", data, made, backends)
    return run


def mnist_mlp() -> None:
    from edgeinfer.sklearn import ModelTransformer

    run = train("mnist-mlp", DATA / "mnist", "mnist-mlp")
    report_of("export", run, "--layer", "layer2", "--formats", "onnx", "--out", run / "features")
    digits = [each.read() for each in open_dataset(DATA / "mnist").splits["test"]]
    print("  its second layer gives features of", ModelTransformer(run / "features").transform(digits).shape)


def with_and_without_extra_inputs() -> None:
    train("plants", plants(), "plants")
    made = report_of(
        "train", plants(), "--label-key", "plantName", "--minutes", 1, "--out", run := fresh("blind"), *MORE_FLAGS
    )
    show("plants, with no extra input", run / "model", plants(), made)


def resnet18() -> None:
    made = report_of("export", "timm/resnet18.a1_in1k", "--data", imagenet(), "--out", bundle := fresh("resnet18"))
    show("resnet18", bundle, imagenet(), made, BACKENDS)


YOLOX = ("--from", assets() / "models/yolox_nano.onnx")
ALL: dict[str, Callable[[], object]] = {
    "mnist-mlp": mnist_mlp,
    "mnist": lambda: train("mnist", DATA / "mnist", "mnist"),
    "cifar-lenet": lambda: train("cifar-lenet", cifar(), "cifar-lenet"),
    "cifar-resnet18": lambda: train("cifar-resnet18", cifar(), "cifar-resnet18"),
    "cifar-scratch": lambda: train("cifar-scratch", cifar(), "cifar-scratch"),
    "ants-bees": lambda: train("ants-bees", DATA / "ants-bees", "ants-bees", backends=BACKENDS),
    "plants": with_and_without_extra_inputs,
    "resnet18": resnet18,
    "bccd-2": lambda: train("bccd-2", DATA / "bccd", "bccd", *YOLOX),
    "bccd-10": lambda: train("bccd-10", DATA / "bccd", "bccd", *YOLOX, "--minutes", 10),
}

if __name__ == "__main__":
    print(describe_machine())
    for row in ROWS or ALL:
        ALL[row]()
