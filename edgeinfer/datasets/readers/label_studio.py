"""Label Studio's own JSON, in full or as JSON-MIN: rectangles, or a choice for each picture."""

from __future__ import annotations

import json
import logging
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from edgeinfer.api import Classes, Detections, InputError, Json
from edgeinfer.datasets.dataset import UNSPLIT, Box, Boxes, Dataset, Sample
from edgeinfer.datasets.file_tree import FileTree
from edgeinfer.datasets.label_files import few, peek
from edgeinfer.datasets.readers.coco import MAX_ANNOTATION_BYTES
from edgeinfer.documents.text import read_text
from edgeinfer.vision.media import PICTURE_SUFFIXES, natural_key

log = logging.getLogger(__name__)

_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time", "agreement")


def is_label_studio(path: Path) -> bool:
    start = peek(path).lstrip("\ufeff \t\r\n")
    return start.startswith("[") and bool(re.search(r'"(annotations"\s*:\s*\[|annotation_id")', start))


def read_label_studio(tree: FileTree, files: Sequence[Path]) -> Dataset:
    if len(files) > 1:
        raise InputError(f"{tree.root} holds several exports of Label Studio ({few(files)}); name the one to use")
    file = files[0]
    try:
        tasks = json.loads(read_text(file, MAX_ANNOTATION_BYTES))
        # Of several annotations of one picture, the latest counts.
        done = {_address_of(task): regions for task in tasks if (regions := _regions_of(task)) is not None}
        skipped = len(set(map(_address_of, tasks))) - len(done)
        boxes = {address: list(_boxes_in(regions)) for address, regions in done.items()}
        choices = {
            address: [c for each in regions for c in each.get("choices", ())] for address, regions in done.items()
        }
    except (ValueError, KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise InputError(f"{file}: this is not valid Label Studio JSON ({error!r}); export it again") from None
    if skipped:
        log.warning("%d tasks of %s have no annotation or were skipped, and are left out", skipped, file.name)
    if has_boxes := any(boxes.values()):
        names = sorted({label for rows in boxes.values() for label, _ in rows}, key=natural_key)
    else:
        if several := [address for address, own in choices.items() if len(own) != 1]:
            log.warning("%d pictures have no choice or several, and are left out (%s)", len(several), few(several))
        choices = {address: own for address, own in choices.items() if len(own) == 1}
        names = sorted({own[0] for own in choices.values()}, key=natural_key)
    if not names:
        raise InputError(f"{file} has no rectangles and no choices; submit some annotations, and export it again")
    samples = []
    for address in boxes if has_boxes else choices:
        rows = [Box(names.index(label), corners, origin=f"{file}: {address}") for label, corners in boxes[address]]
        truth = Boxes(rows, fractions=True) if has_boxes else names.index(choices[address][0])
        samples.append(Sample.of_file(tree.picture_for(address, file) or tree.root / address.lstrip("/"), truth))
    return Dataset("Label Studio", Detections.kind if has_boxes else Classes.kind, names, {UNSPLIT: samples}, (), files)


def _address_of(task: Json) -> str:
    texts = [each for each in task.get("data", task).values() if isinstance(each, str)]
    paths = (unquote(re.sub(r"^.*\?d=|[?#].*$", "", each)) for each in texts)
    if path := next((each for each in paths if Path(each).suffix.lower() in PICTURE_SUFFIXES), None):
        return path
    raise ValueError(f"task {task.get('id')} names no picture")


def _regions_of(task: Json) -> list[Json] | None:
    """None for a task that no person has finished. A model's predictions are not annotations."""
    if "data" in task:
        kept = [each for each in task.get("annotations", ()) if not each.get("was_cancelled")]
        return [each | each["value"] for each in kept[-1]["result"] if "value" in each] if kept else None
    if task.get("annotation_id") in (None, ""):
        return None
    regions: list[Json] = []
    for value in (each for key, each in task.items() if key not in _BOOKKEEPING):
        if isinstance(value, str) and not (
            re.search(r"[/?]", value) and value.endswith(Path(_address_of(task)).suffix)
        ):
            regions.append({"choices": [value]})
        elif isinstance(value, list | dict):
            regions += [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]
    return regions


def _boxes_in(regions: Sequence[Json]) -> Iterator[tuple[str, Any]]:
    """Each label and its box, in fractions. A rectangle is rotated about its top left corner, in pixel space."""
    for region in regions:
        if labels := region.get("rectanglelabels") or ("width" in region and region.get("labels")):
            size = np.array([region.get("original_width") or 1, region.get("original_height") or 1], float)
            width, height = np.array([region["width"], region["height"]]) * size
            cos, sin = math.cos(turn := math.radians(region.get("rotation") or 0)), math.sin(turn)
            sides = np.array([[0, 0], [width, 0], [width, height], [0, height]]) @ [[cos, sin], [-sin, cos]]
            corners = (sides / size + (region["x"], region["y"])) / 100
        elif (labels := region.get("polygonlabels")) and region.get("points"):
            corners = np.array(region["points"], float) / 100
        else:
            continue
        yield labels[0], (*corners.min(axis=0).tolist(), *corners.max(axis=0).tolist())
