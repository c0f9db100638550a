"""Reading a config file whole, and gathering every fault in it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, TypeVar

from edgeinfer.config.entries import read_addressed, read_node
from edgeinfer.config.plan import Plan
from edgeinfer.config.sections import SinkKeys, SourceKeys, TopLevel
from edgeinfer.config.sink_filters import check_narrowing
from edgeinfer.config.variables import substitute
from edgeinfer.config.wiring import wire
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.problems import Key, Problems
from edgeinfer.documents.text import read_text
from edgeinfer.documents.validation import validate
from edgeinfer.documents.yaml_reader import parse_yaml
from edgeinfer.machine import default_device_id
from edgeinfer.registry import Registry

T = TypeVar("T")

MAX_ENTRIES = {"sources": 500, "graph": 2000, "sinks": 100}


def read_config(path: Path, registry: Registry, without: Collection[str] = ()) -> Plan:
    """Raises `ConfigError` only if the file can't be parsed. Other faults are in the plan's `problems`."""
    text = read_text(path)
    document = parse_yaml(text, path)
    document.require_values()
    return plan_from(document.data, document.problems, text, registry, without)


def plan_from(data: Any, problems: Problems, text: str, registry: Registry, without: Collection[str] = ()) -> Plan:
    """The sections in `without` are not even checked."""
    assert problems.file
    if not isinstance(data, dict):
        problems.add((), "expected a config with the sections `sources` and `graph`; `edgeinfer init` writes one")
        problems.raise_if_any()
    # Keys that start with x- are the user's own, for holding anchors.
    wanted = {key: value for key, value in data.items() if not key.startswith("x-") and key not in without}
    data = substitute(wanted, problems)
    for section, most in MAX_ENTRIES.items():
        if (count := len(_section(data, section))) > most:
            what = "nodes" if section == "graph" else section
            problems.add((section,), f"there are {count:,} {what}, and the limit is {most:,}; split the config")
            problems.raise_if_any()
    top = validate(TopLevel, data, problems)
    if problems.within(("version",)):  # The keys of another version would only add misleading faults.
        problems.found = [each for each in problems.found if each.key == ("version",)]
        problems.raise_if_any()
    if top is None:
        top = TopLevel.model_construct(None, **{key: _section(data, key) for key in ("sources", "graph", "sinks")})

    def read_each(section: str, read: Callable[[Any, Key], T | None]) -> dict[str, T]:
        entries = {name: read(each, (section, name)) for name, each in getattr(top, section).items()}
        return {name: entry for name, entry in entries.items() if entry}

    sources = read_each("sources", lambda each, key: read_addressed(each, SourceKeys, registry.sources, problems, key))
    wiring = wire(top.graph, top.sources.keys(), problems)
    served = {name: each.sources for name, each in wiring.items()}
    nodes = read_each("graph", lambda each, key: read_node(each, registry, problems, key, served.get(str(key[1]), ())))
    sinks = read_each("sinks", lambda each, key: read_addressed(each, SinkKeys, registry.sinks, problems, key))
    check_narrowing(sinks, nodes, top.graph.keys(), problems)
    return Plan(
        problems.file,
        text,
        problems,
        top.device_id or default_device_id(problems.file),
        top.state_dir or default_state_dir(problems.file),
        top.workers,
        top.hang_timeout,
        top.history_size,
        sources,
        {name: nodes[name] for name in wiring if name in nodes},
        wiring,
        sinks,
        top.http,
    )


def default_state_dir(config: Path) -> Path:
    if given := os.environ.get("STATE_DIRECTORY"):
        return Path(given.partition(":")[0])
    import platformdirs

    digest = hashlib.sha256(os.fsencode(normalized(config))).hexdigest()
    return platformdirs.user_state_path("edgeinfer") / f"{config.stem}-{digest[:8]}"


def _section(data: dict[str, Any], key: str) -> dict[str, Any]:
    value = data.get(key)
    return value if isinstance(value, dict) else {}
