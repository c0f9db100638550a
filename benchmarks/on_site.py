"""Learning on site: anomaly models, what `collect` is worth and costs, longer training, and the default backbone.

Usage: python -m benchmarks.on_site [anomaly] [picks] [collect_cost] [budgets] [backbones]
"""

from __future__ import annotations

import json
import os
import random
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean

import numpy as np

import edgeinfer
from benchmarks import harness
from benchmarks.harness import EDGEINFER, WORK, assets, report_of
from edgeinfer.datasets import open_dataset
from edgeinfer.optimize.verification import milliseconds
from edgeinfer.vision import read_picture

SEEDS = range(3)
ONLY_ONNX = ("--formats", "onnx", "--precisions", "f32")


def fresh(name: str) -> Path:
    shutil.rmtree(folder := WORK / f"site-{name}", ignore_errors=True)
    return folder


def anomaly() -> None:
    bottles, few = assets() / "data/mvtec-bottle", fresh("ten")
    few.mkdir()
    for path in sorted((bottles / "train/good").iterdir())[:10]:
        shutil.copy(path, few)
    for good in (few, bottles / "train/good"):
        started = time.monotonic()
        report_of("train", good, "--task", "anomaly", "--out", run := fresh("anomaly"))
        seconds, found = time.monotonic() - started, report_of("eval", run / "model", bottles)
        print(
            f"{len(list(good.iterdir()))} pictures, {seconds:.0f} s: AUROC {found['auroc']}, "
            f"{found['misses']} of {found['defects']} missed, {found['false_alarms']} false alarms in {found['good']}",
            flush=True,
        )
    report_of("export", "timm/resnet18.a1_in1k", *ONLY_ONNX, "--out", backbone := fresh("backbone"))
    models = [edgeinfer.load(each, backend="onnxruntime", threads=1) for each in (run / "model", backbone)]
    own, alone = milliseconds(models, [read_picture(next(few.iterdir()))], rounds=40)
    print(f"{own} ms, against {alone} ms for the backbone: {own / alone:.2f} times")


def _as_yolo(samples: list, names: list[str], folder: Path) -> Path:
    folder.mkdir(parents=True)
    (folder / "classes.txt").write_text("\n".join(names))
    for each in samples:
        size = each.open().size
        corners = (each.truth.in_pixels(size) / (*size, *size)).clip(0, 1)
        boxes = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
        rows = (" ".join(map(str, [n, *box])) for n, box in zip(each.class_ids, boxes.tolist(), strict=True))
        Path(shutil.copy(each.name, folder)).with_suffix(".txt").write_text("\n".join(rows))
    return folder


def _detector(data: list[Path], start: Path, epochs: int, seed: int, name: str) -> Path:
    flags = (
        "--from",
        start,
        "--epochs",
        epochs,
        "--seed",
        seed,
        "--input-size",
        "320x256",
        "--freeze",
        0.2,
        *ONLY_ONNX,
    )
    report_of("train", *data, *flags, "--out", run := fresh(name))
    return run


