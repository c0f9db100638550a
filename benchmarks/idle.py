"""CPU time with tiny models on a slow camera, which shows any engine that spins between frames."""

from __future__ import annotations

import json
import os
import tempfile
import time
from pathlib import Path

from benchmarks.harness import describe_machine
from tests.support import graphs
from tests.support.commands import Daemon, write
from tests.support.media import clip
from tests.support.servers import RtspServer

SECONDS = 5


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def share_of_a_core(uri: str, backend: str, models: int) -> float:
    node = {"model": "m.tflite" if backend == "tflite" else "m.onnx", "backend": backend}
    config = {"state_dir": "state", "sources": {"cam": {"uri": uri}}, "graph": {f"m{n}": node for n in range(models)}}
    with Daemon(json.dumps(config)) as daemon:
        daemon.wait_for_records(10)
        before = cpu_seconds(daemon.process.pid)
        time.sleep(SECONDS)
        return (cpu_seconds(daemon.process.pid) - before) / SECONDS


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, RtspServer() as camera:
        os.chdir(scratch)
        graphs.onnx_means("m.onnx", side=224)
        graphs.tflite_means("m.tflite", side=224)
        write("m.yaml", graphs.MEANS_CARD)
        camera.play(clip("v.mp4", rate=5))
        print(f"{describe_machine()}\n\n| backend | one model | three models |\n|---|---|---|")
        for backend in ("onnxruntime", "openvino", "tflite"):
            print(f"| `{backend}` | {' | '.join(f'{share_of_a_core(camera.uri, backend, n):.1%}' for n in (1, 3))} |")


if __name__ == "__main__":
    main()
