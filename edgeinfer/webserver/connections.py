"""The cap on connections, and which one is closed when it is reached. All of it runs on the server's thread."""

from __future__ import annotations

import socket
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from tornado.iostream import IOStream, StreamClosedError

from edgeinfer.webserver.replies import BUSY

_BUSY_ON_THE_WIRE = b"".join(
    [
        b"HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\n",
        *(f"{name}: {value}\r\n".encode() for name, value in BUSY.all_headers().items()),
        b"\r\n",
        BUSY.body,
    ]
)
_SHARE_FOR_SLOW_REQUESTS = 2 / 3
_SHARE_KEPT_ALIVE = 1 / 8


class Limits(NamedTuple):
    connections: int = 512
    """Or half of the process's descriptors, if that is less."""
    header_bytes: int = 32 * 1024
    body_bytes: int = 16 * 1024
    client_seconds: float = 15
    """For each of a client's steps as a whole: sending the headers, sending the body, and reading the answer."""


class Connections:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._in_progress: set[Connection] = set()
        """The connections that wait for the server's reply."""
        self._idle: dict[Connection, None] = {}
        """The connections whose client has yet to send or read. The longest wait is first."""

    def admit(self, client: socket.socket) -> Connection | None:
        """At the cap, the longest idle connection is closed, so that stalled clients can't block a health check."""
        connection = Connection(client, self)
        self._idle[connection] = None
        if self._count() > self.limits.connections:
            next(iter(self._idle)).turn_away()
        return None if connection.closed() else connection

    def have_room_for_slow_request(self) -> bool:
        """Requests in progress are never closed to make room, so they must leave room for new connections."""
        return len(self._in_progress) < self.limits.connections * _SHARE_FOR_SLOW_REQUESTS

    def are_crowded(self) -> bool:
        """When crowded, each connection closes after one reply, or pipelined requests would hold up other clients."""
        return self._count() > self.limits.connections * _SHARE_KEPT_ALIVE

    @contextmanager
    def in_progress(self, connection: Connection) -> Iterator[None]:
        self._idle.pop(connection, None)
        self._in_progress.add(connection)
        try:
            yield
        finally:
            self._in_progress.discard(connection)
            if not connection.closed():
                self._idle[connection] = None

    def forget(self, connection: Connection) -> None:
        self._idle.pop(connection, None)

    def close(self) -> None:
        for connection in [*self._idle, *self._in_progress]:
            connection.close()

    def _count(self) -> int:
        return len(self._idle) + len(self._in_progress)


class Connection(IOStream):
    def __init__(self, client: socket.socket, connections: Connections) -> None:
        super().__init__(client, read_chunk_size=16 * 1024)
        self.connections = connections
        self._was_answered = False
        self.set_nodelay(True)

    def turn_away(self) -> None:
        """After an answer it only closes: a 503 could land inside that answer, and clients reconnect by themselves."""
        if not self._was_answered:
            with suppress(OSError):
                self.socket.send(_BUSY_ON_THE_WIRE)
        self.close()

    def read_until_regex(self, regex: bytes, max_bytes: int | None = None) -> Awaitable[bytes]:
        if self.closed():  # Tornado would go on to the requests in its buffer, whose answers have nowhere to go.
            raise StreamClosedError
        return super().read_until_regex(regex, max_bytes)

    def write_to_fd(self, data: memoryview) -> int:
        self._was_answered = True
        return super().write_to_fd(data)

    def read_from_fd(self, buf: bytearray | memoryview) -> int | None:
        count = super().read_from_fd(buf)
        if count == 0 and not self.reading():
            # A client such as `nc -N` shuts its side once it has asked. Tornado would hang up without answering.
            self.io_loop.update_handler(self.socket, self.io_loop.WRITE if self.writing() else self.io_loop.NONE)
            return None
        return count

    def close_fd(self) -> None:
        self.connections.forget(self)
        super().close_fd()
