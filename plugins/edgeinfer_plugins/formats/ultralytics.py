"""The metadata that Ultralytics' exporters write, in any format."""

from __future__ import annotations

import ast
import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeinfer.api import Metadata, Size
from edgeinfer.documents import labels_from, read_data

log = logging.getLogger(__name__)

ORIGIN = "Ultralytics metadata"
FILE_NAME = "metadata.yaml"

_LONGEST_LITERAL = 1 << 20
_LONGEST_SIDE = 8192
_TASK_TITLES = {
    "segment": "a segmentation",
    "semantic": "a segmentation",
    "pose": "a pose",
    "obb": "an oriented-box",
}


def read_metadata(entries: Mapping[str, Any]) -> list[Metadata]:
    """Values may be text, as in ONNX and YAML, or parsed, as in JSON. Old exports lack some keys."""
    is_theirs = str(entries.get("description")).startswith("Ultralytics") or list(entries) == ["stride"]
    if is_theirs and "names" not in entries:
        return [Metadata(ORIGIN, {"lost_labels": "names"})]  # ONNX and YAML still parse if cut between two keys.
    if "names" not in entries or not {"stride", "task", "imgsz"} & entries.keys():
        return []
    facts: dict[str, Any] = {}
    try:
        facts["labels"] = labels_from(_parsed(entries["names"]))
        facts["class_count"] = len(facts["labels"])
    except ValueError as error:
        log.warning("the class names in the model's metadata can't be read, and are not used: %s", error)
    size = _parsed(entries.get("imgsz"))
    if isinstance(size, list | tuple) and len(size) == 2 and all(str(side).isdecimal() for side in size):
        facts["input_size"] = Size(*(min(max(int(side), 1), _LONGEST_SIDE) for side in size[::-1]))
    if task := entries.get("task"):
        facts["task"] = str(task)
        facts["task_title"] = _TASK_TITLES.get(facts["task"])
        facts["is_ultralytics"] = True
    facts |= _keypoint_facts(_parsed(entries.get("kpt_shape")), _parsed(entries.get("kpt_names")))
    arguments = _parsed(entries.get("args"))
    has_nms = isinstance(arguments, dict) and _is_true(arguments.get("nms"))
    if has_nms:  # Its loop over the pictures is unrolled, so those beyond the export's own batch get no boxes.
        batch = str(entries.get("batch", arguments.get("batch")))
        facts["largest_batch"] = int(batch) if re.fullmatch(r"[1-9][0-9]{0,5}", batch) else 1
    head = str(entries.get("head") or entries.get("description")).partition(" trained on")[0]
    if task == "classify":
        facts |= {"family": "classifier", "resize": "center-crop", "color": "rgb", "normalize": "unit"}
    elif task == "detect" and re.search(r"(?i)rt-?detr", head):
        facts |= {"family": "detr", "normalize": "unit"}
    elif task in ("detect", "segment", "pose", "obb") and (has_nms or _is_true(entries.get("end2end"))):
        # Without either flag the shapes decide: YOLOv10 was exported before they existed.
        facts["family"] = "yolo-e2e"
    return [Metadata(ORIGIN, facts)]


def _keypoint_facts(shape: Any, names_by_class: Any) -> dict[str, Any]:
    if not (isinstance(shape, list | tuple) and len(shape) == 2 and all(type(n) is int and n > 0 for n in shape)):
        return {}
    lists = names_by_class.values() if isinstance(names_by_class, dict) else ()
    namings = {tuple(map(str, each)) for each in lists if isinstance(each, list | tuple)}
    names = namings.pop() if len(namings) == 1 else ()
    # A data set that doesn't name its points gets their numbers for names.
    are_named = len(names) == len(set(names)) == shape[0] and not all(map(str.isdecimal, names))
    return {"keypoints": names if are_named else shape[0], "keypoint_values": shape[1]}


def read_beside(model: Path) -> tuple[list[Metadata], list[Path]]:
    """Reads metadata.yaml, for formats that can't embed metadata. Returns the metadata and the file."""
    if not (path := model.with_name(FILE_NAME)).is_file():
        return [], []
    entries = read_data(path)
    return read_metadata(entries) if isinstance(entries, dict) else [], [path]


def parse_literal(text: str) -> Any:
    """JSON or a Python literal, or None. Nothing is evaluated."""
    if len(text) <= _LONGEST_LITERAL:
        for parse in (json.loads, ast.literal_eval):
            try:
                return parse(text)
            except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
                continue
    return None


def _parsed(value: Any) -> Any:
    return parse_literal(value) if isinstance(value, str) else value


def _is_true(value: Any) -> bool:
    return str(value).lower() == "true"
