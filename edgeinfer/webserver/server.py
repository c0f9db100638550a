"""Listening, starting and stopping. One thread serves every client, and no signal handler is installed."""

from __future__ import annotations

import asyncio
import resource
import socket
import threading
from collections.abc import Sequence
from contextlib import closing, suppress

from tornado.httpserver import HTTPServer
from tornado.routing import Rule
from tornado.web import Application

from edgeinfer.webserver.connections import Connections, Limits

_ACCEPTS_IN_A_ROW = 16  # Then accepted clients are served, before new ones can push them out.
_ACCEPT_RETRY_SECONDS = 0.1
_SEND_BUFFER_BYTES = 64 * 1024  # Or the kernel would hold megabytes for each client that doesn't read.
_CLOSE_SECONDS = 1


class Server:
    """It serves from when it is made until `close`. Raises `OSError` if it can't listen."""

    def __init__(self, address: tuple[str, int], rules: Sequence[Rule], limits: Limits) -> None:
        descriptors, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        self._limits = limits._replace(connections=min(limits.connections, descriptors // 2))
        self._application = Application(list(rules), log_function=lambda handler: None)
        family = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self._listener = socket.create_server(address, family=family, backlog=socket.SOMAXCONN)
        try:
            self._listener.setblocking(False)
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
            self._loop = asyncio.new_event_loop()
        except OSError:
            self._listener.close()
            raise
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="http", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Open connections end too, whatever they wait for."""
        with suppress(RuntimeError):  # The loop has ended already.
            self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSE_SECONDS)

    def _run(self) -> None:
        with closing(self._loop), self._listener:
            self._loop.run_until_complete(self._serve())

    async def _serve(self) -> None:
        limits, connections = self._limits, Connections(self._limits)
        http = HTTPServer(
            self._application,
            max_header_size=limits.header_bytes,
            max_body_size=limits.body_bytes,
            idle_connection_timeout=limits.client_seconds,
            body_timeout=limits.client_seconds,
        )
        accepting = asyncio.create_task(self._accept(http, connections))
        await self._closing.wait()
        accepting.cancel()
        connections.close()
        await asyncio.sleep(0)  # A task that is cancelled before its first step can't end in good order.
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _accept(self, http: HTTPServer, connections: Connections) -> None:
        """Tornado's own loop has no cap, and spins when the process is out of descriptors."""
        while True:
            for _ in range(_ACCEPTS_IN_A_ROW):
                try:
                    client, address = await self._loop.sock_accept(self._listener)
                except OSError:
                    await asyncio.sleep(_ACCEPT_RETRY_SECONDS)
                else:
                    if connection := connections.admit(client):
                        http.handle_stream(connection, address)
            await asyncio.sleep(0)
