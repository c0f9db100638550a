"""Where a frame's time goes, for `bench`."""

from __future__ import annotations

import time
from collections import defaultdict
from itertools import islice
from statistics import mean

import cv2

from edgeinfer.api import Array, InputError, Source
from edgeinfer.models.inference.model import Model
from edgeinfer.runtime.outcomes import encode
from edgeinfer.sampling import captures_of

_FRAMES = 30


def time_stages(model: Model, source: Source, first: Array) -> dict[str, float]:
    """Each stage's time in milliseconds. It is a mean, since a video's key frames cost more than the others."""
    cv2.setNumThreads(1)
    laps: dict[str, list[float]] = defaultdict(list)
    feed = model.feed
    model.infer(first)
    last, last_cpu = time.perf_counter(), time.thread_time()

    def lap(stage: str) -> None:
        nonlocal last
        laps[stage].append((now := time.perf_counter()) - last)
        last = now

    for picture in (each.picture for each in islice(captures_of(source), _FRAMES)):
        laps["reading"].append(time.thread_time() - last_cpu)  # CPU time, to leave out waits for a camera.
        last = time.perf_counter()
        try:
            placement = feed.place(picture.size)
            picture.reduced(placement.least_size(antialias=feed.antialias))
        except InputError:
            last_cpu = time.thread_time()
            continue
        lap("to RGB")
        result = model.infer(picture, lap=lap)
        lap("results")
        encode(result.to_json())
        lap("JSON")
        last_cpu = time.thread_time()
    del laps["reading"][: len(laps["reading"]) > 1]  # The first includes opening the input.
    return {stage: round(mean(seconds) * 1000, 3) for stage, seconds in laps.items()}
