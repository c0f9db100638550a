"""Access control for `serve`: the allowed host names, and the key."""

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
        """`is_open` is --no-key: anyone who can reach `host` may send requests."""
        if key and is_open:
            raise ConfigError("both a key (--key or EDGEINFER_KEY) and --no-key are given; remove one of them")
        if key and len(key) < _SHORTEST_KEY:
            raise ConfigError(f"the key is easily guessed; use at least {_SHORTEST_KEY} characters")
        if not (key or is_open or _is_loopback(host)):
            raise ConfigError(f"others could reach {host}; set EDGEINFER_KEY, or pass --no-key to let anyone ask")
        self._key, self._checks_host = (key or "").encode(errors="surrogateescape"), not (key or is_open)

    def check_host(self, request: Request) -> None:
        """Guards against DNS rebinding, where another site's name is pointed at this box."""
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
