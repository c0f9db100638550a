"""Throughput with and without a viewer, who asks for all that the page does but draws nothing on these two cores."""

import json
import os
import subprocess
import threading
import time
from statistics import median
from urllib.request import ProxyHandler, build_opener

from benchmarks import harness
from benchmarks.harness import EDGEINFER, assets
from tests.support.servers import free_port

SPELL_SECONDS, ROUNDS = 4, 8


def view(address: str, until: float) -> int:
    opener, frame, pictures, overview_at = build_opener(ProxyHandler({})), "", 0, 0.0
    while time.monotonic() < until:
        with opener.open(f"{address}/snapshot?width=1280&after={frame}") as answer:
            frame, pictures = answer.headers["X-Frame"], pictures + bool(answer.read())
        if time.monotonic() > overview_at:
            overview_at = time.monotonic() + 0.7
            json.load(opener.open(f"{address}/overview"))
    return pictures


def main() -> None:
    model, listen = harness.optimised("yolov8n")[0], f"127.0.0.1:{free_port()}"
    harness.measured_engine(model)
    clip = harness.looped(assets() / "video/street1080.mp4", 31)
    graph = {
        "people": {"model": model},
        "tracks": {"type": "track", "input": "people"},
        "door": {"type": "line", "input": "tracks", "points": [[0.5, 0], [0.5, 1]]},
        "bay": {"type": "zone", "input": "tracks", "points": [[0.1, 0.3], [0.4, 0.3], [0.4, 0.8], [0.1, 0.8]]},
    }
    config = harness.config_of("viewer", {"sources": {"s": {"uri": clip}}, "graph": graph, "http": {"listen": listen}})
    with subprocess.Popen([EDGEINFER, "run", config], stdout=subprocess.PIPE, env=os.environ | harness.QUIET) as daemon:
        try:
            daemon.stdout.readline()
            arrivals: list[int] = []
            threading.Thread(target=lambda: arrivals.extend(1 for _ in daemon.stdout), daemon=True).start()

            def spell(*, watched: bool) -> tuple[float, float]:
                before, started = len(arrivals), time.monotonic()
                pictures = (
                    view(f"http://{listen}", started + SPELL_SECONDS) if watched else time.sleep(SPELL_SECONDS) or 0
                )
                return (len(arrivals) - before) / (seconds := time.monotonic() - started), pictures / seconds

            rounds = [(spell(watched=False)[0], *spell(watched=True)) for _ in range(ROUNDS)]
        finally:
            daemon.kill()
    print(harness.describe_machine())
    print(
        f"{median(b / a for a, b, _ in rounds):.0%} of the rate, with {median(each[2] for each in rounds):.1f} pictures a second"
    )


if __name__ == "__main__":
    main()
