"""One `label` from end to end: which frames are taken, what they are called, and how they are stored."""

from __future__ import annotations

import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from PIL import Image

from edgeinfer.api import Capture, Classes, Detections, InputError, Json, ModelError, Source, how_to_set
from edgeinfer.documents.first_labels import NOTICE, NOTICE_FILE, as_file_name
from edgeinfer.labelling.formats import LAYOUTS, Answer
from edgeinfer.models.inference.model import Model
from edgeinfer.sampling import captures_over, side_by_side
from edgeinfer.vision.pictures import StoredPicture

_SUFFIXES = {"JPEG": ".jpg", "PNG": ".png"}


class Labeller:
    def __init__(self, model: Model, folder: Path, layout: str) -> None:
        if model.kind not in (Detections.kind, Classes.kind):
            raise ModelError(f"the model gives {model.kind}, and only boxes and classes can be labels; use another")
        if model.kind == Classes.kind and layout == "coco":
            raise ModelError("the model gives classes, and COCO holds only boxes; use --format yolo or label-studio")
        if not model.labels:
            raise ModelError(f"its classes have no names, which a labelling tool needs. {how_to_set('labels', 'FILE')}")
        wanted = model.selection.class_ids
        names = dict.fromkeys(each for n, each in enumerate(model.labels) if wanted is None or n in wanted)
        self._layout = LAYOUTS[layout](
            folder, list(names), model.file.path.name, has_boxes=model.kind == Detections.kind
        )
        self._model, self._folder = model, folder
        self._stems: Counter[str] = Counter()

    def run(self, captures: Iterable[tuple[str, Capture]], workers: int, advance: Callable[[], None]) -> Json:
        """Each capture comes with the stem of its name. Finished labels are kept even after an error."""
        pictures, counts, left_out = 0, Counter[str](), {}
        try:
            for (stem, capture), answer in side_by_side(self._answer, captures, workers):
                advance()
                try:
                    counts.update(self._store(stem, capture, answer.result()))
                    pictures += 1
                except InputError as error:
                    left_out[capture.file or stem] = str(error)
        finally:
            if pictures:
                self._layout.finish()
                (self._folder / NOTICE_FILE).write_text(NOTICE, encoding="utf-8")
        return {"pictures": pictures, "by_class": dict(counts.most_common()), "left_out": left_out}

    def _answer(self, named: tuple[str, Capture]) -> Answer:
        answer = self._model.predict_picture(named[1].picture)
        assert isinstance(answer, Detections | Classes)
        if isinstance(answer, Classes) and not answer:
            raise InputError("no class reaches --threshold")
        return answer

    def _store(self, stem: str, capture: Capture, answer: Answer) -> Iterable[str]:
        """Returns its labels."""
        original = _copyable(capture)
        name = self._free(as_file_name(stem)) + (original[1] if original else ".jpg")
        rgb = None if original else capture.picture.rgb()
        path = self._folder / self._layout.add(name, capture.picture.size, answer)
        path.parent.mkdir(parents=True, exist_ok=True)
        if original:
            shutil.copyfile(original[0], path)
        elif rgb is not None:
            Image.fromarray(rgb).save(path, quality=95)
        return answer.labels[:1] if isinstance(answer, Classes) else answer.labels

    def _free(self, stem: str) -> str:
        """An unused stem. Label files are matched by stem alone, and some file systems ignore case."""
        while True:
            self._stems[stem.casefold()] += 1
            if (count := self._stems[stem.casefold()]) == 1:
                return stem
            stem = f"{stem}-{count}"


def _copyable(capture: Capture) -> tuple[Path, str] | None:
    """The file and its suffix, if every tool would show it as the model saw it. They differ on EXIF rotation."""
    if not (capture.file and isinstance(capture.picture, StoredPicture)) or capture.picture.is_turned():
        return None
    with Image.open(capture.file) as image:
        suffix = _SUFFIXES.get(image.format or "") if image.mode in ("RGB", "L") else None
    return (Path(capture.file), suffix) if suffix else None


def named_captures(source: Source, every: float, seconds: float) -> Iterator[tuple[str, Capture]]:
    """Every picture, and a video's or camera's frame each `every` seconds. `train` reads times from the names."""
    due, video, number = 0.0, None, 0
    for capture in captures_over(source, seconds):
        if capture.offset_s is None and capture.file and not source.live:
            yield Path(capture.file).stem, capture
            continue
        due, number = (due, number + 1) if capture.file == video else (0.0, 0)
        video, clock = capture.file, time.monotonic() if capture.offset_s is None else capture.offset_s
        if clock >= due - 1e-3:
            due, now = clock + every, time.time()
            dated = f"{time.strftime('%Y%m%d-%H%M%S', time.localtime(now))}-{int(now % 1 * 1000):03}"
            yield f"{Path(video).stem[:80]}-frame-{number:06}" if video else dated, capture
