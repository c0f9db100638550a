"""Network cameras: RTSP, MJPEG and snapshots over HTTP, and the other streams that FFmpeg reads."""

from __future__ import annotations

import itertools
from contextlib import closing
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from edgeinfer.api import Captures, InputError, LoginError, Source, public_address
from edgeinfer_plugins.sources.live import Deadline
from edgeinfer_plugins.sources.network.options import SCHEMES, StreamOptions
from edgeinfer_plugins.sources.network.refusals import ForbiddenError

if TYPE_CHECKING:
    from edgeinfer_plugins.sources.network.http_camera import HttpCamera
    from edgeinfer_plugins.sources.network.main_stream import MainStream

_ATTEMPTS_TO_A_PATIENT_ONE = 20


class Stream(Source):
    name = "stream"
    Options = StreamOptions
    live = endless = True

    def __init__(self, options: StreamOptions) -> None:
        self._options = options
        self.stall_timeout = options.stall_timeout
        self._usual_opening: float | None = None
        self._attempts = itertools.count()
        self._http: HttpCamera | None = None
        self._main: MainStream | None = None
        if options.scheme in ("http", "https"):
            from edgeinfer_plugins.sources.network import http_camera

            self._http = http_camera.HttpCamera(options)

    @classmethod
    def handles(cls, uri: str) -> bool:
        return "://" in uri and uri.partition("://")[0].lower() in SCHEMES

    def captures(self, stop: Event) -> Captures:
        deadline = Deadline(self._options, "check the camera's power and its network", self._patience())
        try:
            with closing(self._open(deadline, stop)) as captures:
                for capture in captures:
                    if not deadline.flowing:
                        self._usual_opening, self._attempts = deadline.seconds_to_answer(), itertools.count(1)
                        self._start_main(stop)
                    yield capture
        except InputError as error:
            has_login = urlsplit(self._options.address()).username is not None
            may_be_the_password = isinstance(error, ForbiddenError) and has_login and self._usual_opening is None
            kind = LoginError if may_be_the_password else type(error)
            raise kind(f"{public_address(self._options.uri)}: {error}") from None
        self.polled = bool(self._http and self._http.gives_snapshots)

    def health_problem(self) -> str | None:
        return self._main.trouble if self._main else None

    def _start_main(self, stop: Event) -> None:
        """Called only once the login is known to work, so that a wrong password isn't tried twice as often."""
        if self._options.main_uri and not (self._main and self._main.stop is stop):
            from edgeinfer_plugins.sources.network.main_stream import MainStream

            self._main = MainStream(self._options, self, stop)

    def _open(self, deadline: Deadline, stop: Event) -> Captures:
        if self._http:
            return self._http.captures(deadline, stop, self)
        from edgeinfer_plugins.sources.network.ffmpeg_input import read_address

        return read_address(self._options, deadline, stop, self)

    def _patience(self) -> float:
        """How long to wait for the stream to open, or for a whole snapshot.

        A connection made during an outage may stay dead after it, so a camera that is known to answer
        quickly is called again soon. Now and then it gets the full time, in case it has become slow.
        """
        options = self._options
        if self._usual_opening is None or next(self._attempts) % _ATTEMPTS_TO_A_PATIENT_ONE == 0:
            return options.first_frame_timeout
        return min(options.first_frame_timeout, max(options.stall_timeout, 2 * self._usual_opening))
