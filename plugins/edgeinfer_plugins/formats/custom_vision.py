"""ONNX's `Image.*` metadata, and what Azure Custom Vision adds to it in the file and beside it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edgeinfer.api import Metadata, ModelError
from edgeinfer.documents import decode_text, labels_from, read_data
from edgeinfer_plugins.formats.ultralytics import parse_literal

ORIGIN = "the file's image metadata"

_LABEL_FILE, _PROPERTIES_FILE = "labels.txt", "metadata_properties.json"
_COLORS = {"rgb8": "rgb", "bgr8": "bgr", "gray8": "grey", "rgba8": "rgb", "bgra8": "bgr"}
_RANGES: dict[str, Any] = {
    "nominalrange_0_255": "raw",
    "normalized_0_1": "unit",
    "normalized_1_1": "signed",
    "nominalrange_16_235": {"mean": [-16 * 255 / 219], "std": [255 / 219]},
}
_COLOR_DOUBT = (
    f"{_PROPERTIES_FILE} says Rgb8 whatever the export takes. Microsoft's TFLite samples feed bgr to all "
    "but the [S1] domains, which take rgb"
)
# Its older detectors are Tiny YOLOv2 with the anchors of Microsoft's samples, which the first exports don't state.
_GRID_OUTPUT = "model_outputs0"
_ANCHORS = [0.573, 0.677, 1.87, 2.06, 3.34, 5.47, 7.88, 3.53, 9.77, 9.17]


def read_metadata(
    entries: Mapping[str, Any], output_names: Sequence[str] = (), *, has_map: bool = False
) -> list[Metadata]:
    """Keys and values are case-insensitive."""
    stated = {str(key).lower(): str(value).strip().lower() for key, value in entries.items()}
    facts: dict[str, Any] = {}
    if pixels := stated.get("image.bitmappixelformat"):
        if pixels not in _COLORS:
            raise ModelError(f"its metadata asks for {pixels} pixels; export it for Rgb8, Bgr8 or Gray8")
        facts["color"] = _COLORS[pixels]
    # The exports that end in a map are older than the key for the range, and all take 0 to 255.
    scaling = _RANGES.get(stated.get("image.nominalpixelrange", "nominalrange_0_255" if pixels and has_map else ""))
    mean, std = (_numbers(stated.get(f"customvision.preprocess.normalize{key}")) for key in ("mean", "std"))
    # The metadata doesn't say whether a mean and std are applied in the graph, so the user must set `normalize`.
    if scaling and set(mean) <= {0} and set(std) <= {1}:
        facts["normalize"] = scaling
    if stated.get("customvision.preprocess.resizemethod") == "stretch":
        facts["resize"] = "stretch"
    if stated.get("customvision.postprocess.method") == "classificationmultilabel":
        facts["is_multi_label"] = True
    if pixels and list(output_names) == [_GRID_OUTPUT]:
        facts["family"] = "yolov2"
    # Converters rename the output, and then the user names the family.
    if "family" in facts or any(key.startswith("customvision.") for key in stated):
        sides = _numbers(stated.get("customvision.postprocess.yolo.biases")) or _ANCHORS
        facts["anchors"] = [sides[n : n + 2] for n in range(0, len(sides), 2)]
    return [Metadata(ORIGIN, facts)] if facts else []


def read_label_file(model: Path) -> tuple[list[Metadata], list[Path]]:
    """The names that an export keeps beside the model, and their file. A row is a whole name, even `10 mm`."""
    path = model.with_name(_LABEL_FILE)
    rows = decode_text(path.read_bytes(), str(path)).split("\n") if path.is_file() else []
    names = [row for row in rows if row.strip()]
    return ([Metadata(f"{_LABEL_FILE} beside it", {"labels": labels_from(names)})], [path]) if names else ([], [])


def read_beside(model: Path) -> tuple[list[Metadata], list[Path]]:
    """For the formats that can't hold the metadata. It describes the network before conversion, which may
    have moved the scaling into the graph, so the range isn't taken from it."""
    path = model.with_name(_PROPERTIES_FILE)
    entries = read_data(path) if path.is_file() else None
    if not (isinstance(entries, dict) and (found := read_metadata(entries))):
        return [], []
    labels, files = read_label_file(model)
    facts = {key: value for key, value in found[0].values.items() if key != "normalize"}
    if facts.get("color") == "rgb":
        del facts["color"]
        facts["color_doubt"] = _COLOR_DOUBT
    return [Metadata(_PROPERTIES_FILE, facts), *labels], [path, *files]


def _numbers(text: str | None) -> list[float]:
    values = parse_literal(text or "")
    return values if isinstance(values, list) and all(isinstance(each, int | float) for each in values) else []
