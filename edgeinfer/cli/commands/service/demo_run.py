"""The work of `demo`: the daemon on the demo's config, with its counts shown as they rise."""

from __future__ import annotations

import logging
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, cast

from edgeinfer.cli.commands.service.init_config import BROKER_PASSWORD, broker_lines, try_broker
from edgeinfer.cli.output.terminal import Terminal, table
from edgeinfer.daemon.service import Daemon
from edgeinfer.demo.config import config_text, free_port
from edgeinfer.demo.tally import Tally
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

_NEXT = """
Next, on a real camera (yolox-nano finds people and cars, and is downloaded once):
  edgeinfer predict yolox-nano /dev/video0      # or rtsp://..., a video or a folder
To start a config of your own from this one:
  edgeinfer demo --print-config > belt.yaml"""


def run_demo(terminal: Terminal, frames: int, seed: int, broker: str | None) -> int:
    """Returns the exit code. The belt runs in real time, unless the output is JSON."""
    registry, port = Registry(), free_port()
    if broker:
        os.environ[BROKER_PASSWORD] = try_broker(broker, registry, terminal)
    belt: dict[str, Any] = {"seed": seed, "frames": frames, "real_time": not terminal.wants_json}
    tally = Tally(terminal.stdout if terminal.wants_json else None)
    with tempfile.TemporaryDirectory(prefix="edgeinfer-demo-") as folder:
        config = Path(folder, "demo.yaml")
        text = config_text(belt, broker_lines(broker, quietly=True) if broker else (), port)
        config.write_text(f"{text}device_id: demo\nstate_dir: state\n", encoding="utf-8")
        with nullcontext() if terminal.wants_json else _showing(tally, f"http://127.0.0.1:{port}/"):
            code = Daemon(config, cast("BinaryIO", tally), terminal.scrubber).run()
    source: Any = registry.sources["belt"]
    truth: Counter[str] = source(source.Options(**belt)).truth(tally.frames)
    verdict = (
        f"{tally.counts.total()} garments counted in {tally.frames} frames, at {tally.fps:.0f} a second. "
        f"The belt carried {truth.total()} past the line."
    )
    if terminal.wants_json:
        log.info("%s", verdict)
    else:
        rows = [(kind, tally.counts[kind], truth[kind]) for kind in sorted(truth | tally.counts, key=str.lower)]
        terminal.report(None, table(["kind", "counted", "true"], rows), f"\n{verdict}", _NEXT)
    return code


@contextmanager
def _showing(tally: Tally, address: str) -> Iterator[None]:
    from rich.console import Console, Group
    from rich.live import Live

    def screen() -> Group:
        counts = tally.counts
        scale = min(1, 40 / max([1, *counts.values()]))
        rows = [(kind, counts[kind], "█" * round(counts[kind] * scale)) for kind in sorted(counts, key=str.lower)]
        state = f"\n{counts.total()} garments, {tally.fps:.0f} frames a second. Ctrl-C ends it."
        return Group(
            f"A conveyor belt is being counted. Watch it at {address}\n", table(["kind", "counted", ""], rows), state
        )

    logging.disable(logging.INFO)
    with Live(console=Console(stderr=True, markup=False), get_renderable=screen, transient=True):
        yield
