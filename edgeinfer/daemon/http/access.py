"""Access control for the live page: the allowed host names, and the token."""

from __future__ import annotations

import base64
import hashlib
import hmac
import html
import ipaddress
import re
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import SplitResult, unquote_to_bytes

from edgeinfer.config.sections import HttpKeys
from edgeinfer.webserver.replies import POLICY, Reply

_MISSING = "A token is needed. It is http.token in the config."
_WRONG = "That token is wrong. Compare it with http.token in the config, and reload the daemon if you changed that."
_CHANGED = "The token has changed since this browser was given it. The new one is http.token in the config."
_HOW = "Open /?token=TOKEN, or send it as a bearer token. Outside a browser, write a # in an address as %23."


class Access:
    def __init__(self, keys: HttpKeys) -> None:
        self._keys = keys
        self._token = keys.token.get_secret_value().encode() if keys.token else b""
        self._cookie_name = f"edgeinfer-{keys.address[1]}"
        self._cookie = f"{self._cookie_name}={hashlib.sha256(self._token).hexdigest()}"

    def intercept(self, address: SplitResult, headers: Mapping[str, str]) -> Reply | None:
        """A refusal, or the step that signs a browser in. None lets the request through."""
        if not self._knows_host(headers.get("Host", "")):
            return Reply.text(403, "This host name is not allowed. Add it to http.hosts in the config.")
        if not self._token:
            return None
        in_query = list(self._matches_in(address.query))
        bearer = headers.get("Authorization", "").removeprefix("Bearer ")
        # Clients differ in how they encode a header that isn't ASCII.
        if any(in_query) or any(hmac.compare_digest(bearer.encode(each), self._token) for each in ("latin-1", "utf-8")):
            if address.path != "/" or not in_query:
                return None
            cookie = f"{self._cookie}; HttpOnly; SameSite=Lax; Max-Age=31536000"
            return Reply(303, "text/plain", b"", {"Location": "./", "Set-Cookie": cookie})  # Out of the address bar.
        cookies = [each.strip() for each in headers.get("Cookie", "").split(";")]
        ours = [each for each in cookies if each.startswith(f"{self._cookie_name}=")]
        if any(hmac.compare_digest(each.encode(), self._cookie.encode()) for each in ours):
            return None
        reason = _WRONG if in_query or bearer else _CHANGED if ours else _MISSING
        wants_page = address.path == "/" and "text/html" in headers.get("Accept", "")
        refusal = _sign_in_page(reason) if wants_page else Reply.text(401, f"{reason}\n{_HOW}")
        return refusal.with_headers({"WWW-Authenticate": "Bearer"})

    def _matches_in(self, query: str) -> Iterator[bool]:
        """For each way to read a token in the query: escaped as a form does it, or pasted with its + & and %."""
        if found := re.search(r"(?:^|&)token=(?=.)", query):
            fields = query[found.end() :].encode("latin-1").split(b"&")
            pasted = unquote_to_bytes(b"&".join(fields[: self._token.count(b"&") + 1]))
            yield hmac.compare_digest(pasted, unquote_to_bytes(self._token))
            yield hmac.compare_digest(unquote_to_bytes(fields[0].replace(b"+", b" ")), self._token)

    def _knows_host(self, header: str) -> bool:
        """Guards against DNS rebinding, where another site's name is pointed at this box."""
        host, own = re.sub(r":\d*$", "", header).strip("[]").rstrip(".").lower(), socket.gethostname()
        with suppress(ValueError):
            return ipaddress.ip_address(host).is_loopback or bool(self._token)
        names = ["localhost", self._keys.address[0], *(self._keys.hosts or ())]
        return host in map(str.lower, [*names, own, f"{own}.local"] if self._token else names)


def _sign_in_page(reason: str) -> Reply:
    """The page's style and script are inline, since no other address answers without the token."""
    page = (Path(__file__).with_name("page") / "sign_in.html").read_text(encoding="utf-8")
    policy = POLICY
    for tag, text in re.findall(r"<(style|script)>(.*?)</\1>", page, re.DOTALL):
        policy += f"; {tag}-src 'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
    body = page.replace("{reason}", html.escape(reason)).encode()
    return Reply(401, "text/html; charset=utf-8", body, {"Content-Security-Policy": policy})
