"""The base of every route: it gets a reply and sends it, within the server's limits."""

from __future__ import annotations

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from http.client import responses
from typing import Any, cast

from tornado.http1connection import HTTP1Connection
from tornado.iostream import StreamClosedError
from tornado.web import HTTPError, RequestHandler

from edgeinfer.logs import Repeats
from edgeinfer.webserver.background import in_thread
from edgeinfer.webserver.connections import Connection
from edgeinfer.webserver.replies import BUSY, Reply

log = logging.getLogger(__name__)

_PIECE_BYTES, _READ_BYTES = 32 * 1024, 128 * 1024
_SLOWEST_BYTES_A_SECOND = 100_000
_FAILURES = Repeats()


class Handler(RequestHandler):
    async def respond(self, answer: Callable[[], Awaitable[Reply]], *, is_slow: bool = False) -> None:
        """A request that may take long gets a 503 at once if too many others are in progress."""
        connection = cast(Connection, cast(HTTP1Connection, self.request.connection).stream)
        connections = connection.connections
        with suppress(StreamClosedError, asyncio.CancelledError):  # The client has left, or the server is closing.
            has_room = not is_slow or connections.have_room_for_slow_request()
            with connections.in_progress(connection):
                reply = await answer() if has_room else BUSY
            seconds = connections.limits.client_seconds + (
                reply.part.size / _SLOWEST_BYTES_A_SECOND if reply.part else 0
            )
            deadline = asyncio.get_running_loop().call_later(seconds, connection.close)
            is_last = connections.are_crowded()
            try:
                await self._send(reply.with_headers({"Connection": "close"}) if is_last else reply)
            finally:
                deadline.cancel()
            if is_last:
                connection.close()

    async def _send(self, reply: Reply) -> None:
        """In pieces, since Tornado copies what it is given, and many slow clients may share one picture."""
        self._set_head(reply)
        if reply.part is None:
            await self._send_bytes(reply.body)
            return
        file, first, size = reply.part
        with file:
            for start in range(first, first + size, _READ_BYTES) if self.request.method != "HEAD" else ():
                read = partial(os.pread, file.fileno(), min(_READ_BYTES, first + size - start), start)
                await self._send_bytes(await in_thread(read))

    async def _send_bytes(self, data: bytes) -> None:
        for start in range(0, len(data) or 1, _PIECE_BYTES):
            self.write(data[start : start + _PIECE_BYTES])
            await self.flush()

    def _set_head(self, reply: Reply) -> None:
        self.set_status(reply.status)
        self.clear_header("Server")
        for name, value in reply.all_headers().items():
            self.set_header(name, value)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        reply = self.error_reply(status_code)
        self._set_head(reply)
        self.finish(reply.body)

    def error_reply(self, status: int) -> Reply:
        return Reply.text(status, "This request failed. The log says why." if status == 500 else responses[status])

    def log_exception(self, typ: type[BaseException] | None, value: BaseException | None, tb: Any) -> None:
        """Without the query, which may hold a token, and not again for each request."""
        if not isinstance(value, HTTPError) and _FAILURES.is_news(repr(typ)):
            log.error("a request for %s failed", self.request.path, exc_info=value)
