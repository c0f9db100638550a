"""The demo, and the belt that it watches."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from edgeinfer.datasets import open_dataset
from edgeinfer_plugins.sources.belt.scene import KINDS, SHEET, BeltScene, packed_garments
from tests.support.commands import ROOT, cli, on_terminal, wait_for, write

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def test_the_demo_counts_and_names_the_garments_in_a_pipe():
    done, scene = cli("demo", "--frames", 600, "--seed", 3), BeltScene(*packed_garments(), 3)
    records = done.records
    assert [each["frame"] for each in records] == list(range(600))
    assert len(records[1]["results"]["tracks"]["detections"]) >= 10
    assert records[-1]["results"]["counter"]["counts"] == {"in": scene.crossed(600).total(), "out": 0}
    assert f"carried {scene.crossed(600).total()} past the line" in done.err

    def true_kind(frame, box):
        return KINDS[min(scene.in_view(frame), key=lambda each: np.abs(np.subtract(each.box(frame), box)).sum()).kind]

    events = [(record["frame"], event) for record in records for event in record.get("events", ())]
    assert [event["type"] for _, event in events if event["node"] == "crowded"][:2] == ["raised", "cleared"]
    events = [(frame, event) for frame, event in events if event["node"] == "counter"]
    assert np.mean([event["label"] == true_kind(frame, event["box"]) for frame, event in events]) > 0.8
    assert Counter(event["label"] for _, event in events) == {
        kind: each["in"] for kind, each in records[-1]["results"]["counter"]["by_class"].items()
    }


def test_on_a_terminal_it_names_its_page_and_ends_with_the_truth_and_the_next_step():
    shown = on_terminal("demo", "--frames", 30)
    for wanted in ("http://127.0.0.1:", "counted", "The belt carried", "edgeinfer predict yolox-nano"):
        assert wanted in shown
    assert '"schema"' not in shown


def test_it_publishes_to_a_broker_and_refuses_one_that_is_away(broker):
    reader = broker.subscribe()
    cli("demo", "--frames", 20, "--mqtt", broker.uri)
    wait_for(lambda: len(reader.records("edgeinfer/demo/results/belt")) == 20)
    broker.stop()
    assert cli("demo", "--mqtt", broker.uri, code=1).out == ""


def test_its_config_is_an_ordinary_one():
    text = cli("demo", "--print-config").out
    assert cli("check", write("belt.yaml", text)).report["graph"]["counter"]["type"] == "line"
    refusal = cli("check", write("belt.yaml", text.replace("by: kind", "by: kinds")), code=78).err
    assert "counter.by: no classifier on crops before this node is called so; did you mean kind?" in refusal


def test_the_belt_carries_only_pictures_that_the_models_never_saw():
    if not FASHION_MNIST.exists():
        pytest.skip("needs Debian's dataset-fashion-mnist")
    data = open_dataset(FASHION_MNIST)
    tested = {each.read()[..., 0].tobytes(): data.names[each.truth] for each in data.splits["test"]}
    pictures, kinds = packed_garments()
    assert [tested[each.tobytes()] for each in pictures] == [KINDS[kind] for kind in kinds]


def test_the_models_and_the_garments_take_under_two_megabytes():
    files = [SHEET, *ROOT.glob("edgeinfer/demo/classifier/*"), *ROOT.glob("edgeinfer/demo/detector/*")]
    assert 1e6 < sum(each.stat().st_size for each in files) < 2e6
