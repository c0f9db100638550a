"""What rules, history and the ring of packets cost, how large a year of history is, and how well `blur` hides.

Usage: python -m benchmarks.jobs [cost] [year] [blur]
"""

from __future__ import annotations

import random
import shutil
import subprocess
import sys
import time
from contextlib import closing
from statistics import median

import edgeinfer
from benchmarks import harness
from benchmarks.harness import EDGEINFER, WORK, assets
from edgeinfer.api import Frame, Picture
from edgeinfer.api.boxes import overlaps
from edgeinfer.config.sections import TopLevel
from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series
from edgeinfer.daemon.history.store import FILE, Store
from edgeinfer.rendering.privacy import presentable
from edgeinfer.vision import read_picture
from edgeinfer_plugins.nodes import Blur

LABELS = ("person", "car", "bicycle")
MEASURES = {
    "tracks": {"count": "level", "peak": "peak"},
    "door": {"in": "sum", "out": "sum"},
    "bay": {"occupancy": "level", "peak": "peak", "entered": "sum", "dwell_s": "mean"},
}


def cost() -> None:
    graph = {
        "objects": {"model": assets() / "models/yolox_nano.onnx", "labels": "coco"},
        "tracks": {"type": "track", "input": "objects"},
        "door": {"type": "line", "input": "tracks", "points": [[0.5, 0], [0.5, 1]]},
        "bay": {"type": "zone", "input": "tracks", "points": [[0, 0], [0.5, 0], [0.5, 1], [0, 1]]},
    }
    rules = {
        "busy": {"type": "rule", "input": "bay", "at_least": 2, "for": 1, "during": "Mon-Sun", "cooldown": 30},
        "full": {"type": "rule", "input": "door", "at_least": 50},
    }
    sinks = {"out": {"type": "stdout"}, "clips": {"type": "clips", "path": WORK / "clips", "events": ["raised"]}}
    sources = {"street": {"uri": assets() / "video/street1080.mp4"}}
    configs = {
        "without": {"sources": sources, "graph": graph, "history_size": 0},
        "with": {"sources": sources, "graph": graph | rules, "sinks": sinks},
    }
    commands = {name: [EDGEINFER, "run", harness.config_of(name, each)] for name, each in configs.items()}
    harness.print_runs(harness.alternate(commands, 7))


def year() -> None:
    """Eight cameras, each with three classes on a tracker, a line and a zone in every minute.

    The minutes of the first eleven months would be rolled up anyway, so each hour of those is written as one figure.
    """
    shutil.rmtree(state := WORK / "year", ignore_errors=True)
    state.mkdir()
    series = [Series(f"camera-{n}", node, "", "", WATCHED) for n in range(8) for node in MEASURES]
    series += [
        s._replace(label=c, measure=m, how=how) for s in series for m, how in MEASURES[s.node].items() for c in LABELS
    ]
    end, rng = int(time.time()) // 3600 * 3600, random.Random(0)
    with closing(Store(state / FILE)) as store:
        for days_ago in range(365, 0, -1):
            ledger, step = Ledger(), 60 if days_ago <= 20 else 3600
            for minute in range(end - days_ago * 86400, end - (days_ago - 1) * 86400, step):
                for each in series:
                    value = (
                        step
                        if each.how == WATCHED
                        else rng.random() * step
                        if each.how in ("level", "mean")
                        else rng.randrange(1, step // 6)
                    )
                    ledger.add(minute, each, value, each.how == "mean")
            store.add(ledger, is_journaled=False)
            store.trim(TopLevel.model_fields["history_size"].default)
    print(f"a year: {sum(each.stat().st_size for each in state.iterdir()) / 1e6:.0f} MB")
    config = harness.config_of(
        "year", {"state_dir": state, "sources": {"s": {"type": "belt"}}, "graph": {"m": {"type": "motion"}}}
    )
    for flags in (
        ["--since", "30d", "--csv"],
        ["--since", "30d"],
        ["--since", "30d", "--by", "day"],
        ["--since", "1m"],
    ):
        times = []
        for _ in range(3):
            started = time.monotonic()
            rows = subprocess.run([EDGEINFER, "history", config, *flags], capture_output=True, check=True).stdout.count(
                b"\n"
            )
            times.append(time.monotonic() - started)
        print(f"{' '.join(flags)}: {rows:,} rows in {median(times):.2f} s")


def blur() -> None:
    model, blurrer = edgeinfer.load(assets() / "models/yolov8n.onnx", classes="person"), Blur(Blur.Options())
    people = same = any_ = 0
    for path in (assets() / "data/coco128").rglob("*.jpg"):
        frame = Frame("s", 0, Picture.of(read_picture(path)), 0, 0)
        if before := model.predict(frame.picture.rgb()):
            after = model.predict(presentable(frame, {"b": blurrer.process(frame, before)}, ["b"]).picture.rgb())
            people, any_ = people + len(before), any_ + len(after)
            same += int((overlaps(before.boxes, after.boxes) > 0.5).any(axis=1).sum())
    print(f"of {people} people, {same} are still found; there are {any_} boxes in all")


if __name__ == "__main__":
    print(harness.describe_machine())
    for each in (cost, year, blur):
        if each.__name__ in sys.argv or len(sys.argv) == 1:
            each()
