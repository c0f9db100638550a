"""A camera's `main_uri`, which is read only while a sink cuts clips, and never decoded."""

from __future__ import annotations

import logging
from contextlib import closing
from threading import Event, Thread

from edgeinfer.api import InputError, LoginError, describe, public_address
from edgeinfer_plugins.sources.live import POLL_SECONDS, Deadline
from edgeinfer_plugins.sources.network.ffmpeg_input import tap_address
from edgeinfer_plugins.sources.network.options import StreamOptions
from edgeinfer_plugins.sources.network.refusals import ForbiddenError
from edgeinfer_plugins.sources.tap import Host

log = logging.getLogger(__name__)

_RETRY_SECONDS, _LOGIN_RETRY_SECONDS = 3, 600


class MainStream:
    """It runs until `stop`, and comes and goes without regard to the stream that gives the frames."""

    def __init__(self, options: StreamOptions, host: Host, stop: Event) -> None:
        self._options, self._host, self.stop = options.model_copy(update={"uri": options.main_uri}), host, stop
        self._trouble: str | None = None
        Thread(target=self._run, name="main stream", daemon=True).start()

    @property
    def trouble(self) -> str | None:
        return self._trouble if self._host.on_packet else None

    def _run(self) -> None:
        pause = 0.0
        while not self.stop.wait(pause):
            try:
                pause = POLL_SECONDS
                if self._host.on_packet:
                    self._read()
            except Exception as error:
                reason = f"{public_address(self._options.uri)}: {describe(error)}"
                if not self._trouble:
                    log.warning("a main stream is down, and will be tried again: %s", reason)
                self._trouble = f"its main_uri is down, so clips are cut from its uri: {reason}"
                pause = _LOGIN_RETRY_SECONDS if isinstance(error, LoginError | ForbiddenError) else _RETRY_SECONDS

    def _read(self) -> None:
        deadline = Deadline(self._options, "check the camera's main stream")
        with closing(tap_address(self._options, deadline, self.stop, self._host)) as packets:
            for _ in packets:
                self._trouble = None
                if not self._host.on_packet:
                    return
        if not self.stop.is_set():
            raise InputError("the stream ended")
