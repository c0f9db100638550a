"""A vision daemon for small Linux boxes. As a library: `edgeinfer.load(model).predict(image)`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, TypeVar, overload

if TYPE_CHECKING:
    from collections.abc import Mapping

    from PIL import Image

    from edgeinfer.api import Frame, Result
    from edgeinfer.library.model import LoadedModel
    from edgeinfer.library.records import Records
    from edgeinfer.vision.pictures import AnyImage

    R = TypeVar("R", bound=Result)

__all__ = ["__version__", "draw", "load", "run"]
__version__ = "0.2.0"

# ONNX Runtime and OpenVINO send telemetry on import, before their own opt-out calls could run.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENVINO_TELEMETRY_OPTOUT"] = "1"


@overload
def load(model: str | os.PathLike[str], *, gives: type[R], measure: bool = False, **options: Any) -> LoadedModel[R]: ...
@overload
def load(model: str | os.PathLike[str], *, measure: bool = False, **options: Any) -> LoadedModel[Any]: ...
def load(
    model: str | os.PathLike[str], *, gives: type[Result] | None = None, measure: bool = False, **options: Any
) -> LoadedModel[Any]:
    """Load a model file, an OpenVINO folder, a bundle, a catalogue name or an `hf://` address.

    The options are the keys of a model node, such as `backend`, `threshold` and `classes`.
    `gives`, such as `edgeinfer.api.Detections`, refuses a model of another kind, and gives type checkers the type.
    The model runs on the engine measured to be fastest. With no cached measurement, `measure=True` makes one first.
    Raises `edgeinfer.api.RefusedError`, with the reason, if the model can't be run correctly.
    """
    from edgeinfer.library.model import LoadedModel

    return LoadedModel(os.fspath(model), options, gives, measure=measure)


def run(config: str | os.PathLike[str] | Mapping[str, Any], *, measure: bool = False) -> Records:
    """Start a config's sources and graph, with no sinks, page or state folder. Iterate for the records, as dicts.

    Raises `edgeinfer.api.ConfigError` with every fault.
    """
    from edgeinfer.library.records import Records

    return Records(config, measure=measure)


def draw(image: AnyImage | Frame, *results: Result, bgr: bool = False) -> Image.Image:
    """A copy of a picture, or of a frame from `stream`, with these results drawn on it."""
    from edgeinfer.library.drawing import drawn

    return drawn(image, results, bgr=bgr)
