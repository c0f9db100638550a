"""The demo's camera: a conveyor belt that needs no hardware, and that knows what it has carried."""

from __future__ import annotations

import time
from collections import Counter
from functools import cached_property, partial
from itertools import count
from threading import Event
from typing import TYPE_CHECKING

from pydantic import Field

from edgeinfer.api import Capture, Captures, Picture, PluginOptions, Source

if TYPE_CHECKING:
    from edgeinfer_plugins.sources.belt.scene import BeltScene

_FPS = 30


class BeltOptions(PluginOptions):
    seed: int = Field(
        default=0, ge=0, description="The random seed that decides which garments appear, and how they lie."
    )
    frames: int | None = Field(default=None, ge=1, description="Stop after this many frames. Default: never stop.")
    real_time: bool = Field(
        default=True, description="Run at 30 frames a second. With false, run as fast as the frames can be processed."
    )


class Belt(Source):
    """The belt waits for a slow machine instead of dropping frames, so every machine sees the same frames."""

    name = "belt"
    Options = BeltOptions

    def __init__(self, options: BeltOptions) -> None:
        self._options = options

    def captures(self, stop: Event) -> Captures:
        due = time.monotonic()
        for frame in range(self._options.frames) if self._options.frames else count():
            if stop.wait(due - time.monotonic() if self._options.real_time else 0):
                return
            due = max(due + 1 / _FPS, time.monotonic())
            yield Capture(Picture(partial(self._scene.draw, frame)), offset_s=frame / _FPS)

    def expected_frames(self) -> int | None:
        return self._options.frames

    def peek(self) -> Picture:
        return Picture.of(self._scene.draw(0))

    def truth(self, frames: int) -> Counter[str]:
        """The ground truth: the garments of each kind that crossed the middle within `frames`. No node sees this."""
        return self._scene.crossed(frames)

    @cached_property
    def _scene(self) -> BeltScene:
        from edgeinfer_plugins.sources.belt.scene import BeltScene, packed_garments

        return BeltScene(*packed_garments(), self._options.seed)