def picks() -> None:
    """A detector of 10 pictures watches the other training pictures. The true labels stand in for the corrections."""
    data = open_dataset(bccd := assets() / "data/bccd")
    for seed in SEEDS:
        pool = random.Random(seed).sample(list(data.splits["train"]), len(data.splits["train"]))
        first, pool = _as_yolo(pool[:10], data.names, fresh("first")), pool[10:]
        weak = _detector([first], assets() / "models/yolox_nano.onnx", 8, seed, "weak")
        (seen := fresh("seen")).mkdir()
        for number, each in enumerate(pool):
            (seen / f"{number:03}.jpg").symlink_to(each.name)
        # Each picture file counts as a minute, and its second in `start` names it.
        sinks = {"c": {"type": "collect", "path": (kept := fresh("kept")), "per_hour": 20}, "o": {"type": "stdout"}}
        source = {"uri": seen, "fps": 1, "start": "2026-01-01 00:00"}
        config = {"sources": {f"s{seed}": source}, "graph": {"m": {"model": weak / "model"}}, "sinks": sinks}
        harness.measure([EDGEINFER, "run", harness.config_of("picks", config)], [])
        picked = [pool[int(each.name[11:13]) * 60 + int(each.name[13:15])] for each in sorted(kept.glob("images/*"))]
        scores = {"weak": report_of("eval", weak / "model", bccd)}
        for name, chosen in (("collect", picked[:50]), ("random", random.Random(seed).sample(pool, 50))):
            assert len(chosen) == 50
            run = _detector([first, _as_yolo(chosen, data.names, fresh("chosen"))], weak, 6, seed, "retrained")
            scores[name] = report_of("eval", run / "model", bccd)
        print(f"seed {seed}:", {name: (each["map50"], each["map"]) for name, each in scores.items()}, flush=True)


def collect_cost() -> None:
    """The two run at once, each on a core of its own, so that the machine's changing speed affects both alike."""
    graph = {
        "m": {"model": assets() / "models/yolox_nano.onnx", "labels": "coco", "backend": "onnxruntime"},
        "t": {"type": "track", "input": "m"},
    }
    plain = {
        "sources": {"s": {"uri": assets() / "video/vtest.avi"}},
        "graph": graph,
        "sinks": {"o": {"type": "stdout"}},
    }
    collecting = plain | {"sinks": plain["sinks"] | {"c": {"type": "collect", "path": fresh("cost")}}}
    configs = [harness.config_of("without", plain), harness.config_of("collecting", collecting)]
    cores, costs = sorted(os.sched_getaffinity(0))[:2], []
    for _ in range(8):
        cores.reverse()
        fresh("cost")
        commands = [
            ["taskset", "-c", str(core), EDGEINFER, "run", config] for core, config in zip(cores, configs, strict=True)
        ]
        with ThreadPoolExecutor(2) as pool:
            without, collected = pool.map(harness.measure, commands)
        costs.append(1 - collected.per_second / without.per_second)
        print(f"{collected.per_second:.1f} frames/s against {without.per_second:.1f}", end=", ")
        print(f"in {collected.peak_mb:.0f} MB against {without.peak_mb:.0f}", flush=True)
    print(f"collect costs {mean(costs):.1%}, from {min(costs):.1%} to {max(costs):.1%}")


def budgets() -> None:
    bccd, scores = assets() / "data/bccd", {2: [], 10: []}
    for seed in SEEDS:
        for minutes, own in scores.items():
            flags = ("--from", assets() / "models/yolox_nano.onnx", "--minutes", minutes, "--seed", seed, *ONLY_ONNX)
            made = report_of("train", bccd, *flags, "--out", fresh("budget"))
            own.append(made["result"])
            print(f"seed {seed}, {minutes} minutes, {made['epochs']} epochs: {json.dumps(made['result'])}", flush=True)
    for minutes, own in scores.items():
        print(minutes, "minutes:", {key: round(mean(each[key] for each in own), 4) for key in ("map50", "map")})


def backbones() -> None:
    for name in ("mobilenetv4_conv_small.e2400_r224_in1k", "mobilenetv3_small_100.lamb_in1k", "resnet18.a1_in1k"):
        flags = ("--model", f"timm/{name}", "--minutes", 0.5, "--formats", "onnx")
        made = report_of("train", assets() / "data/ants-bees", *flags, "--out", fresh("backbone"))
        print(
            name,
            [{key: each[key] for key in ("precision", "score", "ms", "left_out")} for each in made["files"]],
            flush=True,
        )


if __name__ == "__main__":
    print(harness.describe_machine())
    for each in (anomaly, picks, collect_cost, budgets, backbones):
        if each.__name__ in sys.argv or len(sys.argv) == 1:
            each()
