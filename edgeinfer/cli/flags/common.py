"""The arguments and flags that several commands take, so that all of them spell and explain each alike."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", readable=False, help="The YAML config.")]
ModelArgument = Annotated[
    str,
    typer.Argument(
        metavar="MODEL", help="A model file, an OpenVINO folder, a bundle, a catalogue name or hf://OWNER/REPO/FILE."
    ),
]
DataArgument = Annotated[
    Path,
    typer.Argument(
        metavar="DATA",
        help="Classes as folders, IDX, CIFAR or ImageNet batches or EXIF labels; or YOLO, COCO or VOC boxes.",
    ),
]
BundleFlag = Annotated[Path, typer.Option(metavar="DIR", help="The folder to write the bundle to.")]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON even on a terminal. A pipe gets JSON by default.")]
LabelKeyFlag = Annotated[str | None, typer.Option(metavar="KEY", help="The EXIF key that holds each photo's label.")]
MqttFlag = Annotated[str | None, typer.Option(metavar="URI", help="Publish to this broker, such as mqtt://localhost.")]
SplitFlag = Annotated[
    str | None, typer.Option(metavar="NAME", help="The data set's split to use. Default: test, else val, else all.")
]
