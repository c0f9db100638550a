"""From the inputs on a command line to sources."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from threading import Event
from typing import Any

from edgeinfer.api import Capture, Captures, InputError, Picture, Source, public_address
from edgeinfer.config.entries import read_addressed
from edgeinfer.config.sections import SourceKeys
from edgeinfer.documents.problems import Problems
from edgeinfer.registry import Registry

FILES = "files"


def open_source(uri: str, registry: Registry, **keys: Any) -> Source:
    """Raises `InputError`. A password on the command line would show in the process list, hence the variables."""
    section = {"uri": uri, **{key: value for key, value in keys.items() if value}}
    if "://" in uri and (username := os.environ.get("EDGEINFER_USERNAME")):
        section |= {"username": username, "password": os.environ.get("EDGEINFER_PASSWORD")}
    problems = Problems()
    entry = read_addressed(section, SourceKeys, registry.sources, problems, ("sources", "input"))
    if entry is None:
        raise InputError(
            "; ".join(each.message.replace("unknown key;", f"it takes no {each.key[-1]};") for each in problems.found)
        )
    return entry.plugin(entry.options)


def shown_name(uri: str) -> str:
    return uri if os.path.lexists(uri) else public_address(uri)


def sources_for(inputs: Sequence[str], registry: Registry, *, watch: bool = False, **keys: Any) -> dict[str, Source]:
    """Cameras and watched folders run side by side. All other inputs are one source, in the order given."""
    sources: dict[str, Source] = {}
    finite: list[str] = []
    for uri in inputs:
        try:
            # A shell's glob can bring many thousands of files, which needn't all be opened now.
            source = None if os.path.isfile(uri) else open_source(uri, registry, watch=watch, **keys)  # noqa: PTH113
        except InputError:
            source = None  # The chain gives it its error record.
        if source and source.endless:
            sources[shown_name(uri)] = source
        else:
            finite.append(uri)
    if finite:
        sources[shown_name(finite[0]) if len(finite) == 1 else FILES] = Chain(
            finite, lambda uri: open_source(uri, registry, **keys)
        )
    return sources


class Chain(Source):
    """Several inputs, one after another. One that can't be opened costs only an error record."""

    def __init__(self, inputs: Sequence[str], open_one: Callable[[str], Source]) -> None:
        self._inputs, self._open = inputs, open_one

    def captures(self, stop: Event) -> Captures:
        for uri in self._inputs:
            try:
                source = self._open(uri)
                source.is_done = self.is_done
                with closing(source.captures(stop)) as captures:
                    yield from captures
            except InputError as error:
                if not (self.is_done and self.is_done(shown_name(uri))):
                    yield Capture.unreadable(shown_name(uri), str(error))

    def peek(self) -> Picture | None:
        return self._open(self._inputs[0]).peek()

    def expected_frames(self) -> int | None:
        total = 0
        for uri in self._inputs:
            try:
                count = self._open(uri).expected_frames()
            except InputError:
                count = 1
            if count is None:
                return None
            total += count
        return total
