"""Each built-in decoder passes the public suite on a tiny model, and the common ones on a real model too."""

from types import MappingProxyType

import numpy as np
import pytest

import edgeinfer
from edgeinfer.api import ModelError
from edgeinfer.testing import DecoderContract
from tests.support.graphs import constant_model, v8_head
from tests.support.media import plain

SIDE, STRIDES, CELLS = 96, (8, 16, 32), 189


def table(rows, *first_row):
    made = np.zeros((1, rows, len(first_row)), np.float32)
    made[0, 0] = first_row
    return made


def maps(*channels):
    """For each stride, a map with each of these numbers of channels, in which one cell stands out."""
    made = [np.full((1, SIDE // step, SIDE // step, n), -20, np.float32) for step in STRIDES for n in channels]
    for each in made:
        each[0, 1, 1] = 1
    return made


class Family(DecoderContract):
    """Set `family`, and the `outputs` that its model always gives."""

    options = MappingProxyType({})

    @pytest.fixture
    def model(self):
        path = constant_model("m.onnx", *self.outputs, size=(SIDE, SIDE))
        return edgeinfer.load(path, family=self.family, normalize="unit", backend="onnxruntime", **self.options)


class TestClassifier(Family):
    family, outputs = "classifier", ([[0.1, 0.7, 0.2]],)


class TestEmbedding(Family):
    family, outputs = "embedding", ([[0.5, -2, 3]],)

    def test_outputs_of_another_shape_are_refused(self):
        """Any output is an embedding, so this family refuses one only by never being inferred."""
        path = constant_model("odd.onnx", np.ones((1, 3, 5, 7, 2)), size=(SIDE, SIDE))
        with pytest.raises(ModelError, match="--family NAME"):
            edgeinfer.load(path, normalize="unit")
        assert len(edgeinfer.load(path, family=self.family, normalize="unit").predict(plain()).vector) == 210


class TestSsd(Family):
    family, outputs = "ssd", ([[[0.25, 0.1, 0.75, 0.5], [0, 0, 1, 1]]], [[2, 0]], [[0.8, 0]], [1])


class TestYoloV2(Family):
    family, outputs = "yolov2", (np.ones((1, 5 * (5 + 2), 3, 3)),)


class TestYoloV5(Family):
    family, outputs = "yolov5", (table(3 * CELLS, 40, 40, 20, 20, 0.9, 0.1, 0.8),)


class TestYoloV8(Family):
    family, outputs = "yolov8", (v8_head([(10, 20, 30, 60, 0.9, 1)], 2, CELLS),)


class TestYoloX(Family):
    family, outputs = "yolox", (table(CELLS, 0.5, 0.5, 1, 1, 0.9, 0.1, 0.8),)


class TestYoloEndToEnd(Family):
    family, outputs = "yolo-e2e", (table(300, 10, 20, 30, 60, 0.9, 1),)


class TestYoloTasks(DecoderContract):
    @pytest.fixture(params=["segment", "pose", "obb"])
    def task(self, request):
        return request.param

    @pytest.fixture(params=["yolov8", "yolo-e2e"])
    def model(self, request, task):
        extras = {"segment": [1] * 32, "pose": [20, 30, 0.9], "obb": [0.5]}[task]
        raw, finished = (
            table(CELLS, 20, 40, 20, 40, 0.9, *extras).swapaxes(1, 2),
            table(300, 10, 20, 30, 60, 0.9, 0, *extras),
        )
        prototypes = [np.random.default_rng(0).normal(size=(1, 32, 24, 24))] * (task == "segment")
        path = constant_model("m.onnx", raw if request.param == "yolov8" else finished, *prototypes, size=(SIDE, SIDE))
        return edgeinfer.load(path, family=request.param, task=task, backend="onnxruntime")


class TestYoloNas(Family):
    family, outputs = "yolo-nas", (table(CELLS, 10, 20, 30, 60), table(CELLS, 0.1, 0.8))


class TestYoloWithNms(Family):
    family, outputs = "yolo-nms", ([[0, 10, 20, 30, 60, 1, 0.9]] * 2,)


class TestYoloV5Heads(Family):
    family, outputs = "yolov5-heads", tuple(np.stack([each] * 3, axis=1) for each in maps(7))


class TestFastestV2(Family):
    family, outputs = "fastestv2", tuple(maps(17)[1:])


class TestDetectionOutput(Family):
    family, outputs = "detection-output", ([[[[0, 1, 0.9, 0.1, 0.2, 0.3, 0.6], [-1] * 7]]],)


class TestUltraFace(Family):
    family, outputs = "ultraface", (table(20, 0.1, 0.9), table(20, 0.1, 0.2, 0.3, 0.6))


class TestFomo(Family):
    family, outputs = "fomo", (np.eye(2)[np.eye(12, dtype=int)][None],)


class TestDetr(Family):
    family, outputs = "detr", (table(100, 9, 0, 0) + np.array([0, 0, 5]), table(100, 0.5, 0.5, 0.2, 0.4))


class TestMoveNet(Family):
    family, outputs = "movenet", (np.linspace(0.2, 0.8, 51).reshape(1, 1, 17, 3),)


class TestTextRegions(Family):
    family, outputs = "text-regions", (np.pad(np.ones((8, 48)), ((44, 44), (24, 24)))[None, None],)


class TestCtc(Family):
    family, outputs = "ctc", (np.eye(4)[None],)
    options = MappingProxyType({"dictionary": ["a", "b", "c"]})


class TestTextSlots(TestCtc):
    family, outputs = "text-slots", (np.eye(3)[None, :2],)


class TestYoloV8Maps(Family):
    family, outputs = "yolov8-maps", maps(64, 2)


class TestYoloEndToEndMaps(Family):
    family, outputs = "yolo-e2e-maps", maps(4, 2)


class TestYoloXMaps(Family):
    family, outputs = "yolox-maps", maps(4, 1, 2)


class TestRealModels(DecoderContract):
    @pytest.fixture(
        params=[
            "mobilenet_v1_0.25_224_float.tflite",
            "ssd_mobilenet_v1_quant.tflite",
            "yolo11n_320.onnx",
            "yolo26n.onnx",
            "yolov5n-fp16.tflite",
            "yolox_nano.onnx",
        ]
    )
    def model(self, assets, request):
        return edgeinfer.load(assets / "models" / request.param)


class TestAnomaly(Family):
    family, outputs = "anomaly", ([[[0.5, 0.5], [2, 0.5]]],)
