"""The whole loop beside a running daemon, and a model of good pictures alone."""

import json
from pathlib import Path

import numpy as np
import pytest

from edgeinfer.training.anomaly.trainer import train_anomaly
from edgeinfer.training.recipe import check_recipe
from edgeinfer.vision import read_picture
from tests.support import graphs, labelled
from tests.support.commands import cli, wait_for, write
from tests.support.media import save
from tests.training.conftest import Silent

COLOURS = {"red": (200, 40, 40), "blue": (40, 40, 200), "purple": (150, 40, 130)}


def photo(name, seed):
    return labelled.speckled(COLOURS[name], seed, 8).repeat(4, 0).repeat(4, 1)


def test_collect_correct_train_compare_deploy_and_roll_back(train, start):
    def config(model):
        sinks = {
            "out": {"type": "stdout"},
            "samples": {"type": "collect", "path": "samples", "per_hour": 60, "random": 1},
        }
        graph = {"kind": {"model": model, "backend": "onnxruntime"}}
        return json.dumps({"sources": {"belt": {"uri": "belt", "watch": True}}, "graph": graph, "sinks": sinks})

    def answer_for_purple(seed):
        count = len(daemon.records)
        save(f"belt/{seed}.png", photo("purple", seed))
        return wait_for(lambda: daemon.records[count:])[0]["results"]["kind"]["classes"][0]["label"]

    for seed, name in enumerate([*COLOURS] * 12):
        save(f"test/{name}/{seed}.png", photo(name, seed))
        save(f"belt/{seed}.png", photo("purple", 100 + seed))
        if name != "purple":
            save(f"first/{name}/{seed}.png", photo(name, 200 + seed))
    train("first", "old", epochs=15, width=8, augment=[])
    daemon = start(config("old/model"))
    wait_for(lambda: len(list(Path("samples").glob("*/*.jpg"))) >= 30)
    assert answer_for_purple(300) != "purple"

    Path("samples/purple").mkdir()
    corrected = [each.rename(Path("samples/purple", each.name)) for each in sorted(Path("samples").glob("[rb]*/*.jpg"))]
    Path("site").mkdir()
    Path("site/purple").symlink_to(Path("samples/purple").absolute())
    train(["first", "site"], "new", start_from="old", epochs=30, augment=[])
    assert cli("eval", "new/model", "test", "--against", "old/model").report["verdict"] == "better"
    flattered = cli("eval", "new/model", "first", "--against", "old/model")
    assert flattered.err.count("was trained on") == 2
    assert 0 < flattered.report["against"]["trained_on"] < 24

    daemon.reload(config("new/model"))
    assert answer_for_purple(301) == "purple"
    daemon.reload(config("old/model"))
    assert answer_for_purple(302) != "purple"
    assert all(each.exists() for each in corrected)


def test_ten_good_bottles_find_the_defects_on_frames_and_crops_and_a_rule_follows(assets, resnet):
    bottles = assets / "data/mvtec-bottle"
    for path in sorted((bottles / "train/good").iterdir())[:10]:
        save(f"good/{path.name}", read_picture(path))
    for path in (each for kind in (bottles / "test").iterdir() for each in sorted(kind.iterdir())[:5]):
        save(f"test/{path.parent.name}/{path.name}", read_picture(path))
    recipe = check_recipe({"task": "anomaly", "formats": ["onnx", "openvino"], "input_size": 160})
    assert [each["left_out"] for each in train_anomaly([Path("good")], Path("run"), recipe, Silent())["files"]] == [
        None
    ] * 2
    report = cli("eval", "run/model", "test", "--backend", "openvino", "--precision", "f32").report
    assert (report["auroc"] > 0.95, report["false_alarms"] <= 1, report["misses"] < 8) == (True, True, True), report

    good = read_picture(next(Path("good").iterdir()))
    stained = good.copy()
    stained[60:90, 150:180] = 0, 255, 0
    save("line/1.png", np.hstack([good, good]))
    save("line/2.png", np.hstack([good, stained]))
    graphs.detector("parts.onnx", [(0, 16, 32, 48, 0.9, 0), (32, 16, 64, 48, 0.8, 0)])
    graph = {
        "parts": {"model": "parts.onnx", "backend": "onnxruntime"},
        "look": {"model": "run/model", "backend": "onnxruntime", "input": "parts", "of": "all"},
        "reject": {"type": "rule", "input": "look", "is": "anomalous"},
    }
    config = write("c.yaml", json.dumps({"sources": {"s": {"uri": "line"}}, "graph": graph}))
    clean, faulty = cli("run", config, "--save", "saved").records
    assert [each["results"]["reject"]["active"] for each in (clean, faulty)] == [False, True]
    box = faulty["results"]["parts"]["detections"][1]["results"]["look"]["box"]
    assert np.reshape(box, (2, 2)).mean(axis=0) == pytest.approx([256 + 165, 75], abs=20)
    assert read_picture(Path("saved/2.png"))[75, 256 + 165, 0] > 60
