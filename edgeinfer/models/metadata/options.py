"""The keys of a card, and those that a model node, `predict` and `edgeinfer.load` add to them."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo, WithJsonSchema

from edgeinfer.api import ConfigError, Fraction, OneOrMore, PluginOptions, Point, Size, base_folder
from edgeinfer.documents.dictionaries import read_dictionary
from edgeinfer.documents.labels import labels_from, read_labels
from edgeinfer.documents.problems import Problems
from edgeinfer.documents.validation import validate
from edgeinfer.models.store.catalogue import COCO_LABELS, imagenet_labels
from edgeinfer.vision.placement import FollowingMode, ResizeMode
from edgeinfer.vision.tensorize import Color, Layout

MAX_INPUT_SIDE = 8192

Precision = Literal["auto", "f32", "f16", "bf16", "int8"]


class KnownLabels(tuple[str, ...]):
    """A data set's classes that were asked for by its name, so that any of its usual numberings is meant."""

    __slots__ = ()


class Normalization(PluginOptions):
    """The model is fed (pixel - mean) / std, with pixels from 0 to 255, in its own colour order."""

    mean: OneOrMore[float]
    std: OneOrMore[Annotated[float, Field(gt=0)]]

    def as_card_value(self) -> str | dict[str, Any]:
        return next((name for name, each in normalizations().items() if each == self), None) or self.model_dump()


def normalizations() -> dict[str, Normalization]:
    return {
        "imagenet": Normalization(mean=[123.675, 116.28, 103.53], std=[58.395, 57.12, 57.375]),
        "unit": Normalization(mean=[0], std=[255]),
        "signed": Normalization(mean=[127.5], std=[127.5]),
        "raw": Normalization(mean=[0], std=[1]),
    }


