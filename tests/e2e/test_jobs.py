"""The jobs in examples/, each with only its cameras and its model exchanged."""

import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

import edgeinfer
from tests.support.blobs import CAR, FINDER, HELMET, PERSON, on_the_road, painted
from tests.support.commands import ROOT, cli, json_lines, write
from tests.support.media import clip, ffmpeg, frames_of
from tests.support.servers import NtfyServer


def example(name, sources, model):
    config = yaml.safe_load((ROOT / "examples" / f"{name}.yaml").read_text())
    assert sources.keys() == config["sources"].keys()
    for key, node in config["graph"].items():
        if "model" in node:
            config["graph"][key] = (
                node | model if "model" in model else model | {"input": node.get("input", list(sources))}
            )
    del config["http"]
    return write(f"{name}.yaml", json.dumps(config | {"sources": sources, "state_dir": "state"}))


@pytest.fixture
def blobs(install):
    install(FINDER)
    return {"type": "blobs"}


def test_a_shop_gets_its_footfall_and_an_alert_with_people_blurred(assets, phone, zone):
    zone()
    ffmpeg("-i", assets / "video/vtest.avi", "-t", 12, "-preset", "ultrafast", "door.mp4")
    ffmpeg("-i", assets / "video/vtest.avi", "-ss", 14, "-t", 8, "-vf", "setpts=5*PTS", "-r", 2, "-t", 38, "till.mp4")
    sources = {
        "door": {"uri": "door.mp4", "fps": 5, "start": "2026-01-05 08:59:54"},
        "till": {"uri": "till.mp4", "start": "2026-01-05 09:00"},
    }
    model = assets / "models/yolox_nano.onnx"
    config = example("shop", sources, {"model": str(model), "backend": "onnxruntime", "labels": "coco"})
    cli("run", config)

    (alert,) = phone.messages()
    assert (alert["title"], alert["message"][:19]) == ("till: long-queue", "The queue is long (")
    assert "This happened at 09:00:3" in alert["message"]
    people = edgeinfer.load(model, labels="coco", classes="person")
    assert len(people.predict(Image.open(io.BytesIO(phone.picture(alert))))) <= 1
    rows = list(csv.DictReader(io.StringIO(cli("history", config, "--node", "footfall", "--csv").out)))
    assert {each["measure"] for each in rows} == {"in", "out"}
    assert "did you mean door" in cli("history", config, "--source", "dor", code=1).err
    assert {each["start"] for each in rows} == {"2026-01-05T08:00:00+01:00", "2026-01-05T09:00:00+01:00"}
    assert sum(int(each["value"]) for each in rows) >= 2


def test_a_gate_gives_a_clip_and_an_alert_for_each_person_after_an_outage_and_none_for_a_car(
    blobs, cleanup, monkeypatch
):
    def scene(n):
        walkers = [
            (PERSON, (8 * (n - since), top, 8 * (n - since) + 30, top + 70))
            for since, top in ((70, 20), (80, 140))
            if n >= since
        ]
        return painted((CAR, (10 * n - 80, 90, 10 * n, 130)), *walkers, grey=200)

    phone = cleanup.enter_context(NtfyServer(running=False))
    monkeypatch.setenv("NTFY_URL", phone.uri)
    clip("gate.mp4", [scene(n) for n in range(220)], rate=10)
    cli("run", example("gate", {"gate": {"uri": "gate.mp4", "start": "2026-01-05 23:30"}}, blobs))
    phone.start()
    by_day = cli("run", example("gate", {"gate": {"uri": "gate.mp4", "start": "2026-01-06 12:00"}}, blobs))
    assert "rests until its hours, 22:00-06:00" in by_day.err

    alerts = phone.messages()
    assert [each["message"][:50] for each in alerts] == ["Someone is at the gate (person). This happened at "] * 2
    assert all(phone.picture(each).startswith(b"\xff\xd8") for each in alerts)
    (shared,) = Path("clips").iterdir()
    assert 160 <= len(frames_of(shared)) <= 172


def test_a_street_is_counted_by_direction_and_each_fast_car_gets_a_picture_and_its_speed(blobs):
    size, cars = (640, 480), [(0, 1.7, 40), (80, 5.3, -65), (90, 1.7, 80)]

    def scene(n):
        places = (
            (lane, (-6 if kmh > 0 else 27) + kmh / 3.6 * (n - since) / 25) for since, lane, kmh in cars if n >= since
        )
        return painted(
            *((CAR, on_the_road(lane, along, size)) for lane, along in places if -6 <= along <= 27), size=size
        )

    clip("street.mp4", [scene(n) for n in range(140)])
    cli("run", config := example("street", {"street": {"uri": "street.mp4", "start": "2026-01-05 10:00"}}, blobs))

    events = json_lines("speeding.jsonl")
    assert [each["speed_kmh"] for each in events] == pytest.approx([65, 80], rel=0.05)
    assert {file.name for file in Path("speeding").iterdir()} == {
        f"street.speeding.{each['id']}.jpg" for each in events
    }
    counted = {
        (row["label"], row["measure"]): row["value"] for row in cli("history", config, "--node", "traffic").records
    }
    speeds = {("car", "in_kmh"): pytest.approx(60, rel=0.05), ("car", "out_kmh"): pytest.approx(65, rel=0.05)}
    assert counted == {("car", "in"): 2, ("car", "out"): 1} | speeds


def test_a_work_area_raises_an_alert_for_the_one_without_a_helmet(blobs, phone):
    def scene(n):
        hats = [(HELMET, (50, 62, 70, 76))] + [(HELMET, (210, 62, 230, 76))] * (n < 10 or 15 < n < 20)
        return painted((PERSON, (40, 60, 80, 180)), (PERSON, (200, 60, 240, 180)), *hats)

    clip("yard.mp4", [scene(n) for n in range(50)], rate=5)
    cli("run", example("work-area", {"yard": {"uri": "yard.mp4"}}, blobs))
    (alert,) = phone.messages()
    assert alert["message"] == "Someone has no helmet on (person, for 3 s)."
    marked = np.asarray(Image.open(io.BytesIO(phone.picture(alert))))[120].astype(int)
    assert marked[200, 0] - marked[200, 1] > 0 > marked[40, 0] - marked[40, 1]
