"""One batch: each frame's rows, crops and copy."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from edgeinfer.api import Classes, Detections, EdgeInferError, Embedding, Frame, InputError, ModelError, Result, Source
from edgeinfer.batches.copies import LabelFolders
from edgeinfer.batches.inputs import Inputs
from edgeinfer.batches.table import IfPresent, Row, Table
from edgeinfer.models.inference.model import Model
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.vision.pictures import StoredPicture
from edgeinfer.vision.placement import region_around

_HIDDEN_TABLE = ".predictions.csv"


class BatchFlags(NamedTuple):
    csv: Path | None
    crops: Path | None
    sort: Path | None
    resume: bool
    classes_listed: int
    """How many of a classifier's top classes are listed for each picture."""


class Batch:
    """It is given the frames in order, one at a time. A picture's files are written before its rows."""

    def __init__(self, flags: BatchFlags, model: str, inputs: Sequence[str], sources: Mapping[str, Source]) -> None:
        if (flags.sort or flags.resume) and (len(sources) > 1 or any(each.live for each in sources.values())):
            raise EdgeInferError(
                "--sort and --resume are for files, or for one watched folder; remove the other inputs"
            )
        self._flags, files = flags, Inputs(inputs)
        self._crops, self._sorted = (each and LabelFolders(each, files) for each in (flags.crops, flags.sort))
        path = flags.csv or (flags.sort or flags.crops or Path()) / _HIDDEN_TABLE
        if_present: IfPresent = "resume" if flags.resume else "refuse" if flags.csv else "replace"
        self.table = Table(path, Path(model).name or model, if_present, files.include)
        self._video: tuple[str, float, str] | None = None
        """The current video's file, with its best score and label so far."""
        for source in sources.values():
            source.is_done = self._is_done

    def check(self, model: Model) -> None:
        if self._crops and model.kind != Detections.kind:
            raise ModelError(f"--crops needs boxes, and this model gives {model.kind}")
        if model.kind == Embedding.kind or model.result_type.table_rows is Result.table_rows:
            raise ModelError(f"this model gives {model.kind}, which has no labels to list or sort by; use --json")

    def add(self, outcome: Outcome) -> None:
        frame, result = outcome.frame, next(iter(outcome.results.values()), None)
        if self._video and self._video[0] != frame.file:
            self.finish_video()
        labelled = list(self._labelled(result)) if result is not None else []
        offset = "" if frame.offset_s is None else f"{frame.offset_s:.3f}"
        row = Row(frame.file or frame.source, _taken(frame), offset, str(len(labelled)) * (not outcome.error))
        try:
            if result is not None:
                self._write_files(frame, result, labelled)
        except InputError as error:
            labelled, row = [], row._replace(found="", error=str(error))
        row = row._replace(error=str(outcome.error)) if outcome.error else row
        self.table.add([row._replace(**each) for each in labelled] or [row])

    def finish_video(self) -> None:
        """A video is sorted by the strongest answer of all its frames."""
        if self._video and self._sorted:
            self._sorted.copy(self._video[0], self._video[2])
        self._video = None

    def _is_done(self, file: str) -> bool:
        return self.table.was_done(file) or any(each and each.holds(file) for each in (self._crops, self._sorted))

    def _labelled(self, result: Result) -> Iterator[dict[str, str]]:
        if isinstance(result, Detections):
            for each in result:
                edges = dict(zip(("x1", "y1", "x2", "y2"), (f"{edge:.1f}" for edge in each.box), strict=True))
                yield {"label": each.label, "score": f"{each.score:.4f}", **edges}
            return
        shown = result.top(self._flags.classes_listed) if isinstance(result, Classes) else result
        for label, score, _ in shown.table_rows():
            yield {"label": label, "score": "" if score is None else f"{score:.4f}"}

    def _write_files(self, frame: Frame, result: Result, labelled: Sequence[Mapping[str, str]]) -> None:
        if self._crops and isinstance(result, Detections):
            when = f".{frame.offset_s:.3f}s" if frame.offset_s is not None else ""
            file = frame.file or f"/{datetime.fromtimestamp(frame.time):%Y%m%d-%H%M%S.%f}"
            for number, each in enumerate(result, 1):
                crop = Image.fromarray(frame.picture.rgb()[region_around(each.box, frame.picture.size).slices])
                self._crops.add(file, f"{when}.{number}.jpg", each.label, partial(crop.save, format="JPEG", quality=95))
        if self._sorted and frame.file:
            score, label = (float(labelled[0]["score"] or 0), labelled[0]["label"]) if labelled else (-1, "empty")
            if frame.offset_s is None:
                self._sorted.copy(frame.file, label)
            elif not self._video or score > self._video[1]:
                self._video = frame.file, score, label


def _taken(frame: Frame) -> str:
    """A file's own date says only when it was copied, so one with no EXIF gets none."""
    if isinstance(frame.picture, StoredPicture) and frame.file:
        with suppress(InputError):
            return str(frame.picture.taken_at() or "")
    return "" if frame.file else datetime.fromtimestamp(frame.time).isoformat(" ", "milliseconds")
