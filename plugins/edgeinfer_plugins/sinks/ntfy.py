"""A notification on a phone for each event, through an ntfy server."""

from __future__ import annotations

import json
import logging
import re
import time
from base64 import b64encode
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, field_validator

from edgeinfer.api import Message, SinkContext
from edgeinfer_plugins.sinks.http_sink import HttpOptions, HttpSink, check_header
from edgeinfer_plugins.sinks.sentences import sentence_for

log = logging.getLogger(__name__)

_LONGEST_TEXT = 900  # In characters, which keeps any text under ntfy's 4,096 bytes.
_PERHAPS_THE_PICTURE = (400, 413)


class NtfyOptions(HttpOptions):
    uri: SecretStr = Field(
        description="The topic's address, as https://HOST/TOPIC. It is never printed in full, since the topic is a "
        "secret."
    )
    token: Annotated[SecretStr, AfterValidator(check_header)] | None = Field(
        default=None,
        description="An ntfy access token. To log in with a user name and password instead, put them in `uri`.",
    )
    priority: int = Field(
        default=3, ge=1, le=5, description="The notification's priority, from 1 (lowest) to 5 (most urgent)."
    )
    picture: bool = Field(default=True, description="Attach the frame, with its overlays.")

    @field_validator("uri")
    @classmethod
    def _check_topic(cls, uri: SecretStr) -> SecretStr:
        if not re.search(r"/[\w-]{1,64}$", urlsplit(uri.get_secret_value()).path, re.ASCII):
            raise ValueError("it must end in a topic of letters, digits, - and _, as in https://HOST/my-shop")
        return uri


class Ntfy(HttpSink):
    name = "ntfy"
    Options = NtfyOptions
    kinds = frozenset({"alert"})
    window = 1
    _when_too_many = "send less with `events`, or with a rule's `cooldown`"

    def __init__(self, options: NtfyOptions, context: SinkContext) -> None:
        login = {"Authorization": f"Bearer {options.token.get_secret_value()}"} if options.token else {}
        super().__init__(options, context, {"Priority": str(options.priority), **login})
        self._with_pictures = options.picture
        self._refused_picture: str | None = None

    def deliver(self, batch: Sequence[Message]) -> None:
        for message in batch:
            line, _, jpeg = message.payload.partition(b"\n")
            event = json.loads(line)
            text = sentence_for(event, time.time())
            headers = {"Title": _header(f"{event['source']}: {event['node']}"), "Message": _header(text)}
            status = None
            if jpeg and self._with_pictures:
                answer = self._send("PUT", jpeg, headers | {"Filename": f"{event['id']}.jpg"})
                status = answer.status if answer.status in _PERHAPS_THE_PICTURE else None
            if status or not (jpeg and self._with_pictures):  # Send the text even without a picture.
                answer = self._send("PUT", b"", headers)
            self._require_success(answer, 1)
            self._note_picture(status)

    def health_problem(self) -> str | None:
        return self._refused_picture

    def _note_picture(self, status: int | None) -> None:
        problem = (
            f"{self._host} answers {status} to a picture, so alerts go without; give the server a base-url and an "
            "attachment-cache-dir, or set `picture: false`"
        )
        if status and not self._refused_picture:
            log.warning("%s", problem)
        self._refused_picture = problem if status else None


def _header(text: str) -> str:
    """Encodes all but plain ASCII by RFC 2047, so that a name can't inject a header or pass for an encoded word."""
    text = text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 60]} ... {text[-50:]}"
    if text.isascii() and text.isprintable() and "=?" not in text:
        return text.strip()
    return f"=?UTF-8?B?{b64encode(text.encode(errors='backslashreplace')).decode()}?="
