"""Eight live cameras in one daemon, and the age of results from one camera that outruns its model."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections import Counter
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import harness
from benchmarks.harness import EDGEINFER, assets
from tests.support.servers import RtspServer

SETTLE_SECONDS = 3


def watch(config: dict, seconds: float) -> tuple[list[dict], float, float]:
    """The records of so many seconds, the peak memory in MB, and the model's own latency in ms."""
    path = harness.config_of("streams", config)
    with subprocess.Popen(
        [EDGEINFER, "run", path], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | harness.QUIET
    ) as daemon:
        try:
            daemon.stdout.readline()
            started, records = time.monotonic() + SETTLE_SECONDS, []
            while (now := time.monotonic()) < started + seconds:
                line = daemon.stdout.readline()
                records += [json.loads(line)] if now > started else []
            peak = int(Path(f"/proc/{daemon.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
            return records, peak, harness.report_of("status", path)["models"]["m"]["latency_ms"]
        finally:
            daemon.kill()


def main() -> None:
    model, clip = assets() / "models/yolov8n.onnx", harness.small_clip()
    long_clip = harness.looped(clip, 20)  # A fast box mustn't reach its end.
    harness.measured_engine(model)
    graph = {"m": {"model": model}}
    print(harness.describe_machine())
    with RtspServer() as server:
        server.play(clip)
        cameras = {f"cam{n}": {"uri": server.uri} for n in range(8)}
        rounds = []
        for _ in range(3):
            from_file, file_mb, _ = watch({"sources": {"file": {"uri": long_clip}}, "graph": graph}, 12)
            live, live_mb, _ = watch({"sources": cameras, "graph": graph}, 12)
            shares = Counter(each["source"] for each in live).values()
            rounds.append((len(live) / len(from_file), live_mb / file_mb, min(shares) / max(shares)))
        rate, memory, evenness = map(median, zip(*rounds, strict=True))
        print(f"eight streams: {rate:.0%} of the file's rate, {memory:.2f} x its memory, least/most {evenness:.2f}")

    with RtspServer() as server:
        server.play(assets() / "video/street1080.mp4")
        records, _, inference = watch({"sources": {"cam": {"uri": server.uri}}, "graph": graph}, 40)
        ages = [each["latency_ms"] for each in records]
        first, _, last = (np.median(third) for third in np.array_split(ages, 3))
        print(
            f"age: p99 {np.percentile(ages, 99):.0f} ms against {2 * inference + 40:.0f} allowed; "
            f"median {first:.0f} ms in the first third, {last:.0f} in the last"
        )


if __name__ == "__main__":
    main()
