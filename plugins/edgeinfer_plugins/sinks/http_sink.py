"""What the sinks that speak HTTP share: the address, the login, deadlines, and what each answer means."""

from __future__ import annotations

import re
import time
from base64 import b64encode
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote, unquote, urljoin, urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator

from edgeinfer.api import (
    DeliveryError,
    EdgeInferError,
    ExistingFile,
    PluginOptions,
    RejectedError,
    Seconds,
    Sink,
    SinkContext,
    UnavailableError,
    address_credentials,
    describe,
    split_address,
)

if TYPE_CHECKING:
    from http.client import HTTPMessage, HTTPResponse

    from edgeinfer_plugins.sinks.http_client import HttpClient

_SEE_OTHER = 303
_REDIRECTS = (301, 302, 307, 308)
_NEVER_ACCEPTED = (413, 422)
_PERHAPS_THE_MESSAGE = (400, 406, 409, 415, 500, *_NEVER_ACCEPTED)
_BUSY = (429, 502, 503, 504)
_LONGEST_PAUSE_SECONDS = 300
_SHORTEST_KEY = 16


def check_header(value: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[ -~]*", value.get_secret_value()):
        raise ValueError("a header holds one line of ASCII; encode this value")
    return value


HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]+$")]


class HttpOptions(PluginOptions):
    uri: SecretStr = Field(
        description="The http:// or https:// address to send to. It is never printed in full, since its path may "
        "contain a secret."
    )
    headers: dict[HeaderName, Annotated[SecretStr, AfterValidator(check_header)]] = Field(
        default={}, description="Extra HTTP headers for every request, such as {Authorization: Bearer ${TOKEN}}."
    )
    ca_file: ExistingFile | None = Field(
        default=None,
        description="A PEM file of the certificate authorities to trust. Default: the system's authorities.",
    )
    timeout: Seconds = Field(default=10, description="The total seconds allowed for one request.")

    @field_validator("uri")
    @classmethod
    def _check_uri(cls, uri: SecretStr) -> SecretStr:
        if not split_address(uri.get_secret_value(), ("http", "https")):
            raise ValueError("expected http://HOST[:PORT]/PATH or https://, with any password percent-encoded")
        return uri


class HttpSink(Sink):
    """It follows no redirect and uses no proxy: results go to the configured host and nowhere else."""

    _when_too_many = "send less with batch or publish"

    def __init__(self, options: HttpOptions, context: SinkContext, headers: Mapping[str, str]) -> None:
        self._options = options
        self._address = address = urlsplit(options.uri.get_secret_value())
        self._host = address.netloc.rpartition("@")[2]
        self._target = quote((address.path or "/") + (f"?{address.query}" if address.query else ""), "%/?&=:@+,;!$'()*")
        self._headers = {**headers, "User-Agent": _user_agent()}
        username, password = address_credentials(options.uri.get_secret_value())
        if username:
            pair = f"{username}:{password or ''}"
            self._headers["Authorization"] = f"Basic {b64encode(pair.encode()).decode()}"
        for name, value in options.headers.items():
            self._headers.pop(name.title(), None)  # Names have no case, so this one would be sent twice.
            self._headers[name] = value.get_secret_value()
        self._client: HttpClient | None = None

    def connect(self) -> None:
        from edgeinfer_plugins.sinks.http_client import HttpClient

        with self._in_time("can't be reached") as deadline:
            self._client = HttpClient(self._address, self._options.ca_file)
            self._client.connect(deadline)

    def close(self) -> None:
        if self._client:
            self._client.close()

    def _send(self, method: str, body: bytes, headers: Mapping[str, str] | None = None) -> HTTPResponse:
        assert self._client
        with self._in_time("gave no answer") as deadline:
            return self._client.send(method, self._target, body, {**(headers or {}), **self._headers}, deadline)

    def _require_success(self, answer: HTTPResponse, messages: int) -> None:
        if not (200 <= answer.status < 300 or answer.status == _SEE_OTHER):
            raise self._refusal(answer, messages)

    @contextmanager
    def _in_time(self, failure: str) -> Iterator[float]:
        """Yields the deadline, and turns network errors into delivery errors that name the fix."""
        from http.client import HTTPException
        from ssl import SSLCertVerificationError

        from edgeinfer_plugins.tls import untrusted

        timeout = self._options.timeout
        try:
            yield time.monotonic() + timeout
        except SSLCertVerificationError as error:
            raise untrusted(self._host, error) from None
        except TimeoutError:
            raise UnavailableError(
                f"{self._host} {failure} within {timeout:g} s; check the server, or raise timeout"
            ) from None
        except (OSError, HTTPException) as error:
            raise UnavailableError(f"{self._host} {failure}: {describe(error)[:200]}") from None

    def _refusal(self, answer: HTTPResponse, messages: int) -> EdgeInferError:
        status, fix = answer.status, "check uri and headers"
        what = f"{self._host} answered {status}"
        if status in _NEVER_ACCEPTED and messages == 1:
            return RejectedError(f"{what}; {'raise its size limit' if status == 413 else 'check what it expects'}", 1)
        if status in _PERHAPS_THE_MESSAGE:
            return DeliveryError(f"{what}; {fix}")
        pause = _retry_after(answer.headers)
        if status in _REDIRECTS:
            target = _masked_target(self._options.uri.get_secret_value(), answer.headers.get("Location", ""))
            what += f", a redirect to {target}, which is not followed"
            fix = "put that address in uri, or have the server answer 2xx or 303 once it has the message"
        elif status in _BUSY:
            what += f", and asks for a pause of {pause:.0f} s before the next try" if pause else ""
            fix = self._when_too_many if status == 429 else "check the server"
        return UnavailableError(f"{what}; {fix}", retry_after=pause)


def _user_agent() -> str:
    with suppress(PackageNotFoundError):
        return f"edgeinfer/{version('edgeinfer')}"
    return "edgeinfer"


def _retry_after(headers: HTTPMessage) -> float | None:
    """The seconds that the server asks for, as a number or a date, within reason."""
    asked = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", asked):
        seconds = float(asked)
    elif (moment := _timestamp(asked)) is not None:
        # By the server's own clock, since this box's may be wrong.
        seconds = moment - (_timestamp(headers.get("Date", "")) or time.time())
    else:
        return None
    return min(max(seconds, 0), _LONGEST_PAUSE_SECONDS)


def _timestamp(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    with suppress(ValueError, OverflowError):
        return mktime_tz(parts) if (parts := parsedate_tz(date)) else None
    return None


def _masked_target(uri: str, location: str) -> str:
    """Where a redirect leads, without its login, its query, and each word of its path that may be a key."""
    try:
        own, target = urlsplit(uri), urlsplit(urljoin(uri, location))
    except ValueError:
        location = ""
    if not location:
        return "no usable address"
    secrets = set(re.findall(r"[\w-]+", unquote(f"{own.username} {own.password} {own.path} {own.query}")))
    path = re.sub(
        r"[\w-]+",
        lambda word: "***" if word[0] in secrets or len(word[0]) >= _SHORTEST_KEY else word[0],
        unquote(target.path),
    )
    shown = f"{target.scheme}://{target.netloc.rpartition('@')[2]}{path}{'?***' if target.query else ''}"
    return quote(shown, ":/?*[]")[:200]
