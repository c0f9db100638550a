"""`distill` on real footage. `benchmarks.student` has it at full length, with its speed and its accuracy."""

import subprocess
import sys
import time
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import edgeinfer
from edgeinfer.api import Detections
from edgeinfer.cli.output.training import TerminalDisplay
from edgeinfer.models.guard.agreement import Tally
from edgeinfer.models.load import check_options
from edgeinfer.optimize import optimizer
from edgeinfer.registry import Registry
from edgeinfer.runtime.inputs import open_source
from edgeinfer.training.distill import crops, distiller, student
from edgeinfer.training.distill.augmentation import add_neighbour, repaint
from edgeinfer.training.distill.crops import Crops
from edgeinfer.training.distill.lessons import Example, Lessons
from edgeinfer.vision.pictures import read_picture
from tests.support.commands import cli
from tests.support.media import ffmpeg, plain

TEACHER = "models/yolo11n_320.onnx"


def walkers(frames, speed, apart=150):
    """White squares that cross a dark frame."""
    run = []
    for frame in range(frames):
        rgb, boxes = plain((0, 0, 0), 320, 160), []
        for left in (x for x in range(int(frame * speed) % apart, 290, apart)):
            rgb[60:90, left : left + 30] = 255
            boxes.append((left, 60, left + 30, 90))
        run.append(Example(rgb, Detections(np.float32(boxes), np.full(len(boxes), 0.9), np.zeros(len(boxes), int))))
    return run


def test_verifying_begins_once_the_objects_of_the_last_lesson_have_moved_on():
    (lessons := Lessons()).add(run := walkers(300, 5))
    assert (lessons.shortcoming(), lessons.held_out[-1]) == (None, run[-1])
    assert len(run) - len(lessons.training) - len(lessons.held_out) == 12


@pytest.mark.parametrize(
    ("frames", "speed", "why"), [(40, 20, "only 2"), (300, 0.5, "too short"), (300, 0, "too short")]
)
def test_footage_that_cant_verify_a_student_says_why(frames, speed, why):
    (lessons := Lessons()).add(walkers(frames, speed))
    assert why in lessons.shortcoming()


def test_a_repainted_object_keeps_its_outline_and_a_neighbour_gets_its_box():
    random, background, box = np.random.default_rng(0), plain((90, 90, 90), 96, 96), np.float32([30, 20, 60, 80, 0, 1])
    (crop := background.copy())[25:75, 35:55] = 0
    for _ in range(3):
        repaint(repainted := crop.copy(), background, box[:4], random)
        assert np.array_equal((repainted != background).any(axis=2), (crop != background).any(axis=2))
    assert repainted[25:75, 35:55].any()
    truths = add_neighbour(crop, box[None], plain((255, 255, 255), 96, 96), box - [0, 0, 10, 30, 0, 0], random)
    left, top, right, bottom = truths[1, :4].astype(int)
    assert crop[top:bottom, (left + right) // 2].min() >= 254


def test_a_crops_boxes_lie_on_its_objects(monkeypatch):
    monkeypatch.setattr(crops, "_REPAINTED", 0)
    monkeypatch.setattr(crops, "_WITH_A_NEIGHBOUR", 0)
    pictures, truths = Crops(walkers(60, 5), [0]).batch(100)
    assert len(truths) > 50
    for left, top, right, bottom, _, number, _ in truths.round().astype(int).tolist():
        grey = pictures[number].mean(axis=2)
        assert grey[top + 1 : bottom - 1, left + 1 : right - 1].min() > 130 > grey[max(top - 3, 0), left:right].max()


def frames_of(path, first, end):
    with av.open(str(path)) as container:
        return [each.to_ndarray(format="rgb24") for n, each in enumerate(container.decode(video=0)) if first <= n < end]


def test_a_tiny_student_is_taught_and_its_guard_catches_what_it_cant_do(assets, monkeypatch):
    monkeypatch.setattr(student, "_MOST_STEPS", 600)
    monkeypatch.setattr(optimizer, "BACKENDS", ())  # Quantising has tests of its own.
    ffmpeg("-i", assets / "video/vtest.avi", "-frames:v", 400, "-s", "384x288", "-q:v", 2, "yard.avi")
    keys, registry = {"classes": ["person", "bus"], "backend": "onnxruntime"}, Registry()
    teacher = edgeinfer.load(assets / TEACHER, **keys)
    goal = distiller.Goal(minutes=60, min_agreement=0.7)
    job = distiller.Distiller(teacher, check_options(keys), registry, goal, TerminalDisplay(), time.monotonic())
    report = job.run([open_source("yard.avi", registry)], Path("b"))
    assert (report["chosen"]["kind"], list(report["chosen"]["by_class"])) == ("tiny student", ["person"]), report

    yard = frames_of("yard.avi", 340, 400)
    bus = cv2.resize(
        read_picture(assets / "data/coco128/images/val/000000001584.jpg"), (160, 120), interpolation=cv2.INTER_AREA
    )
    with_a_bus = [each.copy() for each in yard]
    for each in with_a_bus:
        each[-120:, :160] = bus
    changes = {
        "camera has moved": frames_of(assets / "video/tud-stadtmitte.mp4", 0, 30),
        "much darker": [each // 7 for each in yard],
        "finds bus": with_a_bus,
    }
    for reason, frames in changes.items():
        model, tally = edgeinfer.load("b"), Tally()
        assert [model.predict(each).answered_by for each in yard * 2].count("student") > 70
        for each in frames:
            tally.add(teacher.predict(each), model.predict(each))
        assert reason in model.guard.health()[""]["reason"]
        assert tally.missed.total() <= 0.15 * tally.expected.total() > 0

    script = "import sys, edgeinfer; edgeinfer.load('b'); assert not {'torch', 'onnx'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_too_little_footage_gets_advice_and_a_sound_bundle(assets):
    ffmpeg("-i", assets / "video/tud-stadtmitte.mp4", "-frames:v", 14, "few.mp4")
    report = cli("distill", assets / "models/yolox_nano.onnx", "--like", "few.mp4", "--out", "b").report
    assert "No tiny student was tried" in report["advice"][0]
    assert report["chosen"]["agreement"] >= 0.95
    assert all(len(each["results"]["model"]["detections"]) >= 4 for each in cli("predict", "b", "few.mp4").records)


def test_a_model_that_gives_more_than_boxes_is_refused(assets):
    done = cli(
        "distill", assets / "models/yolo11n-pose.onnx", "--like", assets / "video/vtest.avi", "--out", "b", code=78
    )
    assert "use `optimize`" in done.err
    assert not Path("b").exists()
