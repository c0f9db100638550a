"""The library, the server and batches, each against `predict`.

Usage: python -m benchmarks.callers [library] [server] [crowd] [batches]
"""

from __future__ import annotations

import http.client
import os
import shutil
import socket
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil

import edgeinfer
from benchmarks import harness
from benchmarks.harness import EDGEINFER, WORK, assets
from tests.support import graphs, media
from tests.support.commands import wait_for
from tests.support.servers import free_port, is_listening

STREAM = "import sys, edgeinfer\nfor _ in edgeinfer.load(sys.argv[1]).stream(sys.argv[2]): print('{}', flush=True)"
RUN = "import sys, edgeinfer\nfor _ in edgeinfer.run(sys.argv[1]): print('{}', flush=True)"


def model() -> Path:
    harness.measured_engine(path := assets() / "models/yolox_nano.onnx")
    return path


def photos() -> list[Path]:
    return sorted((assets() / "data/coco128").rglob("*.jpg"))


def library() -> None:
    clip, path = assets() / "video/street1080.mp4", model()
    config = harness.config_of("library", {"sources": {"s": {"uri": clip}}, "graph": {"m": {"model": path}}})
    commands = {
        "predict": [EDGEINFER, "predict", path, clip],
        "stream": [sys.executable, "-c", STREAM, path, clip],
        "run": [sys.executable, "-c", RUN, config],
    }
    harness.print_runs(harness.alternate(commands, 3))


@contextmanager
def serving(path: Path) -> Iterator[tuple[int, psutil.Process]]:
    command = [EDGEINFER, "serve", path, "--listen", str(port := free_port())]
    with subprocess.Popen(command, env=os.environ | harness.QUIET) as process:
        try:
            wait_for(lambda: is_listening(port))
            yield port, psutil.Process(process.pid)
        finally:
            process.terminate()


def ask(connection: http.client.HTTPConnection, body: bytes | Iterator[bytes]) -> int:
    connection.request("POST", "/predict", body)
    (answer := connection.getresponse()).read()
    return answer.status


def server() -> None:
    path, bodies = model(), [each.read_bytes() for each in photos()]
    os.environ["EDGEINFER_CACHE"] = harness.QUIET["EDGEINFER_CACHE"]
    own, rates = edgeinfer.load(path), {"predict": [], "serve": []}
    with serving(path) as (port, _):

        def client(share: list[bytes]) -> None:
            connection = http.client.HTTPConnection("127.0.0.1", port)
            assert {ask(connection, each) for each in share} == {200}

        for _ in range(3):
            rates["predict"].append(harness.measure([EDGEINFER, "predict", path, *photos() * 2]).per_second)
            started = time.perf_counter()
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(client, [(bodies * 2)[n::4] for n in range(4)]))
            rates["serve"].append(2 * len(bodies) / (time.perf_counter() - started))
        print("four clients, a second:", {name: round(median(each), 1) for name, each in rates.items()})
        time.sleep(1)
        connection, times = http.client.HTTPConnection("127.0.0.1", port), {"own": [], "serve": []}
        for _ in range(10):
            for name, call in (("own", own.predict), ("serve", lambda body: ask(connection, body))):
                for _ in range(20):
                    started = time.perf_counter()
                    call(bodies[0])
                    times[name].append((time.perf_counter() - started) * 1000)
        print("one client, ms:", {name: round(median(each), 2) for name, each in times.items()})


def crowd() -> None:
    """Of 200 clients, 30 take five seconds to send a picture, 10 stall for good, and 30 send damaged ones."""
    good, outcomes = photos()[0].read_bytes(), Counter()

    def dripping() -> Iterator[bytes]:
        for start in range(0, len(good), step := len(good) // 10):
            time.sleep(0.5)
            yield good[start : start + step]

    def client(number: int) -> None:
        while time.monotonic() < end:
            try:
                if number < 10:
                    with socket.create_connection(("127.0.0.1", port), 45) as stalled:
                        stalled.sendall(b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\n\r\nx")
                        status = int(stalled.recv(999).split()[1])
                else:
                    body = dripping() if number < 40 else good[: len(good) // 2] if number < 70 else good
                    status = ask(http.client.HTTPConnection("127.0.0.1", port, 45), body)
            except (OSError, http.client.HTTPException, IndexError) as error:
                status = repr(error)
            outcomes[status] += 1
            time.sleep(0.5 * (status == 503))

    with serving(model()) as (port, process), ThreadPoolExecutor(200) as pool:
        end, looks = time.monotonic() + 60, []
        clients = [pool.submit(client, number) for number in range(200)]
        while time.monotonic() < end:
            time.sleep(1)
            looks.append((process.num_threads(), process.memory_info().rss >> 20))
        print([each.result() for each in clients].count(None), "clients:", dict(outcomes))
    print("threads and MB after 10 s, at the end, and at most:", looks[9], looks[-1], tuple(map(max, *looks)))


def batches() -> None:
    path, picture = graphs.means_classifier(WORK / "means.onnx"), media.jpeg()
    for count in (10_000, 100_000):
        shutil.rmtree(folder := WORK / "batch", ignore_errors=True)
        (folder / "in").mkdir(parents=True)
        for number in range(count):
            (folder / f"in/IMG_{number:06}.JPG").write_bytes(picture)
        command = [EDGEINFER, "predict", path, folder / "in", "--backend", "onnxruntime", "--csv", folder / "t.csv"]
        for step, flags in (("most", ["--frames", str(count * 9 // 10)]), ("the rest", [])):
            started = time.monotonic()
            run = harness.measure([*command, "--resume", *flags])
            print(f"{count:,}, {step}: {run.results:.0f} in {time.monotonic() - started:.1f} s, {run.peak_mb:.0f} MB")
    shutil.rmtree(folder)


if __name__ == "__main__":
    print(harness.describe_machine())
    # A child's peak memory begins at this process's own, which `server` raises.
    for each in (batches, library, server, crowd):
        if each.__name__ in sys.argv or len(sys.argv) == 1:
            each()
