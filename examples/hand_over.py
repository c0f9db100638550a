"""Hand results to pandas and to supervision: python hand_over.py yolov8n.onnx clip.mp4"""

from __future__ import annotations

import sys

import pandas as pd
import supervision as sv

import edgeinfer
from edgeinfer.api import Detections

model = edgeinfer.load(sys.argv[1], gives=Detections)
zone, rows = sv.LineZone(sv.Point(400, 0), sv.Point(400, 2000)), []
for frame, found in model.stream(sys.argv[2], track=True):
    zone.trigger(
        sv.Detections(found.boxes, confidence=found.scores, class_id=found.class_ids, tracker_id=found.track_ids)
    )
    rows += [{"frame": frame.index, **each} for each in found.to_json()["detections"]]

print(pd.DataFrame(rows).groupby("label").track_id.nunique())
print(f"{zone.in_count} in, {zone.out_count} out")
