"""An MP4 for each event, in a folder that keeps to a size and an age."""

from __future__ import annotations

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import ByteSize, Field

from edgeinfer.api import Json, LocalPath, Message, Observation, Packet, PluginOptions, Sink, SinkContext
from edgeinfer_plugins.sinks.disk_work import DiskWork
from edgeinfer_plugins.sinks.event_files import EventFiles, file_name

if TYPE_CHECKING:
    from edgeinfer_plugins.sinks.clips.clip_file import ClipFile
    from edgeinfer_plugins.sinks.clips.cutter import Cutter

_TIDY_SECONDS = 60
_CLIPS_IN_A_FOLDER = 8
"""A clip that reaches `max_size` divided by this takes no further events, so that old clips can be deleted."""


class ClipsOptions(PluginOptions):
    path: LocalPath = Field(description="The folder in which clips are saved.")
    before: float = Field(
        default=5,
        ge=0,
        le=60,
        description="Seconds of video before an event. A clip starts at a key frame, so it may begin earlier.",
    )
    after: float = Field(default=5, ge=0, le=300, description="Seconds of video after an event.")
    max_size: Annotated[ByteSize, Field(ge=1 << 16)] = Field(
        default=ByteSize(2 << 30),
        description="The limit on the clips' total size. Above it, the oldest clips are deleted.",
    )
    max_days: float = Field(default=30, gt=0, description="Clips older than this many days are deleted.")


class Clips(Sink):
    name = "clips"
    Options = ClipsOptions
    kinds = frozenset()
    spooled = False
    observes = takes_packets = True

    def __init__(self, options: ClipsOptions, context: SinkContext) -> None:
        self._options, self._folder = options, options.path.absolute()
        self._disk_work = DiskWork(context.name, "a clip is lost or cut short")
        self._cutters: dict[str, Cutter] = {}
        self._tidy_at = 0.0
        self._broken: set[str] = set()
        # Only the disk work touches these two.
        self._files: EventFiles | None = None
        self._open: dict[str, ClipFile] = {}

    def observe_packet(self, source: str, packet: Packet) -> None:
        self._cutter(source).add_packet(packet)

    def observe(self, seen: Observation) -> Json | None:
        name = self._cutter(seen.frame.source).observe(seen, lambda: _name_for(seen))
        if seen.events and not name:
            self._disk_work.report(f"{seen.frame.source} has given no picture to make a clip from")
        return {"clip": str(self._folder / name)} if name else None

    def deliver(self, batch: Sequence[Message]) -> None:
        """It takes no messages."""

    def check(self) -> None:
        for cutter in self._cutters.copy().values():
            cutter.tend()
        if time.monotonic() >= self._tidy_at:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            self._disk_work.add(lambda: self._kept().expire(self._options.max_days * 86400, self._open))

    def health_problem(self) -> str | None:
        return self._disk_work.problem

    def close(self) -> None:
        for cutter in self._cutters.copy().values():
            cutter.close()
        self._disk_work.finish()

    def _cutter(self, source: str) -> Cutter:
        if source not in self._cutters:
            from edgeinfer_plugins.sinks.clips.cutter import Cutter, Limits

            limits = Limits(self._options.before, self._options.after, self._options.max_size // _CLIPS_IN_A_FOLDER)
            self._cutters.setdefault(source, Cutter(limits, partial(self._queue, source)))
        return self._cutters[source]

    def _queue(self, source: str, name: str, packets: list[Packet], is_last: bool) -> None:
        size, may_wait = sum(len(each.data) for each in packets), not self._cutters[source].is_live
        # Nothing may follow a gap, since the frames after it are predicted from those in it.
        if name in self._broken or not self._disk_work.add(partial(self._write, name, packets), size, wait=may_wait):
            self._broken.add(name)
        if is_last:
            self._broken.discard(name)
            self._disk_work.add(partial(self._end, name))

    def _write(self, name: str, packets: list[Packet]) -> None:
        from edgeinfer_plugins.sinks.clips.clip_file import ClipFile

        if name not in self._open:
            self._open[name] = ClipFile(self._folder / name, lambda size: self._make_room(name, size))
        self._open[name].write(packets, is_last=False)

    def _end(self, name: str) -> None:
        if file := self._open.pop(name, None):
            file.write([], is_last=True)

    def _make_room(self, name: str, size: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._kept().make_room(name, size, self._open)

    def _kept(self) -> EventFiles:
        if self._files is None:
            from edgeinfer_plugins.sinks.clips.clip_file import UNFINISHED

            self._files = EventFiles(self._folder, ".mp4", self._options.max_size)
            for left_by_a_kill in self._folder.glob(UNFINISHED):
                left_by_a_kill.unlink()
        return self._files


def _name_for(seen: Observation) -> str:
    event, moment = seen.events[0], time.strftime("%Y%m%d-%H%M%S", time.localtime(seen.frame.moment))
    return file_name(seen.frame.source, moment, event["node"], event["id"], suffix=".mp4")
