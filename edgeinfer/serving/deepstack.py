"""The answers of DeepStack and CodeProject.AI, which Blue Iris, Frigate and Home Assistant read."""

from __future__ import annotations

from collections.abc import Mapping
from math import ceil

import edgeinfer
from edgeinfer.api import Detections, Json
from edgeinfer.runtime.records import Record
from edgeinfer.serving.models import NODE
from edgeinfer.serving.refusals import json_reply
from edgeinfer.webserver.replies import Reply

MIN_CONFIDENCE = 0.4
STATUS: Json = {"success": True, "message": edgeinfer.__version__, "updateAvailable": False}

_MOST_FOR_FRIGATE = 20


def detection_reply(record: Record, fields: Mapping[str, str]) -> Reply:
    found = record.outcome.results[NODE]
    assert isinstance(found, Detections)
    rows = sorted(found, key=lambda each: -each.score)
    # Frigate fails on more than 20 boxes. Only Frigate sends an api_key, even an empty one, and no min_confidence.
    kept = rows[:_MOST_FOR_FRIGATE] if "api_key" in fields and "min_confidence" not in fields else rows
    predictions = [
        {"label": each.label, "confidence": round(each.score, 4)}
        | dict(
            zip(("x_min", "y_min", "x_max", "y_max"), [*map(int, each.box[:2]), *map(ceil, each.box[2:])], strict=True)
        )
        for each in kept
    ]
    names = ", ".join(dict.fromkeys(each.label for each in kept))
    times = ("duration", "inferenceMs", "processMs", "analysisRoundTripMs")
    return json_reply(
        {
            "success": True,
            "message": f"Found {names}" if kept else "No objects found",
            "count": len(kept),
            "predictions": predictions,
            **({"left_out": len(rows) - len(kept)} if len(kept) < len(rows) else {}),
            **dict.fromkeys(times, round(record.header["latency_ms"])),
            "processedBy": "edgeinfer",
        }
    )
