"""Decoding only the key frames of a still scene, and those between two of them once the second shows a change.

FFmpeg's own `skip_frame` can't do that: it gives wrong pictures when it is switched off between key frames.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from edgeinfer.api import Damage, Picture, Stillness

if TYPE_CHECKING:
    from edgeinfer_plugins.sources.video_decoder import VideoDecoder

log = logging.getLogger(__name__)

_MOST_PACKETS, _MOST_BYTES = 1000, 32 << 20
_ROUNDING_SECONDS = 0.02

AskStillness = Callable[[], Stillness | None]


class Decoded(NamedTuple):
    picture: Picture
    seconds: float | None
    """Its time in the stream."""
    undecoded: int = 0
    behind_s: float = 0
    """For a frame whose decoding was deferred: how many seconds older it is than the packet that triggered it."""


class IdlingDecoder:
    def __init__(self, decoder: VideoDecoder, stillness: AskStillness) -> None:
        self.stream, self._decoder, self._stillness = decoder.stream, decoder, stillness
        self._interval = 1 / float(self.stream.guessed_rate or 25)
        self._kept: list[Any] = []
        """While it idles: the last key frame, which has been passed on, and all the packets since."""
        self._kept_bytes = self._undecoded = self._since_key = 0
        self._key: Any = None
        self._began_at: Any = None
        """The key frame from which the decoder last caught up."""
        self._has_changed = self._passed_on = self._has_warned = False

    @property
    def is_idle(self) -> bool:
        return bool(self._kept)

    def decode(self, packet: Any) -> Iterator[Decoded | Damage]:
        """The final empty packet decodes all kept packets, since no later key frame shows that they were still."""
        stillness = self._stillness()
        span = self._span_to(packet) if stillness else 0
        may_idle = stillness is not None and span <= stillness.longest_idle + _ROUNDING_SECONDS and stillness.is_still()
        self._since_key += 1
        if packet.size and packet.is_keyframe:
            has_frames_between, self._key, self._since_key = self._since_key > 1, packet, 0
            if stillness and may_idle and has_frames_between:
                yield from self._look_at(packet, stillness)
                return
            self._warn_of_long_gap(stillness, span)
        elif self._kept and may_idle and packet.size and not (self._has_changed or packet.is_corrupt or self._is_full):
            self._kept.append(packet)
            self._kept_bytes += packet.size
            return
        yield from self._catch_up(packet)
        if not packet.is_keyframe and self._began_at is self._key and _leads_up_to(self._key, packet):
            self._undecoded += 1
        else:
            yield from self._counted(self._decoder.decode(packet))

    def wake(self) -> Iterator[Decoded | Damage]:
        """Decodes all kept packets. Call this when the stream breaks off."""
        if self._kept:
            yield from self._catch_up(self._kept[-1])
            yield from self._counted(self._decoder.finish())

    @property
    def _is_full(self) -> bool:
        return len(self._kept) >= _MOST_PACKETS or self._kept_bytes >= _MOST_BYTES

    def _look_at(self, key: Any, stillness: Stillness) -> Iterator[Decoded | Damage]:
        if not self._kept:
            yield from self._counted(self._decoder.finish())
        seen = [*self._decoder.decode(key), *self._decoder.finish()]
        has_changed = len(seen) != 1 or isinstance(seen[0], Damage) or stillness.shows_change(seen[0][0])
        if has_changed and self._kept:
            yield from self._catch_up(key)
            yield from self._counted(self._decoder.decode(key))
            return
        self._undecoded += max(len(self._kept) - 1, 0)
        self._kept, self._kept_bytes, self._has_changed = [key], 0, has_changed
        yield from self._counted(seen)

    def _catch_up(self, packet: Any) -> Iterator[Decoded | Damage]:
        """Decodes what was kept. `packet` is the one that has just come."""
        if not self._kept:
            return
        (key, *others), self._kept = self._kept, []
        self._began_at, usable = key, [each for each in others if not _leads_up_to(key, each)]
        self._undecoded += len(others) - len(usable)
        self._passed_on, now = True, self._seconds_of(packet)
        for each in self._counted(each for kept in (key, *usable) for each in self._decoder.decode(kept)):
            if isinstance(each, Decoded) and now is not None and each.seconds is not None:
                each = each._replace(behind_s=max(now - each.seconds, 0))
            yield each

    def _counted(self, results: Iterable[tuple[Picture, float | None] | Damage]) -> Iterator[Decoded | Damage]:
        for each in results:
            if self._passed_on:  # The key frame, which comes out a second time.
                self._passed_on = False
            elif isinstance(each, Damage):
                yield each
            else:
                undecoded, self._undecoded = self._undecoded, 0
                yield Decoded(*each, undecoded)

    def _span_to(self, packet: Any) -> float:
        """Seconds since the last key frame."""
        if self._key is None:
            return float("inf")
        if packet.pts is None or self._key.pts is None:
            return (self._since_key + 1) * self._interval
        return abs(float((packet.pts - self._key.pts) * self.stream.time_base))

    def _seconds_of(self, packet: Any) -> float | None:
        return None if packet.pts is None else float(packet.pts * self.stream.time_base)

    def _warn_of_long_gap(self, stillness: Stillness | None, span: float) -> None:
        if stillness and stillness.longest_idle + _ROUNDING_SECONDS < span < float("inf") and not self._has_warned:
            self._has_warned = True
            log.warning(
                "a video's key frames are %.1f s apart, so it is decoded in full, which costs only CPU time. To save "
                "that, have the camera send them more often, or raise the motion node's longest_idle",
                span,
            )


def _leads_up_to(key: Any, packet: Any) -> bool:
    """Whether the packet is shown before the key frame. In an open GOP, such a frame needs the previous GOP too."""
    return key is not None and None not in (packet.pts, key.pts) and packet.pts < key.pts
