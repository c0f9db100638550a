"""Every setting of a run. What the user leaves out is settled by the data, and then recorded."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BeforeValidator, Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from edgeinfer.api import Fraction, OneOrMore, PluginOptions, base_folder
from edgeinfer.documents.problems import Key, Problems
from edgeinfer.documents.validation import validate
from edgeinfer.documents.yaml_reader import read_yaml
from edgeinfer.documents.yaml_writer import yaml_text
from edgeinfer.models.metadata.options import InputSize
from edgeinfer.vision.placement import ResizeMode

FORMAT = 1

Format = Literal["onnx", "openvino", "tflite", "ncnn"]
Positive = Annotated[float, Field(gt=0)]


class Interval(NamedTuple):
    amount: float
    unit: Literal["epochs", "seconds"]

    def __str__(self) -> str:
        return f"{self.amount:g} {self.unit}"


def _interval(value: Any) -> Interval:
    found = re.fullmatch(r"(\d*\.?\d+)\s*(e|epochs?|s|seconds?|m|min|minutes?)", str(value).strip())
    if not (found and float(found[1])):
        raise ValueError("expected a number and its unit, such as `2 epochs`, `30 s` or `5 min`")
    unit = found[2][0]
    return Interval(float(found[1]) * (60 if unit == "m" else 1), "epochs" if unit == "e" else "seconds")


def _beside_the_recipe(value: Any, info: ValidationInfo) -> Any:
    """Makes an existing path absolute, so that the run can be resumed from another folder. A name is left as it is."""
    if not isinstance(value, str) or value in ("mlp", "lenet", "cnn", "tiny"):
        return value
    path = base_folder(info) / Path(value).expanduser()
    return str(path.absolute()) if path.exists() else value


Every = Annotated[Interval, PlainValidator(_interval), PlainSerializer(str)]
NameOrPath = Annotated[str, BeforeValidator(_beside_the_recipe)]


class Outputs(PluginOptions):
    formats: OneOrMore[Format] = ["onnx", "openvino", "tflite"]  # noqa: RUF012
    precisions: OneOrMore[Literal["f32", "int8"]] = ["f32", "int8"]  # noqa: RUF012


class Recipe(Outputs):
    """The flags of `edgeinfer train` describe these keys."""

    format: Annotated[int, Field(ge=FORMAT, le=FORMAT)] = FORMAT

    task: Literal["anomaly"] | None = None
    label_key: str | None = None
    extra_inputs: OneOrMore[str] | None = None
    val_fraction: Annotated[float, Field(gt=0, le=0.5)] | None = None
    seed: int = Field(default=0, ge=0, lt=1 << 32)

    model: NameOrPath | None = None
    start_from: NameOrPath | None = None
    scratch: bool = False
    width: Annotated[int, Field(ge=4, le=256)] | None = None
    input_size: Annotated[InputSize, PlainSerializer(str)] | None = None
    resize: ResizeMode | None = None
    color: Literal["rgb", "grey"] | None = None

    minutes: Positive | None = None
    epochs: Positive | None = None
    batch: Annotated[int, Field(ge=1)] | None = None
    optimizer: Literal["sgd", "adamw", "muon"] | None = None
    lr: Positive | None = None
    momentum: Annotated[float, Field(ge=0, lt=1)] = 0.9
    weight_decay: Annotated[float, Field(ge=0)] | None = None
    schedule: Literal["linear", "constant"] = "linear"
    label_smoothing: Fraction | None = None
    freeze: Fraction | None = None
    augment: list[dict[str, Any]] | None = None
    eval_every: Every | None = None
    checkpoint_every: Every | None = None

    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    workers: int = Field(default=1, ge=1, le=64)

    @model_validator(mode="after")
    def _has_one_start(self) -> Recipe:
        if self.scratch and self.start_from:
            raise ValueError("--scratch and --from contradict each other; keep one")
        return self

    def given(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in self.model_fields_set}

    def with_defaults(self, **defaults: Any) -> Recipe:
        return self.model_copy(update={key: value for key, value in defaults.items() if getattr(self, key) is None})

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def as_text(self) -> str:
        return yaml_text(self.as_data())


def check_recipe(keys: Any, problems: Problems | None = None) -> Recipe:
    """Raises `ConfigError`."""
    problems = problems or Problems()
    if isinstance(keys, Mapping) and str(keys.get("format", FORMAT)) != str(FORMAT):
        problems.add(("format",), f"this edgeinfer reads format {FORMAT} only; upgrade it")
        problems.raise_if_any()
    recipe = validate(Recipe, keys, problems)
    steps = None
    if isinstance(keys, Mapping) and keys.get("augment") and not problems.within(("augment",)):
        steps = _checked_transforms(keys["augment"], problems, ("augment",))
    problems.raise_if_any()
    assert recipe
    return recipe.model_copy(update={"augment": steps}) if steps else recipe


def read_recipe(path: Path) -> Recipe:
    """A file that is only a list is an augmentation graph."""
    document = read_yaml(path)
    document.require_values()
    if not isinstance(document.data, list):
        return check_recipe(document.data or {}, document.problems)
    steps = _checked_transforms(document.data, document.problems, ())
    document.problems.raise_if_any()
    return Recipe(augment=steps)


def _checked_transforms(data: Any, problems: Problems, key: Key) -> list[dict[str, Any]]:
    """The steps as plain data, with YAML's strings converted to numbers."""
    from edgeinfer.training.data.augmentation import read_transforms

    return [step.model_dump(mode="json", exclude_unset=True) for step in read_transforms(data, problems, key)]
