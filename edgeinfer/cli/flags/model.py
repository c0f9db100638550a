"""The flags that every command with a MODEL takes. They are the keys of a model node."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edgeinfer.cli.flags.groups import Command, Flag, with_flags, wrong_usage

if TYPE_CHECKING:
    from edgeinfer.models.metadata.options import ModelOptions

ENGINE = "Engine"
CARD = "Model card, for what the model file doesn't state"
RESULTS = "Results"
VIEW = "What the model sees"

_FLAGS: dict[str, list[Flag]] = {
    ENGINE: [
        ("backend", str, "NAME", "The engine: auto, onnxruntime, openvino, tflite or ncnn."),
        ("device", str, "NAME", "auto, cpu, cuda, tensorrt, gpu, npu or edgetpu, with an optional :INDEX."),
        ("precision", str, "NAME", "auto, f32, f16, bf16 or int8."),
        ("threads", int, "N", "Threads for each inference."),
    ],
    CARD: [
        ("family", str, "NAME", "The decoder, such as classifier, yolov8, ssd or detr. `doctor` lists all."),
        ("task", str, "NAME", "detect, segment, pose or obb, for the families yolov8 and yolo-e2e."),
        ("keypoints", str, "N|A,B", "The number of a pose model's points, or their names."),
        ("normalize", str, "NAME", "How pixels are scaled: imagenet, unit, signed or raw."),
        ("labels", str, "FILE", "A file of class names, or `coco` or `imagenet`."),
        ("label_offset", int, "N", "Class id C takes its name from row C + N of the labels."),
        ("dictionary", str, "FILE", "An OCR model's characters, one on each line."),
        ("input_size", str, "WxH", "The input size, for a model that accepts any size."),
        ("resize", str, "MODE", "letterbox, letterbox-corner, stretch, center-crop, line or own-size."),
        ("color", str, "NAME", "The input's channels: rgb, bgr or grey."),
        ("layout", str, "NAME", "The input's axis order: nchw or nhwc."),
        ("box_units", str, "NAME", "The units of the output boxes: pixels or normalized."),
        ("values", list[str], "NAME=NUMBER", "A constant for an extra input. It overrides each file's EXIF."),
    ],
    RESULTS: [
        ("threshold", float, "SCORE", "The lowest score kept. Default: 0.25, or 0 for a classifier."),
        ("iou", float, "RATIO", "Overlap above which the weaker box is dropped. Default: 0.65, or the family's own."),
        ("agnostic_nms", bool, "", "Let boxes of different classes suppress each other."),
        ("classes", list[str], "A,B", "Keep only these classes, by name or id."),
        ("top_k", int, "N", "How many classes a classifier reports. Default: 5."),
    ],
    VIEW: [
        ("region", str, "X1,Y1,X2,Y2", "Run the model on this part of the frame only, in fractions from 0 to 1."),
        ("tiles", str, "auto|CxR", "Also run a detector on overlapping tiles, for small objects."),
    ],
}


def with_model_flags(*groups: str) -> Callable[[Command], Command]:
    return with_flags({group: _FLAGS[group] for group in groups})


def keys_of(group: str) -> list[str]:
    return [key for key, *_ in _FLAGS[group]]


def model_options(flags: dict[str, Any]) -> ModelOptions:
    """An invalid flag value is a usage error. An unusable label or dictionary file is a `ConfigError`."""
    from edgeinfer.api import ConfigError
    from edgeinfer.models.load import check_options

    try:
        check_options({key: value for key, value in flags.items() if key not in ("labels", "dictionary")})
    except ConfigError as error:
        raise wrong_usage(error) from None
    return check_options(flags)
