"""A JPEG for each event, in a folder that keeps to a size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from pydantic import ByteSize, Field

from edgeinfer.api import LocalPath, Message, PluginOptions, Sink, SinkContext
from edgeinfer_plugins.sinks.event_files import EventFiles, file_name


class SnapshotOptions(PluginOptions):
    path: LocalPath = Field(description="The folder in which snapshots are saved.")
    max_size: Annotated[ByteSize, Field(ge=1 << 14)] = Field(
        default=ByteSize(256 << 20),
        description="The limit on the snapshots' total size. Above it, the oldest snapshots are deleted.",
    )


class Snapshots(Sink):
    name = "snapshots"
    Options = SnapshotOptions
    kinds = frozenset({"snapshot"})

    def __init__(self, options: SnapshotOptions, context: SinkContext) -> None:
        self._folder, self._limit = options.path, options.max_size

    def connect(self) -> None:
        self._files = EventFiles(self._folder, ".jpg", self._limit)

    def deliver(self, batch: Sequence[Message]) -> None:
        for message in batch:
            name = file_name(message.source, *message.subject.rpartition("/")[::2], suffix=".jpg")
            self._files.make_room(name, len(message.payload))
            unfinished = self._folder / ".snapshot.part"
            unfinished.write_bytes(message.payload)
            unfinished.replace(self._folder / name)
