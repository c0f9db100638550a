"""For one source: which packets go into which clip."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from edgeinfer.api import Frame, InputError, Observation, Packet, PacketStream
from edgeinfer_plugins.sinks.clips.ring import Ring

if TYPE_CHECKING:
    from edgeinfer_plugins.sinks.clips.encoder import Encoder

_LONGEST_SECONDS = 300
_PIECE_SECONDS = 0.5
_REORDERING_SECONDS = 1
_STALE_SECONDS, _QUIET_SECONDS = 2, 5
_SLACK_SECONDS = 4
"""A live frame is older than the newest packet, by its time in the graph or by catching up after idling."""


class Limits(NamedTuple):
    before: float
    after: float
    most_bytes: int


@dataclass(eq=False)
class Clip:
    name: str
    ring: Ring
    stream: PacketStream
    next: int
    """The number of the packet that it takes next."""
    start: float
    end: float
    size: int = 0
    part: int = 1
    reached: float = -math.inf
    piece: list[Packet] = field(default_factory=list)

    def needs(self, packet: Packet) -> bool:
        """With B-frames, the last pictures before the end are stored behind one from after it."""
        is_short = self.reached < self.end - 1e-3 and packet.clock < self.end + _REORDERING_SECONDS
        return is_short or packet.clock <= max(self.end, self.reached)


Write = Callable[[str, list[Packet], bool], None]
"""Takes a clip's name, its next packets, and whether they are its last."""


class Cutter:
    """Any thread may call it. A clip stays open for `before` past its end, in case the next event's overlaps it."""

    def __init__(self, limits: Limits, write: Write) -> None:
        self._limits, self._write = limits, write
        self._main, self._own, self._encoded = Ring(), Ring(), Ring()
        self._encoder: Encoder | None = None
        self._clips: list[Clip] = []
        self._lock = threading.Lock()
        self._seen_at, self.is_live, self._is_blurred = time.monotonic(), False, False

    def add_packet(self, packet: Packet) -> None:
        with self._lock:
            (self._main if packet.stream.is_main else self._own).add(packet)

    def observe(self, seen: Observation, name: Callable[[], str]) -> str | None:
        """Returns the name of the clip that its events are in."""
        frame, self._seen_at, self.is_live = seen.frame, time.monotonic(), seen.is_live
        with self._lock:
            # A reload has switched blurring on, so no earlier, unblurred picture may go into a new clip.
            if seen.is_blurred and not self._is_blurred:
                self._finish_all()
                self._encoded, self._encoder = Ring(), None
            if seen.is_blurred:
                self._main.clear()
                self._own.clear()
            self._is_blurred = seen.is_blurred
            ring = next((each for each in (self._main, self._own) if self._serves(each, frame)), self._encoded)
        packets = self._encode(frame) if ring is self._encoded else []
        with self._lock:
            for packet in packets:
                ring.add(packet)
            for clip in list(self._clips):
                self._follow_stream(clip, frame, ring)
            self._advance(frame.clock)
            clip_name = self._clip_for(frame, ring, name) if seen.events else None
            self._advance(frame.clock)
            for each in (self._main, self._own, self._encoded):
                each.keep_from(frame.video, frame.clock - self._limits.before)
        return clip_name

    def tend(self) -> None:
        """A source that has gone quiet must not leave its clip unwritten."""
        quiet_s = time.monotonic() - self._seen_at
        with self._lock:
            if self.is_live and quiet_s > _SLACK_SECONDS:
                self._advance(now := time.monotonic() - _SLACK_SECONDS)
                self._main.keep_from(None, now - self._limits.before)
            for clip in self._clips if quiet_s > _QUIET_SECONDS else ():
                self._pass_on(clip, is_last=False)

    def close(self) -> None:
        with self._lock:
            self._finish_all()

    def _finish_all(self) -> None:
        for clip in list(self._clips):
            self._finish(clip)

    def _follow_stream(self, clip: Clip, frame: Frame, ring: Ring) -> None:
        """Ends a clip whose stream has broken off or changed, and continues it in a new file from the new stream."""
        own = clip.ring.start_for(frame.video, frame.clock) if self._serves(clip.ring, frame) else None
        if own and own[1] is clip.stream:
            return
        self._finish(clip)
        found = ring.start_for(frame.video, frame.clock - _STALE_SECONDS)
        if found and frame.video == clip.stream.video and frame.clock < clip.end:
            *parts, event, suffix = clip.name.split(".")
            name = ".".join([*parts[:3], f"part-{clip.part + 1}", event, suffix])
            self._clips.append(Clip(name, ring, found[1], found[0], frame.clock, clip.end, part=clip.part + 1))

    def _serves(self, ring: Ring, frame: Frame) -> bool:
        newest = ring.newest
        is_stale = newest and frame.video is None and frame.clock - newest.clock > _STALE_SECONDS
        return not is_stale and ring.start_for(frame.video, frame.clock) is not None

    def _encode(self, frame: Frame) -> list[Packet]:
        from edgeinfer_plugins.sinks.clips.encoder import Encoder

        self._encoder = self._encoder or Encoder()
        try:
            return list(self._encoder.encode(frame))
        except InputError:  # The frame's own record reports the error.
            return []

    def _clip_for(self, frame: Frame, ring: Ring, name: Callable[[], str]) -> str | None:
        (before, after, most_bytes), last = self._limits, self._clips[-1] if self._clips else None
        if not (found := ring.start_for(frame.video, frame.clock - before)):
            return None
        has_room = last and frame.clock - last.start < _LONGEST_SECONDS and last.size < most_bytes
        if last and has_room and last.stream is found[1]:
            last.end = max(last.end, frame.clock + after)
        else:
            self._clips.append(last := Clip(name(), ring, found[1], found[0], frame.clock, frame.clock + after))
        return last.name

    def _advance(self, clock: float) -> None:
        for clip in list(self._clips):
            self._take(clip)
            if clock > clip.end + self._limits.before:
                self._finish(clip)
            elif clip.piece and (clock > clip.end or clip.piece[-1].clock - clip.piece[0].clock >= _PIECE_SECONDS):
                self._pass_on(clip, is_last=False)

    def _take(self, clip: Clip) -> None:
        """Takes the clip's next packets. Stops at a reconnection, the end of a video, or a gap from ring overflow."""
        for number, packet in clip.ring.since(clip.next):
            if packet.stream is not clip.stream or number != clip.next:
                return
            if clip.size and not clip.needs(packet):
                return
            clip.reached = max(clip.reached, packet.clock)
            clip.piece.append(packet)
            clip.next, clip.size = number + 1, clip.size + len(packet.data)

    def _finish(self, clip: Clip) -> None:
        self._take(clip)
        self._pass_on(clip, is_last=True)
        self._clips.remove(clip)

    def _pass_on(self, clip: Clip, *, is_last: bool) -> None:
        if clip.piece or is_last:
            piece, clip.piece = clip.piece, []
            self._write(clip.name, piece, is_last)
