"""The flags that every command with a MODEL takes. They are the keys of a model node."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from edgeinfer.models.options import ModelOptions

ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A model file, an OpenVINO folder, a bundle, a catalogue name or hf://OWNER/REPO/FILE."
    ),
]

ENGINE = "Engine"
CARD = "What the model doesn't say of itself"
RESULTS = "Results"
VIEW = "What the model sees"

_FLAGS: dict[str, list[tuple[str, Any, str, str]]] = {
    ENGINE: [
        ("backend", str, "NAME", "auto, onnxruntime, openvino or tflite."),
        ("device", str, "NAME", "auto, cpu, cuda, tensorrt, gpu, npu or edgetpu, perhaps with :INDEX."),
        ("precision", str, "NAME", "auto, f32, f16, bf16 or int8."),
        ("threads", int, "N", "Threads for each inference."),
    ],
    CARD: [
        ("family", str, "NAME", "classifier, embedding, ssd, yolo-e2e, yolov2, yolov5, yolov8 or yolox."),
        ("normalize", str, "NAME", "How pixels are scaled: imagenet, unit, signed or raw."),
        ("labels", str, "FILE", "The class names."),
        ("label_offset", int, "N", "Class C is named by row C + N."),
        ("input_size", str, "WxH", "For a model that takes any size."),
        ("resize", str, "MODE", "letterbox, letterbox-corner, stretch or center-crop."),
        ("color", str, "ORDER", "rgb, bgr or grey."),
        ("layout", str, "NAME", "nchw or nhwc."),
        ("box_units", str, "NAME", "pixels or normalized."),
    ],
    RESULTS: [
        ("threshold", float, "SCORE", "The lowest score kept. Default: 0.25, or 0 for a classifier."),
        ("iou", float, "RATIO", "Of two boxes that overlap more, the weaker goes. Default: 0.65."),
        ("agnostic_nms", bool, "", "Let boxes of different classes suppress each other."),
        ("classes", list[str], "A,B", "Keep only these, by name or id."),
        ("top_k", int, "N", "How many classes a classifier reports. Default: 5."),
    ],
    VIEW: [
        ("region", str, "X1,Y1,X2,Y2", "See only this part of the frame, in fractions of it."),
        ("tiles", str, "auto|CxR", "Also run a detector on overlapping tiles, for small objects."),
    ],
}

Command = Callable[..., None]


def with_model_flags(*groups: str) -> Callable[[Command], Command]:
    """Adds these groups of flags to a command, which gets the given ones in its parameter `flags`."""

    def decorate(command: Command) -> Command:
        added = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    kind | None,
                    typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel=group),
                ],
            )
            for group in groups
            for name, kind, metavar, text in _FLAGS[group]
        ]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            flags = {each.name: value for each in added if (value := given.pop(each.name)) not in (None, [])}
            if "classes" in flags:
                flags["classes"] = [name.strip() for each in flags["classes"] for name in each.split(",")]
            command(**given, flags=flags)

        own = [each for each in inspect.signature(command, eval_str=True).parameters.values() if each.name != "flags"]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return run

    return decorate


def model_options(flags: dict[str, Any]) -> ModelOptions:
    """A flag with a senseless value is wrong usage. A label file that can't be used is a refusal."""
    from edgeinfer.api import ConfigError
    from edgeinfer.models.loading import check_options

    try:
        check_options({key: value for key, value in flags.items() if key != "labels"})
    except ConfigError as error:
        key, _, message = str(error).partition("\n")[0].partition(": ")
        raise typer.BadParameter(message, param_hint=f"--{key.replace('_', '-')}") from None
    return check_options(flags)
