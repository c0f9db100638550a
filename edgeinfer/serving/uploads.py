"""Reading a request's body, within a size limit for each request and one for all together."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from http.client import responses
from typing import NamedTuple

from tornado.httputil import HTTPFile, HTTPInputError, parse_body_arguments
from tornado.web import stream_request_body

from edgeinfer.serving.refusals import RefusalError, busy
from edgeinfer.webserver.connections import Limits
from edgeinfer.webserver.handler import Handler
from edgeinfer.webserver.replies import Reply

MOST_BYTES = 32_000_000
# A client that is refused while it sends sees only a broken connection, so the rest is read and thrown away.
LIMITS = Limits(body_bytes=1 << 30, client_seconds=30)

_MOST_HELD_BYTES = 128_000_000
_MOST_PARTS, _LONGEST_FORM_BYTES = 32, 4096


class Request(NamedTuple):
    method: str
    path: str
    headers: Mapping[str, str]
    fields: Mapping[str, str]
    """From the query string and the form."""
    picture: bytes | None


@dataclass
class Held:
    """The bytes of all the bodies that are in memory."""

    bytes: int = 0


@stream_request_body
class UploadHandler(Handler):
    def initialize(
        self, answer: Callable[[Request], Awaitable[Reply]], count: Callable[[int], None], held: Held
    ) -> None:
        self._answer, self._count, self._held = answer, count, held
        self._chunks: list[bytes] = []
        self._size, self._is_whole = 0, False
        self._refusal: RefusalError | None = None
        # Sends a 408 just before Tornado would close the connection without a reply.
        self._deadline = asyncio.get_running_loop().call_later(LIMITS.client_seconds - 1, self.send_error, 408)

    def prepare(self) -> None:
        stated = self.request.headers.get("Content-Length", "")
        if stated.isdecimal() and int(stated[:18]) > MOST_BYTES:
            self._refusal = _too_large()

    def data_received(self, chunk: bytes) -> None:
        if self._refusal:
            return
        self._chunks.append(chunk)
        self._size, self._held.bytes = self._size + len(chunk), self._held.bytes + len(chunk)
        if self._size > MOST_BYTES or self._held.bytes > _MOST_HELD_BYTES:
            self._refusal = _too_large() if self._size > MOST_BYTES else busy()
            self._let_go()

    async def post(self) -> None:
        self._deadline.cancel()
        self._is_whole = True
        try:
            await self.respond(self._reply)
        finally:
            self._let_go()

    get = head = post

    def on_finish(self) -> None:
        self._count(self.get_status())
        self._let_go()

    def on_connection_close(self) -> None:
        super().on_connection_close()
        self._deadline.cancel()
        if not self._is_whole:  # A complete body may still be in the queue.
            self._let_go()

    def error_reply(self, status: int) -> Reply:
        self._deadline.cancel()
        self._refusal = RefusalError(status, "this request failed; see the log" if status == 500 else responses[status])
        return self._refusal.reply

    def _let_go(self) -> None:
        self._held.bytes -= self._size
        self._chunks, self._size = [], 0

    async def _reply(self) -> Reply:
        try:
            return self._refusal.reply if self._refusal else await self._answer(self._parsed())
        except RefusalError as refusal:
            return refusal.reply

    def _parsed(self) -> Request:
        request, body, self._chunks = self.request, b"".join(self._chunks), []
        kind, form = request.headers.get("Content-Type", ""), dict[str, list[bytes]]()
        files: dict[str, list[HTTPFile]] = {}
        is_multipart = kind.startswith("multipart/form-data")
        boundary = re.search(r'boundary="?([^";]+)', kind)
        if boundary and body.count(b"--" + boundary[1].strip().encode()) > _MOST_PARTS:
            raise RefusalError(400, f"the form has over {_MOST_PARTS} parts; send one picture")
        # curl labels any body as a form by default, so the bytes decide whether it is one.
        is_form = is_multipart or (len(body) < _LONGEST_FORM_BYTES and body.isascii() and b"=" in body)
        try:
            parse_body_arguments(kind if is_form else "", body, form, files)
        except (HTTPInputError, ValueError):
            raise RefusalError(400, "the form is malformed; send the picture as the file `image`") from None
        sent = [*(each["body"] for name in ("image", *files) for each in files.get(name, ())), *form.pop("image", ())]
        fields = {name: each[-1].decode(errors="replace") for name, each in (request.query_arguments | form).items()}
        picture = next(iter(sent), None) if is_form else body or None
        return Request(request.method or "", request.path, request.headers, fields, picture)


def _too_large() -> RefusalError:
    return RefusalError(413, f"the request has over {MOST_BYTES // 10**6} MB; send a smaller picture")
