"""No picture leaves unblurred. Clips and Home Assistant draw from the same scene, and have tests beside their sinks."""

import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeinfer
from edgeinfer.api import Frame, Picture
from edgeinfer.api.boxes import overlaps
from edgeinfer.rendering.privacy import presentable
from edgeinfer.vision import read_picture
from edgeinfer_plugins.nodes import Blur, Track
from tests.support.blobs import FINDER, PERSON, painted
from tests.support.commands import cli, wait_for, write
from tests.support.media import save
from tests.support.servers import free_port
from tests.support.viewers import get
from tests.support.walks import detections, node, person, play

STRIPES = np.arange(320)[:, None] // 4 % 2


def blurred(rgb, found, **keys):
    frame = Frame("s", 0, Picture.of(rgb), 0, 0)
    return presentable(frame, {"b": node(Blur, **keys).process(frame, found)}, ["b"]).picture.rgb()


@pytest.mark.parametrize("finder", ["yolov8n.onnx", "yolov8n-seg_int8.onnx"])
def test_a_detector_loses_four_in_five_of_the_people(assets, finder):
    model, judge = (edgeinfer.load(assets / "models" / each, classes="person") for each in (finder, "yolo11n_320.onnx"))
    people = still_found = 0
    for path in sorted((assets / "data/coco128").rglob("*.jpg"))[:30]:
        if len(before := judge.predict(rgb := read_picture(path))):
            after = judge.predict(blurred(rgb, model.predict(rgb)))
            people += len(before)
            still_found += (overlaps(before.boxes, after.boxes) > 0.5).any(axis=1).sum()
    assert people > 25
    assert still_found < people / 5


def test_weak_boxes_and_those_inside_others_are_hidden_and_nothing_else():
    rgb = np.random.default_rng(0).integers(0, 255, (1000, 1000, 3), np.uint8)
    found = detections([person(100), person(300, score=0.15), (500, 400, 900, 900, 0.9, 1)])
    found = found.attach({"inside": (None, detections([person(700, 800)]))})
    hidden = blurred(rgb, found, classes="person", regions=[[[0, 0], [0.1, 0], [0, 0.1]]])
    is_flat = [
        hidden[y - 9 : y + 9, x - 9 : x + 9].std(axis=(0, 1)).max() < 9
        for x, y in ((100, 450), (300, 450), (700, 750), (20, 20), (550, 450), (85, 85))
    ]
    assert is_flat == [True] * 4 + [False] * 2


def test_the_page_snapshots_and_save_are_blurred_and_so_is_an_idle_picture_after_a_reload(install, start):
    def is_sharp(jpeg):
        return np.ptp(np.asarray(Image.open(io.BytesIO(jpeg)))[150, 120:180, 0]) > 50

    def config(**nodes):
        graph = {"seen": {"type": "blobs"}, "there": {"type": "rule", "input": "seen", "at_least": 1}} | nodes
        sections = {"sinks": {"s": {"type": "snapshots", "path": "snapshots"}}, "http": {"listen": f"127.0.0.1:{port}"}}
        return json.dumps({"sources": {"s": {"uri": "in", "watch": True}}, "graph": graph, **sections})

    def recent():
        events = json.loads(get(port, "/overview")[1])["events"]
        return [get(port, f"/picture?event={each['id']}")[1] for each in events if each["has_picture"]]

    install(FINDER)
    port, visitor = free_port(), (painted((PERSON, (100, 60, 200, 220))) // (1 + STRIPES)).astype(np.uint8)
    save("in/1.png", visitor)
    daemon = start(config(), "--save", "saved")
    assert is_sharp(*wait_for(lambda: daemon.health() and Path("saved/1.png").exists() and recent()))
    assert is_sharp(get(port, "/snapshot")[1])
    daemon.reload(config(private={"type": "blur", "input": "seen"}))
    assert (is_sharp(get(port, "/snapshot")[1]), recent()) == (False, [])

    save("in/2.png", painted())
    wait_for(Path("saved/2.png").exists)
    save("in/3.png", visitor)
    wait_for(lambda: len(list(Path("snapshots").glob("*.jpg"))) == 3)
    pictures = [get(port, "/snapshot")[1], recent()[-1]]
    daemon.stop()
    pictures += [each.read_bytes() for each in (max(Path("snapshots").glob("*.jpg")), Path("saved/3.png"))]
    assert not any(map(is_sharp, pictures))


def test_a_newcomer_is_hidden_before_the_tracker_shows_it():
    last = play([[], [person(100)]], node(Track), node(Blur, classes="person"))[-1]
    assert len(last.hidden_areas()) == 1


def test_whoever_a_gate_misses_is_not_shown(install):
    install(FINDER)
    save("in/1.png", painted())
    save("in/2.png", painted((PERSON, (20, 20, 60, 120))))
    graph = {
        "moving": {"type": "motion", "mask": [[[0, 0], [0.5, 0], [0.5, 1], [0, 1]]], "threshold": 5},
        "seen": {"type": "blobs", "input": "moving"},
        "private": {"type": "blur", "input": "seen"},
    }
    done = cli("run", write("c.yaml", json.dumps({"sources": {"s": {"uri": "in"}}, "graph": graph})), "--save", "saved")
    assert done.records[1]["results"]["private"] == {"hidden": 0, "repeated": True}
    assert np.array_equal(read_picture(Path("saved/2.png")), painted())
