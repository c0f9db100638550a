"""A config once it has been read. Equal plans describe the same thing, which a reload relies on."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar
from urllib.parse import quote, unquote, urlsplit

from pydantic import BaseModel, SecretStr

from edgeinfer.api import Node, PluginOptions, Sink, Source
from edgeinfer.config.sections import HttpKeys, ModelKeys, NodeKeys, SinkKeys, SourceKeys
from edgeinfer.documents.problems import Problems
from edgeinfer.models.metadata.options import ModelOptions

P = TypeVar("P")
K = TypeVar("K", bound=PluginOptions)


@dataclass(frozen=True)
class Entry(Generic[P, K]):
    """One source, node or sink: the host's keys, and its plugin with that plugin's options."""

    plugin: type[P]
    keys: K
    options: PluginOptions
    by_source: Mapping[str, PluginOptions] = field(default_factory=dict)
    """For a node whose options differ between its sources. `options` are then the first source's."""


SourcePlan = Entry[Source, SourceKeys]
SinkPlan = Entry[Sink, SinkKeys]


@dataclass(frozen=True)
class ModelPlan:
    keys: ModelKeys
    options: ModelOptions


NodePlan = Entry[Node, NodeKeys] | ModelPlan


@dataclass(frozen=True)
class Wiring:
    inputs: tuple[str, ...]
    sources: tuple[str, ...]
    """The sources whose frames reach the node."""


@dataclass(frozen=True)
class Plan:
    """Entries with faults are left out, so that the rest can still be checked against their models."""

    path: Path
    text: str
    problems: Problems
    device_id: str
    state_dir: Path
    workers: int | None
    hang_timeout: float
    history_size: int
    sources: Mapping[str, SourcePlan]
    nodes: Mapping[str, NodePlan]
    """Each comes after its inputs."""
    wiring: Mapping[str, Wiring]
    sinks: Mapping[str, SinkPlan]
    http: HttpKeys | None

    def secrets(self) -> set[str]:
        """Every password in the config, in each form that a library might print it."""
        entries = [*self.sources.values(), *self.nodes.values(), *self.sinks.values()]
        found = {secret for entry in entries for secret in _secrets_in(entry.options)} | {*_secrets_in(self.http)}
        return {form for secret in found for form in (secret, quote(secret, safe=""), unquote(secret))}


def _secrets_in(value: Any) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, str) and "://" in value:
        with suppress(ValueError):  # It is no address.
            yield from filter(None, [urlsplit(value).password])
    elif isinstance(value, BaseModel | dict | list | tuple):
        for each in value if isinstance(value, list | tuple) else dict(value).values():
            yield from _secrets_in(each)
