"""A note in the state folder for each device that Home Assistant was told of, so that it can be removed later.

The broker can't be asked instead: some hang up on a client that subscribes to what it may not read.
"""

from __future__ import annotations

import fcntl
import hashlib
import json
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from edgeinfer.api import Json, SinkContext, describe

log = logging.getLogger(__name__)


class AnnouncedDevices:
    """The devices that one sink has announced on one broker, each identified by its config topic."""

    def __init__(self, context: SinkContext, broker: str) -> None:
        self._folder = context.state_dir / "home_assistant" if context.state_dir else None
        self._broker = broker
        # The instance id stops a machine cloned with its state folder from removing the original's device.
        self._owner: Json = {"version": 1, "instance": context.instance_id, "sink": context.name, "broker": broker}

    def topics(self) -> list[str]:
        found = []
        with suppress(OSError):
            for path in sorted(self._folder.glob("*.json")) if self._folder else ():
                note = _read(path)
                if self._owner.items() <= note.items() and path == self._path(str(note.get("topic"))):
                    found.append(note["topic"])
        return found

    def add(self, topic: str) -> None:
        """Records the device as this sink's, even if another sink announced it before."""
        note = self._owner | {"topic": topic}
        if not (path := self._path(topic)) or _read(path) == note:
            return
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".new").write_text(json.dumps(note))
            path.with_suffix(".new").replace(path)
        except OSError as error:
            log.warning("Home Assistant will keep this device if discovery is switched off: %s", describe(error))

    def remove(self, topic: str) -> None:
        if path := self._path(topic):
            with suppress(OSError):
                path.unlink()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """When discovery moves from one sink to another, the first mustn't remove what the second has announced."""
        with ExitStack() as stack:
            if self._folder:
                with suppress(OSError):
                    stack.callback(os.close, folder := os.open(self._folder, os.O_RDONLY))
                    fcntl.flock(folder, fcntl.LOCK_EX)
            yield

    def _path(self, topic: str) -> Path | None:
        name = hashlib.sha256(json.dumps([self._broker, topic]).encode()).hexdigest()[:16]
        return self._folder / f"{name}.json" if self._folder else None


def _read(path: Path) -> Json:
    with suppress(OSError, ValueError):
        if isinstance(note := json.loads(path.read_bytes()), dict):
            return note
    return {}
