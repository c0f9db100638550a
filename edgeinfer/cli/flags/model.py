"""The flags that every command with a MODEL takes. They are the keys of a model node."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from edgeinfer.cli.flags.groups import Command, Flag, with_flags, wrong_usage

if TYPE_CHECKING:
    from edgeinfer.models.metadata.options import ModelOptions

ENGINE = "Engine"
CARD = "What the model doesn't say of itself"
RESULTS = "Results"
VIEW = "What the model sees"

_FLAGS: dict[str, list[Flag]] = {
    ENGINE: [
        ("backend", str, "NAME", "auto, onnxruntime, openvino, tflite or ncnn."),
        ("device", str, "NAME", "auto, cpu, cuda, tensorrt, gpu, npu or edgetpu, perhaps with :INDEX."),
        ("precision", str, "NAME", "auto, f32, f16, bf16 or int8."),
        ("threads", int, "N", "Threads for each inference."),
    ],
    CARD: [
        ("family", str, "NAME", "Such as classifier, yolov8, yolo-e2e, ssd, detr or ctc. `doctor` lists all."),
        ("task", str, "NAME", "detect, segment, pose or obb, for the families yolov8 and yolo-e2e."),
        ("keypoints", str, "N|A,B", "The number of a pose model's points, or their names."),
        ("normalize", str, "NAME", "How pixels are scaled: imagenet, unit, signed or raw."),
        ("labels", str, "FILE", "The class names, or `coco` or `imagenet`."),
        ("label_offset", int, "N", "Class C is named by row C + N."),
        ("dictionary", str, "FILE", "A text reader's characters, one on each line."),
        ("input_size", str, "WxH", "For a model that takes any size."),
        ("resize", str, "MODE", "letterbox, letterbox-corner, stretch, center-crop, line or own-size."),
        ("color", str, "NAME", "rgb, bgr or grey."),
        ("layout", str, "NAME", "nchw or nhwc."),
        ("box_units", str, "NAME", "pixels or normalized."),
        ("values", list[str], "NAME=NUMBER", "A constant for an extra input, in place of each file's EXIF."),
    ],
    RESULTS: [
        ("threshold", float, "SCORE", "The lowest score kept. Default: 0.25, or 0 for a classifier."),
        ("iou", float, "RATIO", "Of two boxes that overlap more, the weaker goes. Default: 0.65, or the family's own."),
        ("agnostic_nms", bool, "", "Let boxes of different classes suppress each other."),
        ("classes", list[str], "A,B", "Keep only these, by name or id."),
        ("top_k", int, "N", "How many classes a classifier reports. Default: 5."),
    ],
    VIEW: [
        ("region", str, "X1,Y1,X2,Y2", "See only this part of the frame, in fractions of it."),
        ("tiles", str, "auto|CxR", "Also run a detector on overlapping tiles, for small objects."),
    ],
}


def with_model_flags(*groups: str) -> Callable[[Command], Command]:
    return with_flags({group: _FLAGS[group] for group in groups})


def keys_of(group: str) -> list[str]:
    return [key for key, *_ in _FLAGS[group]]


def model_options(flags: dict[str, Any]) -> ModelOptions:
    """A flag with a senseless value is wrong usage. A label file that can't be used is a refusal."""
    from edgeinfer.api import ConfigError
    from edgeinfer.models.load import check_options

    try:
        check_options({key: value for key, value in flags.items() if key not in ("labels", "dictionary")})
    except ConfigError as error:
        raise wrong_usage(error) from None
    return check_options(flags)
