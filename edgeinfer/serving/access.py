"""Who may ask."""

from __future__ import annotations

import hmac
import ipaddress
import re
from contextlib import suppress

from edgeinfer.api import ConfigError
from edgeinfer.serving.refusals import RefusalError
from edgeinfer.serving.uploads import Request

_SHORTEST_KEY = 12


class Access:
    def __init__(self, host: str, key: str | None, *, is_open: bool) -> None:
        """`is_open` is the user's word that anyone who can reach `host` may ask."""
        if key and is_open:
            raise ConfigError("there is a key, and --no-key; remove one of them")
        if key and len(key) < _SHORTEST_KEY:
            raise ConfigError(f"the key is easily guessed; use at least {_SHORTEST_KEY} characters")
        if not (key or is_open or _is_loopback(host)):
            raise ConfigError(f"others could reach {host}; set EDGEINFER_KEY, or pass --no-key to let anyone ask")
        self._key, self._checks_host = (key or "").encode(errors="surrogateescape"), not (key or is_open)

    def check_host(self, request: Request) -> None:
        """A name that isn't ours may be a stranger's page, whose DNS has been pointed at this box."""
        if self._checks_host and not _is_loopback(re.sub(r":\d*$", "", request.headers.get("Host", "localhost"))):
            raise RefusalError(403, "with no key, only localhost is answered; use that name, or set EDGEINFER_KEY")

    def check_key(self, request: Request) -> None:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ").encode("latin-1", "replace")
        given = bearer, request.fields.get("api_key", "").encode()
        if self._key and not any(hmac.compare_digest(each, self._key) for each in given):
            reason = "the key is wrong" if any(given) else "a key is needed"
            raise RefusalError(401, f"{reason}; send it as a bearer token, or in the field api_key")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    return host.lower() == "localhost"
