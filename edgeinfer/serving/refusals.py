"""Error replies. All have DeepStack's JSON form."""

from __future__ import annotations

from edgeinfer.api import Json
from edgeinfer.runtime.outcomes import encode
from edgeinfer.webserver.replies import Reply

JSON = "application/json"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


class RefusalError(Exception):
    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.reply = json_reply({"success": False, "error": reason}, status).with_headers(_HEADERS.get(status, {}))


def busy() -> RefusalError:
    return RefusalError(503, "too many pictures are waiting; try again in a moment")


def json_reply(data: Json, status: int = 200) -> Reply:
    return Reply(status, JSON, encode(data))
