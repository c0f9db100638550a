"""Scoring by pycocotools, independently of edgeinfer's own readers and metrics."""

import contextlib
import io
from pathlib import Path

import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

SPELLINGS = {
    "motorcycle": "motorbike",
    "airplane": "aeroplane",
    "couch": "sofa",
    "potted plant": "pottedplant",
    "dining table": "diningtable",
    "tv": "tvmonitor",
}


def coco128(folder):
    """In COCO's JSON layout."""
    names = yaml.safe_load((folder / "data.yaml").read_text())["names"]
    images, annotations = [], []
    for number, path in enumerate(sorted((folder / "images/val").iterdir())):
        with Image.open(path) as image:
            width, height = image.size
        images.append({"id": number, "file_name": path.name, "width": width, "height": height})
        for line in (folder / "labels/val" / f"{path.stem}.txt").read_text().splitlines():
            class_id, x, y, w, h = map(float, line.split())
            box = [(x - w / 2) * width, (y - h / 2) * height, w * width, h * height]
            annotations.append({"image_id": number, "category_id": int(class_id), "bbox": box, "iscrowd": 0})
    return {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": n, "name": name} for n, name in names.items()],
    }


def score(truth, records):
    """mAP50-95 and mAP50 of `predict`'s records, matched by name."""
    images = {image["file_name"]: image["id"] for image in truth["images"]}
    categories = {category["name"]: category["id"] for category in truth["categories"]}
    found = []
    for record in records:
        for each in record["results"]["model"]["detections"]:
            x1, y1, x2, y2 = each["box"]
            category = categories.get(each["label"], categories.get(SPELLINGS.get(each["label"])))
            if category is not None:
                image = images[Path(record["file"]).name]
                found.append(
                    {
                        "image_id": image,
                        "category_id": category,
                        "bbox": [x1, y1, x2 - x1, y2 - y1],
                        "score": each["score"],
                    }
                )
    annotations = [
        each | {"id": n + 1, "area": each["bbox"][2] * each["bbox"][3]} for n, each in enumerate(truth["annotations"])
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        reference = COCO()
        reference.dataset = truth | {"info": {}, "annotations": annotations}
        reference.createIndex()
        evaluation = COCOeval(reference, reference.loadRes(found), "bbox")
        evaluation.evaluate()
        evaluation.accumulate()
        evaluation.summarize()
    return evaluation.stats[:2]
