"""Real models reach their floors on every backend that the docs' table says can load them."""

import re
from pathlib import Path

import numpy as np
import pytest

import edgeinfer
from edgeinfer.api import ModelError
from edgeinfer.api.boxes import overlaps
from edgeinfer.registry import Registry
from tests.support import coco
from tests.support.commands import ROOT, cli

COCO_LABELS = ("--labels", "coco80.txt")
# Each floor is an independent decoder's score, less a margin. Only files that say nothing of themselves get flags.
MODELS = {
    "yolov8n.onnx": ("yolov8", 0.389, ()),
    "yolo11n_320.onnx": ("yolov8", 0.317, ()),
    "yolo26n.onnx": ("yolo-e2e", 0.417, ()),
    "yolo26n_int8.onnx": ("yolo-e2e", 0.415, ()),
    "yolov8n_full_integer_quant.tflite": ("yolov8", 0.361, ()),
    "yolo11n_int8.tflite": ("yolov8", 0.356, ()),
    "yolov5n-fp16.tflite": ("yolov5", 0.322, COCO_LABELS),
    "yolox_nano.onnx": ("yolox", 0.322, COCO_LABELS),
    "yolox_nano_float16_quantize.tflite": ("yolox", 0.322, COCO_LABELS),
    "ssd_mobilenet_v1_quant.tflite": ("ssd", 0.215, ()),
    "mobilenet_v2_1.0_224_quant.tflite": ("classifier", 0.79, ()),
    "mobilenet_v1_0.25_224_float.tflite": ("classifier", 0.535, ()),
    "mobilenet_v2_uint8.onnx": ("classifier", 0.635, ("--normalize", "imagenet")),
    "mobilenet_v1_1.0_224_quant_embedding_extractor.tflite": ("embedding", None, ()),
}
# Scoring these takes minutes on some processors, so without --exhaustive they only have to find a scene's people.
SLOW = {
    ("yolo26n_int8.onnx", "onnxruntime"),
    ("yolo26n_int8.onnx", "openvino"),
    ("yolo11n_int8.tflite", "tflite"),
    ("yolov8n_full_integer_quant.tflite", "openvino"),
    ("yolov5n-fp16.tflite", "openvino"),
}
BACKENDS = ("onnxruntime", "openvino", "tflite")


def documented():
    """For each file and backend: the family and format of its row, and its cell."""
    text = (ROOT / "docs/reference/models.md").read_text()
    rows = [
        [cell.strip(" `") for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if re.match(r"\| `[\w-]+` \| (ONNX|TFLite)", line)
    ]
    return {
        (row[2], backend): (row[0], row[1], cell)
        for row in rows
        for backend, cell in zip(BACKENDS, row[3:], strict=True)
    }


def test_the_tables_have_every_family_and_their_models_are_there(assets):
    table, families = (
        documented(),
        (ROOT / "docs/reference/models.md").read_text().split("| `family` | Models |")[1].split("\n\n")[0],
    )
    assert set(re.findall(r"(?m)^\| `(.*?)`", families)) == {each.removesuffix("-maps") for each in Registry().decoders}
    assert {path.name for path in (assets / "models").iterdir()} >= set(MODELS)
    for name, (family, _, _) in MODELS.items():
        assert table[name, "openvino"][:2] == (family, {".onnx": "ONNX", ".tflite": "TFLite"}[Path(name).suffix])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("name", MODELS)
def test_the_floor_and_the_table(assets, name, backend, pytestconfig):
    family, floor, flags = MODELS[name]
    model, cell = assets / "models" / name, documented()[name, backend][2]
    flags = [assets / "labels" / flag if flag.endswith(".txt") else flag for flag in flags]
    if cell == "no":
        with pytest.raises(ModelError, match="Use backend"):
            edgeinfer.load(model, backend=backend)
    elif family == "embedding":
        assert cell == "yes"
        assert nearest_neighbour_accuracy(edgeinfer.load(model, backend=backend, family=family), assets) > 0.8
    elif (name, backend) in SLOW and not pytestconfig.getoption("--exhaustive"):
        (record,) = cli(
            "predict", model, assets / "video/vtest.avi", "--frames", 1, "--backend", backend, *flags
        ).records
        people = [each["box"] for each in record["results"]["model"]["detections"] if each["label"] == "person"]
        truth = np.loadtxt(assets / "video/vtest.gt.txt", delimiter=",", max_rows=3)[:, 2:6]
        truth[:, 2:] += truth[:, :2]
        assert overlaps(truth, np.array(people)).max(axis=1).min() > 0.5
    else:
        measured = (top1 if family == "classifier" else mean_ap)(assets, model, "--backend", backend, *flags)
        print(f"measured: {name} {backend} {measured:.3f}")
        assert measured >= floor
        # 8-bit arithmetic differs between processors, and is more exact on those with VNNI.
        assert -0.02 <= measured - float(cell) <= (0.05 if re.search("int8|quant", name) else 0.02)


def mean_ap(assets, model, *flags):
    records = cli("predict", model, assets / "data/coco128/images", "--threshold", 0.01, *flags).records
    assert len(records) == 128
    return coco.score(coco.coco128(assets / "data/coco128"), records)[0]


def top1(assets, model, *flags):
    background = cli("inspect", model, *flags).report["classes"] - 1000
    records = cli("predict", model, assets / "data/imagenet200", *flags).records
    assert len(records) == 200
    return np.mean(
        [
            each["results"]["model"]["classes"][0]["class_id"] - background == int(Path(each["file"]).name[:3])
            for each in records
        ]
    )


def nearest_neighbour_accuracy(model, assets):
    files = sorted((assets / "data/ants-bees/val").glob("*/*.jpg"))
    vectors = np.array([model.predict(file).vector for file in files])
    assert vectors.shape[1] == 1024
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 2 * np.eye(len(files))).argmax(axis=1)
    return np.mean([file.parent == files[other].parent for file, other in zip(files, nearest, strict=True)])
