"""The work of `init`: trying each part, and writing down what worked."""

from __future__ import annotations

import logging
import os
import re
import time
from pathlib import Path
from typing import Any

from edgeinfer.api import SinkContext, public_address
from edgeinfer.api.addresses import split_pasted_credentials
from edgeinfer.cli.output.terminal import Terminal
from edgeinfer.config.entries import read_addressed
from edgeinfer.config.sections import SinkKeys
from edgeinfer.documents.problems import Problems
from edgeinfer.documents.yaml_writer import yaml_text
from edgeinfer.machine import instance_id
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.load import load_model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry
from edgeinfer.runtime.inputs import open_source, shown_name
from edgeinfer.sampling import first_picture

log = logging.getLogger(__name__)

BROKER_PASSWORD = "MQTT_PASSWORD"

_SUBSTREAM_FACTOR = 2


def first_config(
    uri: str, reference: str, options: ModelOptions, flags: dict[str, Any], broker: str | None, terminal: Terminal
) -> str:
    registry = Registry()
    camera = _split_credentials(uri, "EDGEINFER")
    terminal.scrubber.learn([camera.get("password", "")])
    model = load_model(reference, options, registry, Budget.for_one())
    source = open_source(registry=registry, **camera)
    picture = first_picture(source, shown_name(uri))
    rgb = picture.rgb()
    started = time.perf_counter()
    model.infer(rgb, extras=model.extra_inputs.of(picture))
    milliseconds = (time.perf_counter() - started) * 1000
    height, width = rgb.shape[:2]
    log.info("%s gives %dx%d, and %s takes %.0f ms a frame", shown_name(uri), width, height, model, milliseconds)

    lines = ["version: 1", "", "sources:", "  camera:", *_keys(_written(camera, "CAMERA_PASSWORD"))]
    if source.live and max(width, height) >= _SUBSTREAM_FACTOR * max(model.feed.size):
        lines.append(
            f"    # It sends {width}x{height} and the model sees {model.feed.size}: a substream is cheaper to decode."
        )
    lines += ["    # fps: 5    # process at most this many frames a second", "", "graph:", f"  {model.kind}:"]
    stated = {key: _absolute(value) if key == "labels" else value for key, value in flags.items()}
    lines += [f"    # {model}: {milliseconds:.0f} ms a frame", *_keys({"model": _absolute(reference), **stated})]
    if model.labels and "classes" not in flags:
        lines.append(f"    # classes: {_scalar([model.labels[0]])}    # keep only these")
    lines += ["", "sinks:"]
    if broker:
        try_broker(broker, registry, terminal)
        lines += broker_lines(broker)
    else:
        lines += ["  console: {type: stdout}", "  # broker: {uri: mqtt://localhost:1883}"]
    return "\n".join(lines) + "\n"


def broker_lines(uri: str, *, quietly: bool = False) -> list[str]:
    keys = _written(_split_credentials(uri, "EDGEINFER_MQTT"), BROKER_PASSWORD, quietly=quietly)
    return ["  broker:", *_keys(keys), "    # topic: edgeinfer/gate    # default: edgeinfer/<device_id>"]


def _split_credentials(uri: str, prefix: str) -> dict[str, str]:
    if found := split_pasted_credentials(uri):
        return dict(zip(("uri", "username", "password"), found, strict=True))
    if "://" in uri and (username := os.environ.get(f"{prefix}_USERNAME")):
        return {"uri": uri, "username": username, "password": os.environ.get(f"{prefix}_PASSWORD", "")}
    return {"uri": uri}


def _written(keys: dict[str, str], variable: str, *, quietly: bool = False) -> dict[str, str]:
    """The config gets a variable in place of the password, so that it can be shown and kept in Git."""
    uri = keys["uri"]
    written = keys | {
        "uri": _absolute(uri) if "://" not in uri else public_address(uri).replace("***", f"\0{{{variable}}}")
    }
    if "password" in keys:
        written["password"] = f"\0{{{variable}}}"
    if "\0" in "".join(written.values()) and not quietly:
        log.warning("the config reads a password from %s: export it, or add it to the service's secrets", variable)
    return written


def try_broker(uri: str, registry: Registry, terminal: Terminal) -> str:
    """Connects to the broker once. Returns the password that was used."""
    keys, problems = _split_credentials(uri, "EDGEINFER_MQTT"), Problems()
    terminal.scrubber.learn([password := keys.get("password", "")])
    entry = read_addressed(keys, SinkKeys, registry.sinks, problems, ("--mqtt",))
    problems.raise_if_any()
    assert entry
    sink = entry.plugin(entry.options, SinkContext("init", "init", instance_id(Path()), terminal.stdout))
    sink.try_out()
    log.info("%s accepts the connection", public_address(keys["uri"]))
    return password


def _absolute(path: str) -> str:
    """The config may be saved anywhere, and paths in it are relative to it."""
    return str(Path(path).absolute()) if os.path.lexists(path) or re.search(r"[*?]", path) else path


def _keys(values: dict[str, Any]) -> list[str]:
    return [f"    {key}: {_scalar(value)}" for key, value in values.items()]


def _scalar(value: Any) -> str:
    if isinstance(value, str):  # NUL stands for the `$` of a real variable. Any other `${` is escaped.
        value = value.replace("${", "$${").replace("\0", "$")
    dumped = yaml_text({"": value}, short_lists=isinstance(value, list | dict), width=1 << 20)
    return dumped.partition(": ")[2].strip()
