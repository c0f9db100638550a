"""`edgeinfer.run`"""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from edgeinfer.api import Json
from edgeinfer.config.plan import Plan
from edgeinfer.config.reader import plan_from, read_config
from edgeinfer.documents.problems import Problems
from edgeinfer.library.feed import Feed
from edgeinfer.registry import Registry
from edgeinfer.runtime.setup import set_up

_ONLY_THE_DAEMONS = ("sinks", "http")


class Records(Iterator[Json]):
    """A config's records, in frame order for each source.

    The run stops on `close`, at the end of a `with` block, or when the iterator is garbage-collected.
    """

    def __init__(self, config: str | os.PathLike[str] | Mapping[str, Any], *, measure: bool) -> None:
        registry = Registry()
        setup = set_up(plan := _plan_of(config, registry), registry, measure=measure)
        keys = {name: each.keys for name, each in plan.sources.items()}
        self._feed = Feed(setup.graph, setup.sources, setup.budget.workers, plan.device_id, keys, is_a_config=True)

    def __next__(self) -> Json:
        if (record := self._feed.next()) is None:
            raise StopIteration
        return dict(json.loads(record.line))

    def __enter__(self) -> Records:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Any thread may call it, and the loop then ends."""
        self._feed.close()

    def sources(self) -> dict[str, Json]:
        """Each source's health, as in `edgeinfer status`.

        A camera that is down is retried for ever and raises no error, so look here for the reason.
        """
        return self._feed.runtime.source_health()


def _plan_of(config: str | os.PathLike[str] | Mapping[str, Any], registry: Registry) -> Plan:
    if not isinstance(config, Mapping):
        return read_config(Path(config), registry, _ONLY_THE_DAEMONS)
    text = json.dumps(dict(config), default=str)
    return plan_from(json.loads(text), Problems(Path("<dict>")), text, registry, _ONLY_THE_DAEMONS)
