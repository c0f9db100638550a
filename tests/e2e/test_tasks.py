"""Masks, poses, oriented boxes and text are as whole as boxes are: in graphs, in pictures and in every command."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import edgeinfer
from edgeinfer.vision import overlaps
from edgeinfer.vision.pictures import read_picture
from tests.support.commands import ROOT, cli, write
from tests.support.media import save

PEOPLE, AERIAL = "data/coco-masks-poses/images/000000252219.jpg", "data/dota8/images/val/P1888.jpg"
SLOTS = "{family: text-slots, decoder_options: {alphabet: 0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_}}"
SHAPES = {
    "polygons": ("yolov8n-seg_int8.onnx", PEOPLE),
    "keypoints": ("yolo11n-pose.onnx", PEOPLE),
    "corners": ("yolo26n-obb_int8.tflite", AERIAL),
}
# The data, the score, and an independent decoder's figure, which may be missed by 0.005.
REFERENCES = {
    "yolov8n-seg_int8.onnx": ("coco-masks-poses", "mask_map", 0.255),
    "yolo11n-pose.onnx": ("coco-masks-poses", "pose_map", 0.460),
    "movenet_single_pose_lightning_ptq.tflite": ("coco-masks-poses", "pose_map", 0.289),
    "yolo26n-obb_int8.tflite": ("dota8", "map", 0.667),
    "yolo11n_320_ncnn_model": ("coco128", "map", 0.328),
    "ch_PP-OCRv4_rec_infer.onnx": ("words", "accuracy", 0.920),
    "plate_ocr.onnx": ("plates/crops", "accuracy", 0.917),
}
BACKENDS = ("onnxruntime", "openvino", "tflite", "ncnn")


def documented():
    rows = re.findall(
        r"(?m)^\| `([\w.-]+)` \|[^|]*\|((?: [\w.]+ \|){4})$", (ROOT / "docs/reference/tasks.md").read_text()
    )
    return {
        (name, backend): float(cell)
        for name, cells in rows
        for backend, cell in zip(BACKENDS, cells.replace("|", "").split(), strict=True)
        if cell != "no"
    }


def test_the_table_has_every_model():
    assert {name for name, _ in documented()} == set(REFERENCES)


@pytest.mark.parametrize("name", REFERENCES)
def test_the_references_and_the_table(assets, name, pytestconfig):
    """Without --exhaustive, on one engine."""
    data, metric, reference = REFERENCES[name]
    Path(name).symlink_to(assets / "models" / name)
    write("plate_ocr.yaml", SLOTS)
    if data == "dota8":  # The reference is of both splits.
        write(
            "all.yaml",
            (assets / "data/dota8/data.yaml").read_text().replace("images/val", str(assets / "data/dota8/images")),
        )
    backends = [backend for each, backend in documented() if each == name]
    for backend in backends if pytestconfig.getoption("--exhaustive") else backends[-1:]:
        measured = cli(
            "eval", name, "all.yaml" if data == "dota8" else assets / "data" / data, "--backend", backend
        ).report[metric]
        print(f"measured: {name} {backend} {measured:.3f}")
        assert measured >= reference - 0.005
        assert measured == pytest.approx(documented()[name, backend], abs=0.02)


def lies_in_its_box(found, key):
    points = np.concatenate(found[key]) if key == "polygons" else np.array(found[key])
    points = points[points[:, 2] > 0.5, :2] if key == "keypoints" else points
    low, high = np.reshape(found["box"], (2, 2))
    return len(points) and ((points.mean(axis=0) >= low) & (points.mean(axis=0) <= high)).all()


@pytest.mark.parametrize("key", SHAPES)
def test_a_shape_stays_with_its_box_through_tiles_a_tracker_a_filter_and_a_cascade(assets, means, key):
    model, photo = SHAPES[key]
    config = f"""
        sources: {{s: {{uri: {assets / photo}}}}}
        graph:
          found: {{model: {assets / "models" / model}, tiles: 2x1, threshold: 0.25, backend: openvino, publish: true}}
          tracks: {{type: track, input: found}}
          large: {{type: filter, input: tracks, min_score: 0.7}}
          colour: {{model: means.onnx, input: large, of: all}}
    """
    (record,) = cli("run", write("c.yaml", config), "--save", "out").records
    rows = record["results"]["large"]["detections"]
    assert len(rows) > 2
    assert all(lies_in_its_box(each, key) and each["track_id"] and each["results"]["colour"] for each in rows)
    whole = edgeinfer.load(assets / "models" / model, threshold=0.8).predict(assets / photo)
    tiled = np.array([each["box"] for each in record["results"]["found"]["detections"]])
    copies = (overlaps(whole.boxes, tiled) > 0.7).sum(axis=1)
    assert copies.max() == 1
    assert copies.mean() > 0.8  # The aerial model itself misses a tenth of its lorries in an enlarged tile.


@pytest.mark.parametrize("key", SHAPES)
def test_a_shape_is_drawn_and_its_model_is_packed(assets, key):
    model, photo = SHAPES[key]
    save("a.png", before := read_picture(assets / photo))
    cli("pack", assets / "models" / model, "--picture", "a.png", "--out", "bundle")
    (record,) = cli("predict", "bundle", "a.png", "--save", "out").records
    found = record["results"]["model"]["detections"][0]
    (saved,) = Path("out").iterdir()
    left, top, right, bottom = map(round, found["box"])
    inside = np.s_[top + 4 : bottom - 4, left + 4 : right - 4]
    assert (np.abs(np.array(Image.open(saved), int) - before)[inside].max(axis=2) > 40).mean() > 0.02


def test_a_reader_is_packed_with_its_dictionary(assets):
    word = assets / "data/words/1002_1.jpg"
    cli("pack", assets / "models/ch_PP-OCRv4_rec_infer.onnx", "--picture", word, "--out", "bundle")
    (record,) = cli("predict", "bundle", word).records
    assert record["results"]["model"]["text"] == "PRIVATE"


def test_movenet_on_a_detectors_crops_agrees_with_a_pose_model(assets):
    config = f"""
        sources: {{s: {{uri: {assets / PEOPLE}}}}}
        graph:
          people: {{model: {assets}/models/yolo11n-pose.onnx, threshold: 0.6, backend: onnxruntime}}
          pose: {{model: {assets}/models/movenet_single_pose_lightning_ptq.tflite, input: people, of: person, backend: tflite}}
    """
    (record,) = cli("run", write("c.yaml", config)).records
    people = record["results"]["people"]["detections"]
    assert len(people) == 3
    for person in people:
        (pose,) = person["results"]["pose"]["detections"]
        apart = np.hypot(*np.subtract(pose["keypoints"], person["keypoints"])[:, :2].T)
        assert np.median(apart) < 0.05 * (person["box"][3] - person["box"][1])
