"""The layouts that CVAT and Label Studio import."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from edgeinfer.api import Classes, Detection, Detections, Json, Size
from edgeinfer.documents.first_labels import as_file_name, yolo_rows
from edgeinfer.documents.yaml_writer import yaml_text

Answer = Detections | Classes


class Layout(ABC):
    def __init__(self, folder: Path, names: Sequence[str], model: str, *, has_boxes: bool) -> None:
        self._folder, self._names, self._model, self._has_boxes = folder, list(names), model, has_boxes
        self._entries: list[Json] = []

    @abstractmethod
    def add(self, name: str, size: Size, answer: Answer) -> str:
        """Returns where in the folder its picture belongs."""

    @abstractmethod
    def finish(self) -> None: ...

    def _write(self, name: str, text: str) -> None:
        (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / name).write_text(text, encoding="utf-8", errors="backslashreplace")


class Yolo(Layout):
    """Ultralytics' layout for boxes. For a classifier, a folder for each class, which CVAT calls ImageNet."""

    def add(self, name: str, size: Size, answer: Answer) -> str:
        if isinstance(answer, Classes):
            return f"{as_file_name(answer.labels[0])}/{name}"
        self._write(f"labels/train/{Path(name).stem}.txt", yolo_rows(answer, size, self._names))
        self._entries.append({"path": f"images/train/{name}"})
        return f"images/train/{name}"

    def finish(self) -> None:
        if self._has_boxes:
            self._write("train.txt", "".join(f"./{each['path']}\n" for each in self._entries))
            self._write(
                "data.yaml", yaml_text({"path": ".", "train": "train.txt", "names": dict(enumerate(self._names))})
            )


class Coco(Layout):
    def add(self, name: str, size: Size, answer: Answer) -> str:
        assert isinstance(answer, Detections)
        rows = [(each.label, each.score, each.box) for each in answer]
        self._entries.append({"file_name": name, "width": size.width, "height": size.height, "rows": rows})
        return f"images/{name}"

    def finish(self) -> None:
        annotations: list[Json] = []
        for number, image in enumerate(self._entries, 1):
            for label, score, (left, top, right, bottom) in image.pop("rows"):
                box = [round(each, 2) for each in (left, top, right - left, bottom - top)]
                ids = {"id": len(annotations) + 1, "image_id": number, "category_id": self._names.index(label) + 1}
                # CVAT takes it for a box only if its segmentation is empty.
                shape = {"bbox": box, "area": round(box[2] * box[3], 2), "segmentation": [], "iscrowd": 0}
                annotations.append(ids | shape | {"attributes": {"score": round(score, 4)}})
        whole = {
            "info": {"description": f"Model-labelled by {self._model}. No person has checked these labels."},
            "licenses": [],
            "categories": [{"id": n, "name": name, "supercategory": ""} for n, name in enumerate(self._names, 1)],
            "images": [{"id": number, **image} for number, image in enumerate(self._entries, 1)],
            "annotations": annotations,
        }
        self._write("annotations/instances_default.json", json.dumps(whole))


class LabelStudio(Layout):
    def add(self, name: str, size: Size, answer: Answer) -> str:
        common = {"from_name": "label", "to_name": "image"}
        if isinstance(answer, Classes):
            regions: list[Json] = [{**common, "id": "0", "type": "choices", "value": {"choices": [answer.labels[0]]}}]
        else:
            regions = [{"id": str(n), **common, **_rectangle(each, size)} for n, each in enumerate(answer)]
        # Label Studio sorts by this score, so a picture gets the score of its least confident prediction.
        scores = answer.scores[:1] if isinstance(answer, Classes) else answer.scores
        prediction = {"model_version": self._model, "score": round(float(scores.min(initial=1)), 4), "result": regions}
        self._entries.append(
            {"data": {"image": f"/data/local-files/?d=images/{quote(name)}"}, "predictions": [prediction]}
        )
        return f"images/{name}"

    def finish(self) -> None:
        control, item = ("RectangleLabels", "Label") if self._has_boxes else ("Choices", "Choice")
        items = "".join(f"    <{item} value={quoteattr(each)}/>\n" for each in self._names)
        labels = f'  <{control} name="label" toName="image">\n{items}  </{control}>\n'
        self._write("labelling-config.xml", f'<View>\n  <Image name="image" value="$image"/>\n{labels}</View>\n')
        self._write("tasks.json", json.dumps(self._entries))


def _rectangle(found: Detection, size: Size) -> Json:
    left, top, right, bottom = (round(100 * edge / side, 4) for edge, side in zip(found.box, size * 2, strict=True))
    place = {"x": left, "y": top, "width": round(right - left, 4), "height": round(bottom - top, 4), "rotation": 0}
    return {
        "type": "rectanglelabels",
        "original_width": size.width,
        "original_height": size.height,
        "score": round(found.score, 4),
        "value": place | {"rectanglelabels": [found.label]},
    }


LAYOUTS: dict[str, type[Layout]] = {"yolo": Yolo, "coco": Coco, "label-studio": LabelStudio}
