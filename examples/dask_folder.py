"""Spread a folder of pictures over a Dask cluster, and print a line of JSON for each.

pip install edgeinfer distributed    # on each machine; all must see the model and the folder at the same paths
python dask_folder.py tcp://scheduler:8786 /shared/yolov8n.onnx /shared/photos > found.jsonl
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from typing import Any

from distributed import Client, Worker, WorkerPlugin, as_completed, get_worker

import edgeinfer
from edgeinfer.api import InputError
from edgeinfer.vision import find_media, media_kind

PICTURES_IN_A_TASK = 32


class ModelOnEachWorker(WorkerPlugin):
    """Dask sets it up once on every worker, also on those that join later. A worker's threads share it."""

    name = "edgeinfer"

    def __init__(self, reference: str) -> None:
        self.reference = reference

    def setup(self, worker: Worker) -> None:
        self.model = edgeinfer.load(self.reference, threads=1)


def predict_each(files: list[str]) -> list[dict[str, Any]]:
    model, rows = get_worker().plugins[ModelOnEachWorker.name].model, []
    for file in files:
        try:
            rows.append({"file": file, **model.predict(file).to_json()})
        except InputError as error:
            rows.append({"file": file, "error": str(error)})
    return rows


def predict_folder(client: Client, model: str, folder: str) -> Iterator[dict[str, Any]]:
    client.register_plugin(ModelOnEachWorker(model))
    files = [each for each in find_media(folder) if media_kind(each, trust_extension=True) == "picture"]
    tasks = [files[start : start + PICTURES_IN_A_TASK] for start in range(0, len(files), PICTURES_IN_A_TASK)]
    for _, rows in as_completed(client.map(predict_each, tasks), with_results=True):
        yield from rows


if __name__ == "__main__":
    scheduler, model, folder = sys.argv[1:]
    with Client(scheduler) as client:
        for row in predict_folder(client, model, folder):
            print(json.dumps(row))
