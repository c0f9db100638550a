"""What streams and cameras share: their deadlines, and read loops that keep to them."""

from __future__ import annotations

import time
from collections.abc import Iterable
from threading import Event
from typing import Any

from pydantic import Field

from edgeinfer.api import Capture, Captures, Damage, InputError, PluginOptions, Seconds
from edgeinfer.vision import StoredPicture, ValueRange
from edgeinfer_plugins.sources.idling import Decoded, IdlingDecoder
from edgeinfer_plugins.sources.tap import Host, Tap

_CAUGHT_UP_SECONDS, _SLACK_SECONDS = 0.02, 1

POLL_SECONDS = 0.25
"""The longest that a source waits before it looks at `stop` and its deadline again."""


class Deadlines(PluginOptions):
    first_frame_timeout: Seconds = Field(
        default=30,
        description="Seconds allowed for connecting and receiving the first picture, before the source tries again.",
    )
    stall_timeout: Seconds = Field(
        default=5, description="Seconds allowed between two pictures, before the source reconnects."
    )


class LiveOptions(Deadlines):
    decode_threads: int = Field(
        default=1,
        ge=1,
        le=16,
        description="Threads for decoding video. Each thread after the first adds one frame of delay.",
    )
    value_range: ValueRange = None


class Deadline:
    """When the next picture is due. Only a complete picture extends it; audio, junk and partial data don't."""

    def __init__(self, options: Deadlines, fix: str, patience: float | None = None) -> None:
        """`patience` takes the place of `first_frame_timeout` until the camera has answered."""
        self._options, self._fix = options, fix
        self._since, self._allowed = time.monotonic(), patience or options.first_frame_timeout
        self._heard_at = float("-inf")
        self._answered_at: float | None = None
        self.flowing = False

    def note_answer(self) -> None:
        self._answered_at, self._allowed = time.monotonic(), self._options.first_frame_timeout

    def note_data(self) -> None:
        self._heard_at = time.monotonic()

    def note_picture(self) -> None:
        self._since, self._allowed, self.flowing = time.monotonic(), self._options.stall_timeout, True

    def seconds_to_answer(self) -> float:
        """How long the camera took to answer. Call at the first picture, which is the answer if none was noted."""
        return (self._answered_at or time.monotonic()) - self._since

    def seconds_left(self) -> float:
        return self._since + self._allowed - time.monotonic()

    def check(self) -> None:
        if self.seconds_left() <= 0:
            raise self.error()

    def error(self) -> InputError:
        if self.flowing:
            what = f"no picture came for {self._allowed:g} s (stall_timeout)"
        elif self._allowed < self._options.first_frame_timeout:
            what = f"the camera doesn't answer within {self._allowed:.3g} s (stall_timeout)"
        else:
            what = f"no first picture came within {self._allowed:g} s (first_frame_timeout)"
        if time.monotonic() - self._heard_at < min(self._allowed, self._options.stall_timeout) / 2:
            return InputError(
                f"{what}, although data keeps coming; check the camera's video format and the link's speed, "
                "or allow more time"
            )
        return InputError(f"{what}; {self._fix}")


class _Lateness:
    """How long ago each frame arrived. While the kept ones are passed on, newer ones wait in the connection."""

    def __init__(self) -> None:
        self._stream_start: float | None = None
        """On the monotonic clock. None once it has caught up."""
        self._most = 0.0

    def of(self, decoded: Decoded) -> float:
        now = time.monotonic()
        if decoded.seconds is None:
            return 0
        if self._stream_start is None and decoded.behind_s:
            self._stream_start, self._most = now - decoded.behind_s - decoded.seconds, decoded.behind_s + _SLACK_SECONDS
        late = 0 if self._stream_start is None else now - self._stream_start - decoded.seconds
        if not _CAUGHT_UP_SECONDS < late <= self._most:  # A box that can't catch up drops frames, as it always does.
            self._stream_start, late = None, 0
        return late


def read_live(
    container: Any,
    packets: Iterable[Any],
    options: LiveOptions,
    deadline: Deadline,
    stop: Event,
    host: Host,
) -> Captures:
    """`packets` yields None each time that it has waited in vain for a while."""
    from edgeinfer_plugins.sources.video_decoder import VideoDecoder

    decoder = IdlingDecoder(
        VideoDecoder(container, options.decode_threads, options.value_range), lambda: host.stillness
    )
    lateness, tap = _Lateness(), Tap(host, decoder.stream)

    def passed_on(results: Iterable[Decoded | Damage]) -> Captures:
        for decoded in results:
            if not isinstance(decoded, Damage):
                yield Capture(decoded.picture, undecoded=decoded.undecoded, late_s=lateness.of(decoded))
                deadline.note_picture()
            elif deadline.flowing:  # Joining between two key frames is no damage.
                yield decoded

    try:
        for packet in packets:
            if packet is not None and packet.stream_index == decoder.stream.index:
                deadline.note_data()
                tap.offer(packet, time.monotonic())
                yield from passed_on(decoder.decode(packet))
                if decoder.is_idle:
                    deadline.note_picture()
            if stop.is_set():
                return
            deadline.check()
    except Exception:
        yield from passed_on(decoder.wake())  # The last frames may show why the camera went down.
        raise
    yield from passed_on(decoder.wake())


def read_stills(stills: Iterable[bytes | Damage], deadline: Deadline, value_range: ValueRange = None) -> Captures:
    """Decoding is left to the workers, so a picture that is dropped costs next to nothing."""
    for still in stills:
        if isinstance(still, bytes):
            yield Capture(StoredPicture(still, value_range))
            deadline.note_picture()
        elif deadline.flowing:
            yield still
