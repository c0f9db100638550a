"""The guard's rules, with a teacher and a student whose answers a test writes down."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import edgeinfer
from edgeinfer.api import Detections, Frame, ModelError, Picture, Selection
from edgeinfer.daemon.state import disagreements
from edgeinfer.models import load
from edgeinfer.models.guard.agreement import Tally
from edgeinfer.models.guard.guard import Guard
from edgeinfer.models.store.bundle import Student
from edgeinfer.models.store.pack import add_student
from edgeinfer.vision import read_picture
from tests.support.commands import cli, wait_for
from tests.support.graphs import detector
from tests.support.media import plain, save

YARD, STREET = (
    cv2.resize(np.random.default_rng(n).integers(40, 220, (9, 12, 3), np.uint8), (320, 240)) for n in (0, 1)
)
LABELS, EVERY = ("dog", "person"), 30


def found(*lefts, class_id=1, score=0.9):
    boxes = np.float32([(x, 100, x + 20, 150) for x in lefts]).reshape(-1, 4)
    return Detections(
        boxes, np.full(len(lefts), score), np.full(len(lefts), class_id), (LABELS[class_id],) * len(lefts)
    )


class Camera:
    def __init__(self):
        self._frame = 0
        self.guard = Guard(
            SimpleNamespace(infer=lambda *_: self._given), Student(class_ids=[1], audit_every=EVERY), ["person"], YARD
        )

    def show(self, frames, rgb=YARD, teacher=(50, 150), student=None, source="s", extra=None, score=0.9):
        """Who answered each frame."""
        self._given = found(*(teacher if student is None else student), class_id=0, score=score)
        expected = Detections.join([found(*teacher), *filter(None, [extra])])
        answers = []
        for _ in range(frames):
            self._frame += 1
            answer = self.guard.answer(Picture.of(rgb), Selection(0.25), lambda *_: expected, source, self._frame / 25)
            assert set(zip(answer.class_ids.tolist(), answer.labels, strict=True)) <= set(enumerate(LABELS))
            answers.append(answer.answered_by[0])
        return "".join(answers)

    @property
    def reason(self):
        return self.guard.health()["s"]["reason"]


@pytest.fixture
def camera():
    camera = Camera()
    assert camera.show(200).startswith("ttts")
    return camera


def test_a_sound_student_is_audited_now_and_then_and_an_unsure_one_more_often():
    sure, unsure = (Camera().show(3000, score=score).count("t") for score in (0.9, 0.35))
    assert 3000 / EVERY / 2 < unsure <= 3000 / EVERY + 5
    assert 10 < sure < unsure / 2


@pytest.mark.parametrize(("rgb", "reason"), [(STREET, "camera has moved"), (YARD // 4, "much darker")])
def test_a_new_scene_that_the_student_fails_on_is_caught_at_once_and_left_when_they_agree(camera, rgb, reason):
    assert camera.show(100, rgb, student=()) == "t" * 100
    assert reason in camera.reason
    assert camera.show(40).endswith("s" * 10)
    assert camera.reason is None


def test_a_new_scene_that_the_student_manages_costs_only_a_few_audits(camera):
    assert camera.show(50, STREET) == "t" * 3 + "s" * 47


def test_a_slow_nightfall_is_caught(camera):
    answers = [
        camera.show(5, (YARD * light).astype(np.uint8), student=None if light > 0.5 else ())
        for light in np.linspace(1, 0.2, 200)
    ]
    assert "".join(answers[125:]).count("s") <= EVERY * 3
    assert "darker" in camera.reason


def test_one_object_of_an_untaught_kind_is_caught_in_a_crowd(camera):
    (rgb := YARD.copy())[100:150, 280:300] = 255
    crowd = range(0, 240, 24)
    assert camera.show(60, rgb, crowd, extra=found(280, class_id=0)).count("s") <= EVERY
    assert "finds dog, which the student wasn't taught" in camera.reason


def test_boxes_that_only_the_student_gives_are_caught(camera):
    assert camera.show(200, student=(50, 150, 200, 250)).endswith("t" * 50)
    assert "finds person that the teacher doesn't" in camera.reason


def test_one_bad_frame_is_no_takeover_and_one_source_leaves_another_alone(camera):
    assert (camera.show(1, STREET, student=()) + camera.show(30)).count("t") <= 5
    camera.show(20, STREET, student=(), source="other")
    assert list(camera.guard.takeovers()) == ["other"]


def test_one_box_around_two_people_stands_for_only_one():
    assert Tally().add(found(50, 52), found(51)).share() == 0.5


@pytest.fixture
def bundle():
    """Its student misses the car, and numbers its one class otherwise."""
    person, car = (5, 5, 25, 40, 0.9), (30, 10, 60, 40, 0.9)
    cli(
        "pack",
        detector("t.onnx", [(*car, 0), (*person, 1)], ("car", "person")),
        "--picture",
        save("a.png"),
        "--out",
        "b",
    )
    cli("pack", detector("s.onnx", [(*person, 0)], ("person",)), "--picture", "a.png", "--out", "b/student")
    add_student(Path("b"), Student(class_ids=[1], audit_every=EVERY))
    return Path("b")


def test_the_student_answers_in_the_teachers_classes_and_the_users_names(bundle):
    model = edgeinfer.load(bundle, labels=["auto", "Mensch"], classes="Mensch")
    answers = [model.predict(plain()) for _ in range(5)]
    assert [each.to_json()["answered_by"] for each in answers] == ["teacher"] * 3 + ["student"] * 2
    assert {(row.class_id, row.label) for each in answers for row in each} == {(1, "Mensch")}
    assert edgeinfer.load(bundle, tiles="2x2").guard is None


def test_a_bundle_that_has_lost_its_student_is_refused(bundle):
    shutil.rmtree(bundle / "student")
    with pytest.raises(ModelError, match="missing from the bundle"):
        edgeinfer.load(bundle)


def test_health_says_why_the_teacher_answers_and_the_frames_are_kept(bundle, start, install):
    install("from edgeinfer.daemon import health\nhealth.LONG_TAKEOVER_SECONDS = 0")
    graph = "{objects: {model: b, backend: onnxruntime}, tracks: {type: track, input: objects}}"
    daemon = start(f"state_dir: state\nsources: {{s: {{type: belt, fps: 10}}}}\ngraph: {graph}")
    health = daemon.wait_for_health(lambda health: "the slower teacher answers" in str(health["problems"]))
    assert health["models"]["objects"]["guard"]["s"]["answering"] == "teacher"
    assert daemon.records[-1]["results"]["tracks"]["answered_by"] == "teacher"
    wait_for(lambda: len(list(Path("state/disagreements/objects/s").glob("*.jpg"))) >= 2)


def test_only_the_newest_frames_are_kept(monkeypatch):
    monkeypatch.setattr(disagreements, "MOST_FRAMES", 3)
    monkeypatch.setattr(disagreements, "_FIRST_PAUSE_SECONDS", 0)
    guard = SimpleNamespace()
    model = SimpleNamespace(guard=guard, feed=SimpleNamespace(size=(64, 64)))
    (kept := disagreements.Disagreements(Path("state"))).attach(SimpleNamespace(models={"m": model}))
    folder = Path("state/disagreements/m/%2E%2E%2Fs")

    def disagree():
        guard.on_disagreement("../s", picture := Picture.of(YARD))
        kept.take(Frame("../s", 0, picture, 0, 0), Picture.of(YARD * 0))

    wait_for(lambda: disagree() or (folder / "000006.jpg").exists())
    assert not read_picture(folder / "000006.jpg").any(), "what is kept is the picture that may leave"
    wait_for(lambda: len(list(folder.iterdir())) == 3)
    assert not (folder / "000003.jpg").exists()


def test_an_empty_street_at_night_does_not_bring_the_student_back(camera):
    camera.show(10, YARD // 4, student=())
    assert camera.show(100, YARD // 4, teacher=()) == "t" * 100
    assert camera.show(40, teacher=()).endswith("s" * 10)


def test_the_teacher_answers_alone_on_an_engine_that_the_student_lacks(bundle, monkeypatch, caplog):
    def candidates(files, *rest):
        if files[0].file.path.name == "s.onnx":
            raise ModelError("it has no such file")
        return usual(files, *rest)

    usual = load.candidates
    monkeypatch.setattr(load, "candidates", candidates)
    assert (edgeinfer.load(bundle).guard, "the slower teacher answers" in caplog.text) == (None, True)


def test_a_bundle_is_written_into_a_link_to_an_empty_folder(bundle):
    Path("volume").mkdir()
    Path("link").symlink_to("volume")
    cli("pack", "t.onnx", "--picture", "a.png", "--out", "link")
    assert len(edgeinfer.load("volume").predict(plain())) == 2
