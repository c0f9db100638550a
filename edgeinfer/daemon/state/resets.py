"""Requests to reset counts. They are files in the state folder, so whoever may write there may reset."""

from __future__ import annotations

import json
import logging
import os
from pathlib import Path
from typing import NamedTuple

from edgeinfer.api import describe
from edgeinfer.documents.atomic_write import write_whole

log = logging.getLogger(__name__)

_PATTERN = "reset-*.json"


class Reset(NamedTuple):
    """None stands for every node, or every source."""

    node: str | None
    source: str | None

    def covers(self, source: str, node: str) -> bool:
        return self.source in (None, source) and self.node in (None, node)


def request_reset(state_dir: Path, node: str | None, source: str | None) -> Path:
    """Returns the request's file, which the daemon deletes when it takes the request."""
    path = state_dir / _PATTERN.replace("*", os.urandom(6).hex())
    write_whole(path, json.dumps(Reset(node, source)._asdict()).encode(), 0o644)
    return path


class ResetRequests:
    def __init__(self, state_dir: Path) -> None:
        self._folder = state_dir
        self._bad: set[Path] = set()

    def take(self) -> list[Reset]:
        try:
            paths = set(self._folder.glob(_PATTERN)) - self._bad
        except OSError:
            return []
        taken = []
        for path in paths:
            try:
                asked = json.loads(path.read_bytes())
                reset = Reset(asked["node"], asked["source"])
                path.unlink()
                taken.append(reset)
            except (OSError, ValueError, KeyError, TypeError) as error:
                log.warning("the reset request %s is ignored (%s); delete it", path, describe(error))
                self._bad.add(path)
        return taken
