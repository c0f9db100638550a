"""The baseline: Ultralytics with its defaults, printing one line for each frame. Usage: MODEL INPUT"""

import json
import sys

from ultralytics import YOLO

for result in YOLO(sys.argv[1], task="detect").predict(sys.argv[2], stream=True, verbose=False):
    print(json.dumps({"boxes": result.boxes.data.tolist()}), flush=True)
