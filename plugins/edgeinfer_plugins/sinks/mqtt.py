"""MQTT at QoS 1, with a retained status that tells the truth."""

from __future__ import annotations

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pydantic import Field

from edgeinfer.api import DeliveryError, Message, RejectedError, Sink, SinkContext, UnavailableError
from edgeinfer_plugins.broker_options import BrokerOptions, Publication, Topic, is_broker_address, topic_level

if TYPE_CHECKING:
    from edgeinfer_plugins.broker import Connection

log = logging.getLogger(__name__)

_HANG_UPS_TO_HINT = 3
_HINT_SECONDS = 30


class MqttOptions(BrokerOptions):
    topic: Topic | None = Field(default=None, description="The root of all topics. Default: edgeinfer/<device_id>.")


class Mqtt(Sink):
    name = "mqtt"
    Options = MqttOptions
    kinds = frozenset({"result", "event", "health"})

    def __init__(self, options: MqttOptions, context: SinkContext) -> None:
        self._options = options
        self._root = options.topic or f"edgeinfer/{topic_level(context.device_id)}"
        self._client_id = options.client_id or f"edgeinfer-{context.instance_id}-{topic_level(context.name)}"
        self._offline = Publication(f"{self._root}/status", b"offline", retain=True)
        self._connection: Connection | None = None
        self._online = self._offline._replace(payload=b"online")
        self._hang_ups: deque[float] = deque(maxlen=_HANG_UPS_TO_HINT)
        self._denied: dict[str, float] = {}

    @classmethod
    def handles(cls, uri: str) -> bool:
        return is_broker_address(uri)

    def connect(self) -> None:
        from edgeinfer_plugins.broker import Connection

        self._connection = Connection(self._options, self._client_id, self._offline, self._denied)
        for reason in self._connection.publish([self._online]):
            log.warning("%s was not published: %s", self._offline.topic, reason)

    def deliver(self, batch: Sequence[Message]) -> None:
        assert self._connection
        with self._hinting():
            # A will, or the goodbye of a sink that a reload replaced, can arrive after our greeting.
            if any(message.kind == "health" for message in batch):
                self._connection.publish([self._online])
            refusals = self._connection.publish(map(self._publication, batch))
        if refusals:
            raise RejectedError(refusals[0], len(refusals))

    def check(self) -> None:
        assert self._connection
        with self._hinting():
            self._connection.poll()

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is None:
            return
        said_goodbye = False
        # A clean disconnect discards the will, so we say what it would have said.
        with suppress(DeliveryError):
            said_goodbye = connection.sound and not connection.publish([self._offline])
        connection.close(cleanly=said_goodbye)

    def try_out(self) -> None:
        from edgeinfer_plugins.broker import Connection

        Connection(self._options, self._client_id).close(cleanly=True)

    @contextmanager
    def _hinting(self) -> Iterator[None]:
        try:
            yield
        except DeliveryError as error:
            if not isinstance(error, UnavailableError):
                self._hang_ups.append(now := time.monotonic())
                if len(self._hang_ups) == _HANG_UPS_TO_HINT and now - self._hang_ups[0] < _HINT_SECONDS:
                    error.args = (f"{error}; it keeps doing so, as when two devices share a client_id",)
            raise

    def _publication(self, message: Message) -> Publication:
        if message.kind == "health":
            return Publication(f"{self._root}/health", message.payload, retain=True)
        return Publication(f"{self._root}/{message.kind}s/{topic_level(message.source)}", message.payload)
