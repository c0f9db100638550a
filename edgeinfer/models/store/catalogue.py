"""Models that can be downloaded by name. Each comes from its maker, under Apache-2.0."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

COCO_LABELS = tuple(
    name.replace("_", " ")
    for name in """
    person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign
    parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella handbag tie
    suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard surfboard
    tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple sandwich orange broccoli carrot
    hot_dog pizza donut cake chair couch potted_plant bed dining_table toilet tv laptop mouse remote keyboard
    cell_phone microwave oven toaster sink refrigerator book clock vase scissors teddy_bear hair_drier toothbrush
    """.split()
)


@cache
def imagenet_labels() -> tuple[str, ...]:
    return tuple(Path(__file__).with_name("imagenet.txt").read_text(encoding="utf-8").splitlines())


@dataclass(frozen=True)
class CatalogueModel:
    about: str
    address: str
    sha256: str
    facts: Mapping[str, Any] = field(default_factory=dict)
    """What the file doesn't say of itself."""

    @property
    def file_name(self) -> str:
        return self.address.rpartition("/")[2]


_YOLOX = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
_YOLOX_FACTS = {"family": "yolox", "labels": COCO_LABELS}

CATALOGUE = {
    "yolox-nano": CatalogueModel(
        "Megvii's smallest COCO detector (ONNX)",
        f"{_YOLOX}/yolox_nano.onnx",
        "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
        _YOLOX_FACTS,
    ),
    "yolox-tiny": CatalogueModel(
        "A slower and more accurate COCO detector from Megvii (ONNX)",
        f"{_YOLOX}/yolox_tiny.onnx",
        "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7",
        _YOLOX_FACTS,
    ),
    "ssd-mobilenet-v1": CatalogueModel(
        "Google's 8-bit COCO detector (TFLite)",
        "https://raw.githubusercontent.com/tensorflow/tflite-support/dd3362ea685bb7ab1f7268c81ec567d3b720ae57/"
        "tensorflow_lite_support/cc/test/testdata/task/vision/coco_ssd_mobilenet_v1_1.0_quant_2018_06_29.tflite",
        "61d598093ed03ed41aa47c3a39a28ac01e960d6a810a5419b9a5016a1e9c469b",
    ),
    "mobilenet-v2": CatalogueModel(
        "Google's 8-bit ImageNet classifier (TFLite)",
        "https://raw.githubusercontent.com/google-coral/test_data/104342d2d3480b3e66203073dac24f4e2dbb4c41/"
        "mobilenet_v2_1.0_224_quant.tflite",
        "7aad0c74c5e3c06e5eb3c827e13304fdd68a83da6087d92ee169c24ff9fd4776",
    ),
}
