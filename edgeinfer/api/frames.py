"""Pictures, and the frames that carry them through a graph."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from edgeinfer.api.errors import InputError
from edgeinfer.api.tensors import Array, Size


class Picture:
    """An upright picture that is converted when it is first read, so a dropped one costs nothing more.

    `convert` runs on a worker's thread, and raises `InputError` if the picture is unreadable.
    One thread uses a picture at a time.
    """

    def __init__(self, convert: Callable[[], Array]) -> None:
        self._convert = convert
        self._rgb: Array | None = None

    @staticmethod
    def of(rgb: Array) -> Picture:
        return Picture(lambda: rgb)

    def rgb(self) -> Array:
        """uint8, [height, width, 3]. Every node sees this same array: don't write to it."""
        if self._rgb is None:
            self._rgb = self._convert()
        return self._rgb

    @property
    def size(self) -> Size:
        height, width = self.rgb().shape[:2]
        return Size(width, height)

    def reduced(self, least: Size) -> Array:
        """The whole picture in RGB, at any size from `least` up. A subclass may have a cheaper way to a smaller one."""
        return self.rgb()

    def brightness(self, least: Size) -> Array:
        """The picture in grey, uint8 [height, width], at any size from `least` up.

        The levels are comparable only between pictures of one source.
        """
        import cv2

        return cv2.cvtColor(self.reduced(least), cv2.COLOR_RGB2GRAY)

    def tags(self) -> Mapping[str, Any]:
        """Metadata recorded with the picture, such as EXIF tags. A model's extra inputs are looked up here."""
        return {}


@dataclass(frozen=True)
class Capture:
    """What a source yields for each picture. `offset_s` is its position in a video file."""

    picture: Picture
    file: str | None = None
    offset_s: float | None = None
    written_at: float | None = None
    """For a picture file that arrived while the source ran: when it was written, in seconds since the epoch."""
    undecoded: int = 0
    """How many frames before this capture were not decoded, because the source was idling."""
    late_s: float = 0
    """For a live source that is catching up after idling: how many seconds ago this picture arrived."""

    @staticmethod
    def unreadable(file: str, reason: str) -> Capture:
        """Takes the place of a file that can't be read, and becomes an error record."""

        def fail() -> Array:
            raise InputError(reason)

        return Capture(Picture(fail), file)


@dataclass(frozen=True)
class Damage:
    """What a source yields for frames that it had to skip. The host counts and reports them."""

    reason: str
    frames: int = 1


@dataclass(frozen=True)
class Frame:
    """A capture, as the host has numbered and timed it."""

    source: str
    index: int
    picture: Picture
    time: float
    """When it was captured, in seconds since the epoch. The wall clock can jump: take no durations from it."""
    captured_at: float
    """The same moment on the monotonic clock."""
    file: str | None = None
    offset_s: float | None = None
    held_s: float = 0
    """Total seconds for which the gates before this node have held the source's frames back."""
    series_s: float | None = None
    """For a picture file: seconds from the source's first picture, independent of the processing speed."""
    idle_s: float = 0
    """Seconds before this frame during which the source idled and decoded nothing."""
    shot_at: float | None = None
    """For a frame of a recording: when it was shot, in seconds since the epoch.

    This is its offset added to the source's `start`, or else to the time when the video was opened.
    """

    @property
    def moment(self) -> float:
        """When the scene was shot, in seconds since the epoch, independent of the processing speed."""
        return self.time if self.shot_at is None else self.shot_at

    @property
    def clock(self) -> float:
        """Seconds for measuring durations: the media's own time for files, else monotonic time."""
        if self.offset_s is not None:
            return self.offset_s
        return self.captured_at if self.series_s is None else self.series_s

    @property
    def video(self) -> str | None:
        """The video file that this frame is from, if any. A node's state from one video doesn't apply to the next."""
        return None if self.offset_s is None else self.file
