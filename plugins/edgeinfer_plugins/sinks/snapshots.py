"""A JPEG for each event, in a folder that keeps to a size."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Sequence
from typing import Annotated

from pydantic import ByteSize, Field

from edgeinfer.api import LocalPath, Message, PluginOptions, Sink, SinkContext

# Only files named like this are ever deleted.
_OURS = re.compile(r".*\.[a-z2-7]{8}-\d+-\d+\.jpg", re.DOTALL)
_LONGEST_NAME_BYTES = 100


class SnapshotOptions(PluginOptions):
    path: LocalPath = Field(description="The folder.")
    max_size: Annotated[ByteSize, Field(ge=1 << 14)] = Field(default=ByteSize(256 << 20), description="The oldest go.")


class Snapshots(Sink):
    name = "snapshots"
    Options = SnapshotOptions
    kinds = frozenset({"snapshot"})

    def __init__(self, options: SnapshotOptions, context: SinkContext) -> None:
        self._folder, self._limit = options.path, options.max_size
        self._sizes: OrderedDict[str, int] = OrderedDict()

    def connect(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        found = {path.name: path.stat() for path in self._folder.iterdir() if _OURS.fullmatch(path.name)}
        self._sizes = OrderedDict(
            (name, found[name].st_size) for name in sorted(found, key=lambda n: found[n].st_mtime)
        )

    def deliver(self, batch: Sequence[Message]) -> None:
        for message in batch:
            node, _, event = message.subject.rpartition("/")
            name = f"{_in_a_file_name(message.source)}.{_in_a_file_name(node)}.{event}.jpg"
            self._sizes.pop(name, None)
            excess = sum(self._sizes.values()) + len(message.payload) - self._limit
            while excess > 0 and self._sizes:
                oldest, size = self._sizes.popitem(last=False)
                (self._folder / oldest).unlink(missing_ok=True)
                excess -= size
            unfinished = self._folder / ".snapshot.part"
            unfinished.write_bytes(message.payload)
            unfinished.replace(self._folder / name)
            self._sizes[name] = len(message.payload)


def _in_a_file_name(name: str) -> str:
    """Percent-encodes what a path, or a memory card's file system, would act on."""
    escaped = re.sub(r'[%./\\:*?"<>|]', lambda found: f"%{ord(found[0]):02X}", name)
    return escaped.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
