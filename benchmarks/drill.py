"""A daemon with two RTSP cameras and Mosquitto, under seeded faults. Exits 1 if a promise is broken.

Kills come only in the first third and the last tenth, so that one process lives long enough to show a leak.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.harness import assets, describe_machine, small_clip
from tests.support.commands import Daemon, wait_for
from tests.support.servers import Mosquitto, Relay, RtspServer

CAMERAS = ("yard", "gate")
BACK_WITHIN_SECONDS = 10
MEMORY_GROWTH_ALLOWED = 0.1


class Drill:
    def __init__(self, stack: ExitStack, model: Path, seed: int) -> None:
        self.chance = random.Random(seed)
        self.faults: Counter[str] = Counter()
        self.recoveries: list[float] = []
        self.kills: list[float] = []
        self.unbalanced = 0
        self.produced: list[dict[str, Any]] = []
        self._model = model
        self.broker = stack.enter_context(Mosquitto())
        self.reader = self.broker.subscribe()
        server = stack.enter_context(RtspServer())
        for name in CAMERAS:
            server.play(small_clip(), name)
        self.relays = {name: stack.enter_context(Relay(server.port)) for name in CAMERAS}
        self._life = stack.enter_context(ExitStack())
        self.daemon = self._start()

    def config(self) -> str:
        sources = {
            name: {"uri": f"rtsp://127.0.0.1:{each.port}/{name}", "fps": 3} for name, each in self.relays.items()
        }
        node = {"model": str(self._model), "backend": "onnxruntime", "threshold": self.chance.uniform(0.2, 0.5)}
        sinks = {"witness": {"type": "stdout"}, "broker": {"uri": self.broker.uri}}
        return json.dumps({"state_dir": "state", "sources": sources, "graph": {"objects": node}, "sinks": sinks})

    def round(self, *, may_kill: bool) -> None:
        """One fault of the cameras or the daemon, two times in three while the broker is away."""
        outage = self.chance.choice([None, "broker stopped", "broker frozen"])
        if outage:
            self.faults[outage] += 1
            self.broker.stop() if outage == "broker stopped" else self.broker.freeze()
        self._wait(self.chance.uniform(1, 6))
        fault = self.chance.choice(
            ["camera cut", "camera stalled", "good reload", "bad reload", *["kill"] * 2 * may_kill]
        )
        self.faults[fault] += 1
        getattr(self, "_" + fault.replace(" ", "_"))()
        self._wait(self.chance.uniform(1, 6))
        if outage:
            self.broker.start() if outage == "broker stopped" else self.broker.thaw()
        self.daemon.wait_for_health(lambda health: health["ok"] and not health["sinks"]["broker"]["spooled"], 60)
        self._wait(1)

    def footprint(self) -> tuple[float, int, int]:
        process = Path(f"/proc/{self.daemon.process.pid}")
        resident = int(re.findall(r"VmRSS:\s+(\d+)", (process / "status").read_text())[0]) / 1024
        return resident, len(list((process / "task").iterdir())), len(list((process / "fd").iterdir()))

    def finish(self) -> None:
        self.daemon.stop()
        self.produced += self.daemon.records
        last = self.produced[-1]["id"]
        wait_for(lambda: any(record["id"] == last for record in self.reader.records()), 60)

    def _start(self) -> Daemon:
        self._life.close()  # Prints the last daemon's log, which the next one overwrites.
        return self._life.enter_context(Daemon(self.config()))

    def _camera_cut(self) -> None:
        name = self.chance.choice(CAMERAS)
        self.relays[name].refusing = True
        self.relays[name].cut()
        self._wait(self.chance.uniform(1, 20))
        self.relays[name].refusing = False
        self._time_return(name)

    def _camera_stalled(self) -> None:
        """The connections of that time stay dead, as when a camera has been switched off and on."""
        name = self.chance.choice(CAMERAS)
        self.relays[name].flowing.clear()
        self._wait(self.chance.uniform(1, 20))
        self.relays[name].forsake()
        self._time_return(name)

    def _good_reload(self) -> None:
        assert not self.daemon.reload(self.config())["config_error"]

    def _bad_reload(self) -> None:
        broken = self.chance.choice([self.config()[:-9], self.config().replace(".onnx", ".gone")])
        assert self.daemon.reload(broken)["config_error"]
        self.daemon.wait_for_records(3)
        self._good_reload()

    def _kill(self) -> None:
        self.kills.append(time.time())
        self.daemon.kill()
        self.produced += self.daemon.records
        self.daemon = self._start()
        self.daemon.wait_for_records()

    def _time_return(self, name: str) -> None:
        def processed() -> int:
            return int(self.daemon.health()["sources"][name]["processed"])

        returned, before = time.monotonic(), processed()
        wait_for(lambda: processed() > before, 120)
        self.recoveries.append(time.monotonic() - returned)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            for sink in (self.daemon.health() or {}).get("sinks", {}).values():
                self.unbalanced += sink["produced"] != sink["delivered"] + sink["queued"] + sink["dropped"]
            time.sleep(0.2)


def finished_at(record: dict[str, Any]) -> float:
    captured = datetime.strptime(record["time"], "%Y-%m-%dT%H:%M:%S.%f%z").timestamp()
    return float(captured + record["latency_ms"] / 1000)


def report(drill: Drill, footprints: list[tuple[float, int, int]]) -> bool:
    heard = Counter(record["id"] for record in drill.reader.records())
    lost = [finished_at(record) for record in drill.produced if record["id"] not in heard]
    before_kill = [min((kill - moment for kill in drill.kills if kill > moment - 0.1), default=1e9) for moment in lost]
    unaccounted = sum(seconds > 1 for seconds in before_kill)
    third = max(len(footprints) // 3, 1)
    early, late = (
        [median(column) for column in zip(*part, strict=True)] for part in (footprints[:third], footprints[-third:])
    )
    print(f"faults: {dict(sorted(drill.faults.items()))}")
    print(f"results: {len(drill.produced)}; sent twice: {heard.total() - len(heard)}; unaccounted for: {unaccounted}")
    print(f"lost at kills: {len(lost) - unaccounted}, at most {max(before_kill, default=0):.2f} s before one")
    print(f"moments at which the accounts didn't balance: {drill.unbalanced}")
    print(f"a camera was back after {median(drill.recoveries):.1f} s, and at worst {max(drill.recoveries):.1f} s")
    for name, first, last in zip(("memory (MB)", "threads", "descriptors"), early, late, strict=True):
        print(f"{name}, in the first and the last third of the long-lived process: {first:.0f}, {last:.0f}")
    flat = late[0] <= early[0] * (1 + MEMORY_GROWTH_ALLOWED) and late[1] <= early[1] and late[2] <= early[2]
    return flat and not unaccounted and not drill.unbalanced and max(drill.recoveries) <= BACK_WITHIN_SECONDS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    model = assets() / "models/yolox_nano.onnx"
    with ExitStack() as stack:
        os.chdir(stack.enter_context(tempfile.TemporaryDirectory()))
        drill = Drill(stack, model, arguments.seed)
        drill.daemon.wait_for_health()
        started, footprints = time.monotonic(), []
        while (progress := (time.monotonic() - started) / 60 / arguments.minutes) < 1:
            long_lived = 1 / 3 < progress < 0.9
            drill.round(may_kill=not long_lived)
            if long_lived:
                footprints.append(drill.footprint())
            print(f"{progress:.0%}", drill.footprint(), file=sys.stderr)
        drill.finish()
        print(f"{describe_machine()}; {arguments.minutes:g} minutes, seed {arguments.seed}")
        sound = report(drill, footprints)
    sys.exit(0 if sound else 1)


if __name__ == "__main__":
    main()
