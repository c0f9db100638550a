"""Pictures for viewers. Each is drawn once for all who want it, within a fixed share of a core."""

from __future__ import annotations

import asyncio
import time

from edgeinfer.api import EdgeInferError
from edgeinfer.rendering.scenes import Scene, Scenes
from edgeinfer.webserver.background import SharedCalls, in_thread
from edgeinfer.webserver.replies import BUSY, Reply

NO_PICTURE = Reply.text(503, "This source has given no picture yet.")

_WIDTHS = (480, 640, 960, 1280, 1920)
_DRAWING_SHARE = 0.08
"""Of one core, for all viewers together."""
_LONGEST_REST_SECONDS = 5
_FRAME_WAIT_SECONDS = 2
_DRAWING_WAIT_SECONDS = 8
_POLL_SECONDS = 0.03


class Snapshots:
    def __init__(self, scenes: Scenes) -> None:
        self._scenes = scenes
        self._watches: SharedCalls[None] = SharedCalls()
        self._drawings: SharedCalls[Reply] = SharedCalls()
        self._turn_to_draw = asyncio.Lock()
        self._rest_until = 0.0
        self._drawn: dict[tuple[str, int], Reply] = {}

    async def get(self, source: str, width: str, after: str | None) -> Reply:
        """If `after` is the X-Frame header of the client's last picture, this waits a while for a newer frame."""
        deadline = time.monotonic() + _FRAME_WAIT_SECONDS
        while after and self._latest_frame(source) == after:
            if (seconds := deadline - time.monotonic()) <= 0:
                return Reply(204, "image/jpeg", b"")
            await self._watches.result(source, lambda: self._watch(source, after), seconds)
        wanted = int(width[:5]) if width.isdecimal() else _WIDTHS[-1]
        key = source, next((each for each in _WIDTHS if each >= wanted), _WIDTHS[-1])
        if (drawn := self._drawn.get(key)) and drawn.headers["X-Frame"] == self._latest_frame(source):
            return drawn
        return await self._drawings.result(key, lambda: self._draw(*key), _DRAWING_WAIT_SECONDS) or BUSY

    def _latest_frame(self, source: str) -> str | None:
        scene = self._scenes.latest.get(source)
        return self._frame_id(scene) if scene else None

    async def _watch(self, source: str, frame: str) -> None:
        """By polling, so that the workers need not know of viewers."""
        deadline = time.monotonic() + _FRAME_WAIT_SECONDS
        while self._latest_frame(source) == frame and time.monotonic() < deadline:
            await asyncio.sleep(_POLL_SECONDS)

    async def _draw(self, source: str, width: int) -> Reply:
        async with self._turn_to_draw:
            await asyncio.sleep(self._rest_until - time.monotonic())
            if not (scene := self._scenes.latest.get(source)):
                return NO_PICTURE
            frame_id = self._frame_id(scene)
            try:
                jpeg = await in_thread(lambda: self._jpeg(scene, width))
            except EdgeInferError as error:
                return Reply.text(503, str(error))
        self._drawn = {key: each for key, each in self._drawn.items() if key[0] in self._scenes.latest}
        self._drawn[source, width] = drawn = Reply(200, "image/jpeg", jpeg, {"X-Frame": frame_id})
        return drawn

    def _jpeg(self, scene: Scene, width: int) -> bytes:
        started = time.thread_time()
        try:
            return scene.jpeg(width)
        finally:
            rest = min((time.thread_time() - started) / _DRAWING_SHARE, _LONGEST_REST_SECONDS)
            self._rest_until = time.monotonic() + rest

    def _frame_id(self, scene: Scene) -> str:
        return f"{scene.frame.captured_at}-{self._scenes.version}"
