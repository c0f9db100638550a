"""Keeping a server open on the address that the config names, if it names one."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from edgeinfer.api import Json, describe
from edgeinfer.config.sections import HttpKeys
from edgeinfer.daemon.pipeline import Pipeline

if TYPE_CHECKING:
    from edgeinfer.webserver.server import Server

log = logging.getLogger(__name__)


class Listener:
    def __init__(self, health: Callable[[], Json]) -> None:
        self.problem: str | None = None
        self._health = health
        self._server: Server | None = None
        self._keys: HttpKeys | None = None

    def tend(self, pipeline: Pipeline) -> None:
        """An address that is taken, or not yet there at boot, is tried again and never stops inference."""
        keys = pipeline.setup.plan.http
        if keys != self._keys:
            self.close()  # With its connections, which were admitted under the old settings.
            self._keys = keys
        if keys is None:
            self.problem = None
        elif self._server is None:
            from edgeinfer.daemon.http.routes import Routes
            from edgeinfer.webserver.connections import Limits
            from edgeinfer.webserver.server import Server

            try:
                self._server = Server(keys.address, Routes(keys, pipeline, self._health).rules(), Limits())
                self.problem = None
                log.info("the live page is at http://%s/", keys.listen)
            except OSError as error:
                problem = f"the page can't listen on {keys.listen}: {describe(error)}; choose another address"
                if problem != self.problem:
                    log.error("%s", problem)
                self.problem = problem

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            server.close()
