"""Reading from a data set the labels that can score one model."""

from __future__ import annotations

import logging
from collections.abc import Iterator

from edgeinfer.api import Anomaly, ModelError
from edgeinfer.datasets.dataset import Box, Boxes, Dataset
from edgeinfer.datasets.defects import as_defects
from edgeinfer.datasets.label_files import few, log_label_files
from edgeinfer.evaluation.scorers import SCORERS, describe_kind
from edgeinfer.models.inference.model import Model

log = logging.getLogger(__name__)


def labels_for(model: Model, data: Dataset, split: str | None) -> Dataset:
    """Adds the masks, key points or corners that the model gives, if the split has any. Logs the label files."""
    if model.kind == Anomaly.kind:
        data = as_defects(data)
    if model.kind == data.kind and (shape := next(iter(shapes_of(model)), None)):
        shaped = data.with_shapes(shape)
        rows = list(_rows(shaped, shaped.choose_split(split)))
        bare = [row.origin for row in rows if row.shape is None]
        if len(bare) < len(rows):
            data = shaped
            if bare:
                log.warning(
                    "%d labels have no %s, and count only as boxes (%s)", len(bare), describe_kind(shape), few(bare)
                )
    log_label_files(data)
    for shape in unscored_shapes(model, data):
        missing = (
            f"the model gives {describe_kind(shape)}, and none were read from the labels ({data.format}). "
            "They are read from COCO JSON and from Ultralytics' formats; name the folder or the file that has them"
        )
        if model.decoder.one_object:
            raise ModelError(missing)
        log.warning("only upright boxes are scored: %s", missing)
    return data


def shapes_of(model: Model) -> list[str]:
    return [name for name in model.columns if name in SCORERS]


def unscored_shapes(model: Model, data: Dataset) -> list[str]:
    return [name for name in shapes_of(model) if name != data.shape] if model.kind == data.kind else []


def _rows(data: Dataset, split: str) -> Iterator[Box]:
    return (row for each in data.splits[split] if isinstance(each.truth, Boxes) for row in each.truth.rows)