def named_normalization(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value not in (known := normalizations()):
        raise ValueError("expected imagenet, unit, signed, raw, or {mean: [...], std: [...]}")
    return known[value]


def _pair(value: Any) -> Size | None:
    text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    found = re.fullmatch(r"(\d{1,5})\s*[x×]\s*(\d{1,5})", text)
    return Size(int(found[1]), int(found[2])) if found else None


def _size(value: Any) -> Size:
    # Some tools write a list as height and width, so only a caller in Python may give a pair.
    size = None if isinstance(value, list) else _pair(value) or _pair((value, value))
    if size is None:
        raise ValueError("expected WIDTHxHEIGHT, such as 640x384, or one number for a square")
    if not (min(size) >= 1 and max(size) <= MAX_INPUT_SIDE):
        raise ValueError(f"each side must be from 1 to {MAX_INPUT_SIDE}")
    return size


def _labels(value: Any, info: ValidationInfo) -> tuple[str, ...]:
    if not isinstance(value, str | os.PathLike):
        return labels_from(value)
    path = base_folder(info) / Path(value).expanduser()
    if value in ("coco", "imagenet") and not path.is_file():
        return KnownLabels(COCO_LABELS if value == "coco" else imagenet_labels())
    try:
        return read_labels(path)
    except ConfigError as error:
        raise ValueError(str(error)) from None


def _keypoints(value: Any) -> int | tuple[str, ...]:
    if str(value).isdecimal() and int(value) > 0:
        return int(value)
    names = [each.strip() for each in value.split(",")] if isinstance(value, str) and "," in value else value
    if not (isinstance(names, list | tuple) and all(isinstance(each, str) and each for each in names) and names):
        raise ValueError("expected a list of names, or the number of points")
    if len(set(names)) < len(names):
        raise ValueError("each name may appear only once")
    return tuple(names)


def _bone(value: Any) -> tuple[int | str, ...]:
    if not (isinstance(value, list | tuple) and len(value) == 2):
        raise ValueError("expected two points, as in [left_hip, left_knee] or [11, 13]")
    return tuple(int(each) if str(each).isdecimal() else str(each) for each in value)


def _dictionary(value: Any, info: ValidationInfo) -> tuple[str, ...]:
    if isinstance(value, list | tuple) and value and all(isinstance(each, str) and each for each in value):
        return tuple(value)
    if not isinstance(value, str | os.PathLike):
        raise ValueError("expected a file, or a list of characters in quotes")
    try:
        return read_dictionary(base_folder(info) / Path(value).expanduser())
    except ConfigError as error:
        raise ValueError(str(error)) from None


def _tiles(value: Any) -> Size | str:
    if str(value).lower() in ("auto", "true"):
        return "auto"
    if not ((grid := _pair(value)) and all(1 <= each <= 16 for each in grid)):
        raise ValueError("expected auto, or COLUMNSxROWS such as 3x2, each from 1 to 16")
    return grid


def _paired(value: Any) -> Any:
    """Accept a flat x1, y1, x2, y2 as two points."""
    value = value.split(",") if isinstance(value, str) else value
    is_flat = isinstance(value, list | tuple) and len(value) == 4 and not isinstance(value[0], list | tuple)
    return [value[:2], value[2:]] if is_flat else value


def _rectangle(points: list[Point]) -> list[Point]:
    if len(points) != 2 or points[0][0] == points[1][0] or points[0][1] == points[1][1]:
        raise ValueError("expected two opposite corners of a rectangle, as in [[0.1, 0.2], [0.4, 0.9]]")
    (left, right), (top, bottom) = (sorted(each) for each in zip(*points, strict=True))
    return [(left, top), (right, bottom)]


Rectangle = Annotated[list[Point], BeforeValidator(_paired, list[Point] | list[float]), AfterValidator(_rectangle)]
Tiles = Annotated[
    Size | Literal["auto"], PlainValidator(_tiles), WithJsonSchema({"type": ["string", "array", "boolean"]})
]
InputSize = Annotated[Size, PlainValidator(_size), WithJsonSchema({"type": ["string", "integer"]})]
Labels = Annotated[tuple[str, ...], PlainValidator(_labels), WithJsonSchema({"type": ["string", "array", "object"]})]
KeypointNames = Annotated[
    int | tuple[str, ...], PlainValidator(_keypoints), WithJsonSchema({"type": ["array", "integer", "string"]})
]
Bone = Annotated[tuple[int | str, ...], PlainValidator(_bone), WithJsonSchema({"type": "array"})]
Dictionary = Annotated[tuple[str, ...], PlainValidator(_dictionary), WithJsonSchema({"type": ["string", "array"]})]
Normalize = Annotated[
    Normalization,
    BeforeValidator(
        named_normalization, json_schema_input_type=Literal["imagenet", "unit", "signed", "raw"] | Normalization
    ),
]


class ExtraInput(PluginOptions):
    """A number that the model takes beside the picture. It is fed (value - mean) / std."""

    mean: float = 0
    std: float = Field(default=1, gt=0)
    example: float = Field(default=0, description="The value for the warm-up and the self-test.")


class CardKeys(PluginOptions):
    """How a model is fed and decoded. A key that is left out is taken from the next source in precedence."""

    family: str | None = Field(default=None, description="The decoder, such as classifier, yolov8 or ssd.")
    task: str | None = Field(default=None, description="For a YOLO that doesn't say: detect, segment, pose or obb.")
    input_size: InputSize | None = Field(default=None, description="WIDTHxHEIGHT, for a model that takes any size.")
    layout: Layout | None = Field(
        default=None, description="The input's axis order. Needed only if its shape fits both."
    )
    resize: Literal[ResizeMode, FollowingMode] | None = Field(
        default=None, description="How a picture is fitted to the input."
    )
    crop_fraction: Annotated[float, Field(gt=0, le=1)] | None = Field(
        default=None, description="The share of the shorter side that center-crop keeps."
    )
    color: Color | None = Field(default=None, description="The channels that the model takes.")
    normalize: Normalize | None = Field(default=None, description="How pixels from 0 to 255 are scaled.")
    box_units: Literal["pixels", "normalized"] | None = Field(
        default=None, description="The units of the boxes in a detector's output."
    )
    activation: Literal["softmax", "sigmoid", "none"] | None = Field(
        default=None, description="What turns a classifier's output into probabilities."
    )
    labels: Labels | None = Field(
        default=None, description="A label file, `coco`, `imagenet`, or the names themselves."
    )
    label_offset: Annotated[int, Field(ge=-1000, le=1000)] | None = Field(
        default=None, description="Class N is named by row N + label_offset."
    )
    keypoints: KeypointNames | None = Field(
        default=None, description="The names of a pose model's points, in its order, or else their number."
    )
    skeleton: tuple[Bone, ...] | None = Field(
        default=None, description="The pairs of points that are drawn joined, by name or by number from 0."
    )
    dictionary: Dictionary | None = Field(
        default=None, description="A text reader's characters: a file with one on each line, or a list."
    )
    threshold: Fraction | None = Field(
        default=None, description="The lowest score kept. Default: 0.25, or 0 for classes."
    )
    extra_inputs: dict[str, ExtraInput] | None = Field(
        default=None, description="The numbers in the model's second input, in order."
    )
    decoder_options: dict[str, Any] | None = Field(default=None, description="Options specific to the model's family.")

    def stated(self) -> dict[str, Any]:
        return {key: value for key in CardKeys.model_fields if (value := getattr(self, key)) is not None}


class ModelOptions(CardKeys):
    backend: str = Field(default="auto", description="auto, onnxruntime, openvino, tflite, ncnn, or a plugin.")
    device: str = Field(default="auto", pattern=r"^[a-z][a-z0-9_-]*(:\d+)?$", description="Such as cpu, cuda:1 or npu.")
    precision: Precision = Field(
        default="auto", description="The arithmetic precision. An unavailable one is an error."
    )
    threads: Annotated[int, Field(ge=1, le=256)] | None = Field(
        default=None, description="Threads per inference. Default: the usable cores, shared among the workers."
    )
    backend_options: dict[str, Any] = Field(default={}, description="Options specific to the backend.")
    iou: Fraction | None = Field(
        default=None,
        description="NMS drops the weaker of two boxes whose IoU is above this. Default: 0.65, or the family's own.",
    )
    agnostic_nms: bool = Field(default=False, description="Let boxes of different classes suppress each other.")
    max_detections: int = Field(default=300, ge=1, description="The most boxes kept. At most the 5,000 best enter NMS.")
    classes: OneOrMore[str] | None = Field(default=None, description="Keep only these classes, by name or id.")
    top_k: int = Field(default=5, ge=1, description="How many classes a classifier reports.")
    values: dict[str, float] = Field(default={}, description="Constants for extra inputs. They override a file's EXIF.")
    region: Rectangle | None = Field(default=None, description="See only this part of the frame: two opposite corners.")
    tiles: Tiles | None = Field(default=None, description="Also run on overlapping tiles: `auto`, or COLUMNSxROWS.")
    tile_overlap: float = Field(
        default=0.2, ge=0, le=0.5, description="The share of a tile that its neighbour sees too."
    )


class OptionError(ConfigError):
    """A fault that lies in one option, so that a config can point to its line."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(f"{key}: {message}")
        self.key, self.message = key, message


def nested_options(kind: type[PluginOptions], values: Mapping[str, Any], key: str) -> PluginOptions:
    """A plugin's own keys, which can be checked only once it is known which plugin takes them."""
    problems = Problems()
    options = validate(kind, values, problems)
    if options is None:
        raise OptionError(key, "; ".join(map(problems.format, problems.found)))
    return options
