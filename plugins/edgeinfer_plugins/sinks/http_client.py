"""HTTP requests that end by a deadline. A socket's own time-out starts afresh with each byte that arrives."""

from __future__ import annotations

import io
import socket
import ssl
import time
from collections.abc import Mapping
from concurrent.futures import wait
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult

from edgeinfer_plugins.background import in_background
from edgeinfer_plugins.tls import client_context

_PORTS = {"http": 80, "https": 443}
_LONGEST_ANSWER = 1 << 18
_BODY_SECONDS = 0.25
_IMPATIENT_SECONDS = 60
_HANG_UPS = (ConnectionError, ssl.SSLEOFError, ssl.SSLZeroReturnError)
_NUMERIC = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV


class HttpClient:
    """Keeps one connection to one server. Deadlines are times of `time.monotonic`.

    Raises `TimeoutError` at the deadline, and otherwise any `OSError` or `HTTPException`.
    """

    def __init__(self, address: SplitResult, ca_file: Path | None) -> None:
        self._host, self._default_port = address.hostname or "", _PORTS[address.scheme]
        self._port = address.port or self._default_port
        self._tls = client_context(ca_file) if address.scheme == "https" else None
        self._socket: socket.socket | None = None
        self._impatient_until = 0.0

    def connect(self, deadline: float) -> socket.socket:
        self.close()
        self._socket = _dial(self._host, self._port, deadline)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._tls:
            self._socket.settimeout(_seconds_until(deadline))  # It covers the whole handshake.
            self._socket = self._tls.wrap_socket(self._socket, server_hostname=self._host)
        return self._socket

    def send(self, method: str, target: str, body: bytes, headers: Mapping[str, str], deadline: float) -> HTTPResponse:
        """Returns the answer's status and headers. Its body is thrown away."""
        if self._socket:
            with suppress(*_HANG_UPS):  # Servers close idle connections, which is no outage.
                return self._send(_Exchange(self._socket, deadline), method, target, body, headers)
        return self._send(_Exchange(self.connect(deadline), deadline), method, target, body, headers)

    def close(self) -> None:
        if self._socket:
            self._socket.close()
            self._socket = None

    def _send(
        self, exchange: _Exchange, method: str, target: str, body: bytes, headers: Mapping[str, str]
    ) -> HTTPResponse:
        connection = HTTPConnection(self._host, self._port)
        connection.sock, connection.default_port = exchange, self._default_port
        connection.request(method, target, body, headers)
        with connection.getresponse() as answer:
            if not self._skip_body(answer, exchange) or answer.will_close:
                self.close()
        return answer

    def _skip_body(self, answer: HTTPResponse, exchange: _Exchange) -> bool:
        """Whether the body was read to its end. That only lets the connection be reused, so the wait is short."""
        now = time.monotonic()
        if now < self._impatient_until:
            return False
        exchange.deadline = min(exchange.deadline, now + _BODY_SECONDS)
        try:
            answer.read(_LONGEST_ANSWER)
        except TimeoutError:
            self._impatient_until = now + _IMPATIENT_SECONDS
            return False
        except (OSError, HTTPException, ValueError):
            return False
        return answer.isclosed()


class _Exchange:
    """Stands in for the socket during one request and its answer."""

    def __init__(self, connection: socket.socket, deadline: float) -> None:
        self.deadline = deadline
        self._socket = connection
        self._received = 0
        self._hung_up = False

    def sendall(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest and not self._hung_up:
                self._socket.settimeout(_seconds_until(self.deadline))
                rest = rest[self._socket.send(rest) :]
        except _HANG_UPS:  # A server may answer 413 without reading on, so its answer is looked for all the same.
            self._hung_up = True

    def recv_into(self, buffer: Any) -> int:
        if self._received > _LONGEST_ANSWER:
            raise HTTPException(f"the answer is longer than {_LONGEST_ANSWER} bytes")
        self._socket.settimeout(_seconds_until(self.deadline))
        self._received += (count := self._socket.recv_into(buffer))
        return count

    def makefile(self, _mode: str) -> io.BufferedReader[_Reader]:
        return io.BufferedReader(_Reader(self))

    def close(self) -> None:
        """The socket is the client's to close."""


class _Reader(io.RawIOBase):
    def __init__(self, exchange: _Exchange) -> None:
        self._exchange = exchange

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._exchange.recv_into(buffer)


def _dial(host: str, port: int, deadline: float) -> socket.socket:
    """The host's addresses share the time, so that a dead IPv6 route leaves some for IPv4."""
    *others, last = addresses = _look_up(host, port, deadline)
    for tried, address in enumerate(others):
        with suppress(OSError):
            return socket.create_connection((address, port), _seconds_until(deadline) / (len(addresses) - tried))
    return socket.create_connection((last, port), _seconds_until(deadline))


def _look_up(host: str, port: int, deadline: float) -> list[str]:
    """On a thread of its own, since the resolver takes no time-out."""

    def ask() -> list[str]:
        try:
            places = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        except UnicodeError:
            raise OSError(0, "its name is malformed") from None
        # Unlike the first field of a place, this keeps the interface of a link-local address.
        return [socket.getnameinfo(place[4], _NUMERIC)[0] for place in places]

    found = in_background(ask, "resolver")
    if not wait([found], _seconds_until(deadline)).done:
        raise socket.gaierror(socket.EAI_AGAIN, "the name server gave no answer in time")
    return found.result()


def _seconds_until(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds
