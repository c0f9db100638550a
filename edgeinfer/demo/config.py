"""The demo's config, which is an ordinary one."""

from __future__ import annotations

import json
import socket
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

SOURCE, LINE = "belt", "counter"

_USUAL_PORT = 8480
_TEXT = """\
version: 1

sources:
  {source}: {{{belt}}}    # a camera instead: {{uri: "rtsp://camera/stream"}}

graph:
  garments:
    model: {detector}
    backend: onnxruntime    # leave it out to have the fastest engine measured
  tracks: {{type: track, input: garments, patience: 0.3}}
  kind:
    model: {classifier}
    backend: onnxruntime
    input: tracks
    of: [garment]
    top_k: 1
  {line}: {{type: line, input: kind, by: kind, points: [[0.5, 0], [0.5, 1]], anchor: center, margin: 0}}
  crowded: {{type: rule, input: tracks, at_least: 15, for: 0.25, message: The belt is crowded}}

http: {{listen: "127.0.0.1:{port}"}}

sinks:
  console: {{type: stdout}}
"""


def config_text(belt: dict[str, object], more_sinks: Sequence[str], port: int = _USUAL_PORT) -> str:
    models = {name: str(Path(__file__).with_name(name)).replace("${", "$${") for name in ("detector", "classifier")}
    keys = ", ".join(["type: belt", *(f"{key}: {json.dumps(value)}" for key, value in belt.items())])
    quoted = {name: json.dumps(path, ensure_ascii=False) for name, path in models.items()}
    text = _TEXT.format(source=SOURCE, line=LINE, belt=keys, port=port, **quoted)
    return text + "".join(f"{line}\n" for line in more_sinks)


def free_port() -> int:
    """With no loopback at all, the daemon says so and goes on without its page."""
    for port in (_USUAL_PORT, 0):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as listener:
            return int(listener.getsockname()[1])
    return _USUAL_PORT
