"""An HTTP POST for each message, or for each batch."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import Field

from edgeinfer.api import Message, SinkContext
from edgeinfer_plugins.sinks.http_sink import HttpOptions, HttpSink


class WebhookOptions(HttpOptions):
    batch: int = Field(
        default=1, ge=1, le=1000, description="The most messages in one request. Above 1, the body is a JSON array."
    )


class Webhook(HttpSink):
    name = "webhook"
    Options = WebhookOptions

    def __init__(self, options: WebhookOptions, context: SinkContext) -> None:
        super().__init__(options, context, {"Content-Type": "application/json"})
        self.window = options.batch

    @classmethod
    def handles(cls, uri: str) -> bool:
        return uri.lower().startswith(("http://", "https://"))

    def deliver(self, batch: Sequence[Message]) -> None:
        body = b",".join(message.payload for message in batch)
        self._require_success(self._send("POST", b"[%s]" % body if self.window > 1 else body), len(batch))
