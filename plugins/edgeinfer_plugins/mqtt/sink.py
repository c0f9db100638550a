"""The MQTT sink. It publishes at QoS 1 and keeps a retained online/offline status, where the broker allows both."""

from __future__ import annotations

import json
import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from pydantic import Field

from edgeinfer.api import DeliveryError, Json, Message, RejectedError, Sink, SinkContext, UnavailableError
from edgeinfer_plugins.mqtt.announced import AnnouncedDevices
from edgeinfer_plugins.mqtt.announcer import Announcer
from edgeinfer_plugins.mqtt.bans import Bans
from edgeinfer_plugins.mqtt.errors import HangUpError
from edgeinfer_plugins.mqtt.home_assistant import Discovery
from edgeinfer_plugins.mqtt.options import BrokerOptions, is_broker_address
from edgeinfer_plugins.mqtt.topics import Publication, Topic, topic_level

if TYPE_CHECKING:
    from edgeinfer_plugins.mqtt.connection import Connection

log = logging.getLogger(__name__)

_HANG_UPS_TO_HINT = 3
_HINT_SECONDS = 30
_REMINDER_SECONDS = 8  # A little less than the time between two health messages.


class MqttOptions(BrokerOptions):
    topic: Topic | None = Field(
        default=None,
        description="The prefix of every topic that the sink publishes, apart from discovery. Default: "
        "edgeinfer/<device_id>.",
    )
    retain: bool = Field(
        default=True,
        description="Publish status, health and states as retained messages. Set to false if the broker forbids "
        "retaining.",
    )
    snapshots: bool | None = Field(
        default=None,
        description="With true, publish a JPEG for each event; with false, publish no pictures. Default: with "
        "`home_assistant`, only the picture of each rule's latest `raised` event.",
    )
    home_assistant: bool = Field(
        default=False, description="Announce the device and its entities to Home Assistant by MQTT discovery."
    )
    discovery_prefix: Topic = Field(
        default="homeassistant", description="The topic prefix that Home Assistant uses for discovery."
    )


class Mqtt(Sink):
    name = "mqtt"
    Options = MqttOptions
    kinds = frozenset({"result", "event", "health", "state"})

    def __init__(self, options: MqttOptions, context: SinkContext) -> None:
        self._options = options
        self._root = options.topic or f"edgeinfer/{topic_level(context.device_id)}"
        self._client_id = options.client_id or f"edgeinfer-{context.instance_id}-{topic_level(context.name)}"
        self._offline = Publication(f"{self._root}/status", b"offline", retain=options.retain)
        self._online = self._offline._replace(payload=b"online")
        has_pictures = options.home_assistant and options.snapshots is not False
        optional = {"snapshot": options.snapshots, "layout": options.home_assistant, "alert": has_pictures}
        self.kinds |= {kind for kind, wanted in optional.items() if wanted}
        discovery = Discovery(options.discovery_prefix, self._root, context.device_id, snapshots=options.snapshots)
        self._announcer = Announcer(
            discovery if options.home_assistant else None, AnnouncedDevices(context, options.address)
        )
        self._connection: Connection | None = None
        self._bans = Bans()
        self._states: dict[str, Publication] = {}
        self._reminded_at = 0.0
        self._shortcomings: list[str] = []
        self._hang_ups: deque[float] = deque(maxlen=_HANG_UPS_TO_HINT)

    @classmethod
    def handles(cls, uri: str) -> bool:
        return is_broker_address(uri)

    def connect(self) -> None:
        from edgeinfer_plugins.mqtt.connection import Connection
        from edgeinfer_plugins.mqtt.negotiation import shortcomings

        self._states.clear()  # They may be out of date, and the host sends them afresh.
        try:
            connection = self._connection = Connection(self._options, self._client_id, self._offline, self._bans)
        except DeliveryError:
            self._bans = Bans()  # The broker may come back with other limits.
            raise
        known, self._shortcomings = self._shortcomings, list(shortcomings(connection.terms, self._offline))
        for shortcoming in self._shortcomings:
            if shortcoming not in known:
                log.warning("%s %s", self._options.address, shortcoming)
        self._announcer.begin(connection)
        # The broker sends what it retains before it answers this.
        for reason in connection.publish([self._online]):
            log.warning("%s was not published: %s", self._online.topic, reason)
        self._reminded_at = time.monotonic()

    def deliver(self, batch: Sequence[Message]) -> None:
        publications = [self._publication(message) for message in batch if _is_published(message)]
        layouts = [json.loads(message.payload) for message in batch if message.kind == "layout"]
        refusals = []
        with self._explaining() as connection:
            if any(message.kind == "health" for message in batch):
                self._remind(connection)
            if refusal := self._announcer.announce(connection, *layouts[-1:]):
                if layouts:
                    refusals.append(refusal)
                else:
                    log.warning("%s", refusal)
            while publications:  # The host may have more states than fit in a window.
                part, publications = publications[: self.window], publications[self.window :]
                with self._fitting_the_window(len(part)):
                    refusals += connection.publish(part)
        if refusals:
            raise RejectedError(refusals[0], len(refusals))

    def wants_alert(self, event: Json) -> bool:
        return bool(event["type"] == "raised")

    def check(self) -> None:
        with self._explaining() as connection:
            connection.poll()
            connection.publish([])  # What was postponed may be due.
            if refusal := self._announcer.announce(connection):
                log.warning("%s", refusal)

    def health_problem(self) -> str | None:
        if (connection := self._connection) and (topic := connection.postponed.overdue_topic()):
            return f"the broker has no quota left for retaining {topic}; raise it, or set retain to false"
        return None

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection is None:
            return
        said_goodbye = False
        # A clean disconnect discards the will, so `offline` is published explicitly.
        with suppress(DeliveryError):
            said_goodbye = connection.sound and not connection.publish([self._offline])
        connection.close(cleanly=said_goodbye and self._offline.topic not in connection.postponed)

    def try_out(self) -> None:
        from edgeinfer_plugins.mqtt.connection import Connection

        Connection(self._options, self._client_id).close(cleanly=True)

    def _remind(self, connection: Connection) -> None:
        """Publishes `online` again, since an old will or a replaced sink's `offline` can arrive after the first."""
        if time.monotonic() - self._reminded_at > _REMINDER_SECONDS:
            connection.publish([self._online, *(() if connection.terms.retain else self._states.values())])
            self._reminded_at = time.monotonic()

    @contextmanager
    def _fitting_the_window(self, messages: int) -> Iterator[None]:
        """Adapts the batch size to the link's speed, since `timeout` covers a whole batch."""
        started = time.monotonic()
        try:
            yield
        except UnavailableError:
            self.window = 1
            raise
        in_half_the_time = messages * self._options.timeout / 2 / max(time.monotonic() - started, 1e-6)
        self.window = max(1, min(int(in_half_the_time), max(self.window, messages * 2), type(self).window))

    @contextmanager
    def _explaining(self) -> Iterator[Connection]:
        """Adds the likely cause to a hang-up."""
        assert self._connection
        try:
            yield self._connection
        except HangUpError as error:
            if error.code is None and self._connection.last_refusal:
                raise DeliveryError(f"{error} after a refusal: {self._connection.last_refusal}") from None
            if reason := self._bans.investigate(error, self._connection.in_doubt, self._takes):
                raise DeliveryError(reason) from None
            self._hang_ups.append(now := time.monotonic())
            if len(self._hang_ups) == _HANG_UPS_TO_HINT and now - self._hang_ups[0] < _HINT_SECONDS:
                error.args = (f"{error}; it keeps doing so, as when two devices share a client_id",)
            raise

    def _takes(self, suspect: Publication) -> bool:
        """Whether the broker accepts this message on a new connection on which it has accepted `online`."""
        from edgeinfer_plugins.mqtt.connection import Connection

        connection = Connection(self._options, self._client_id, self._offline, self._bans)
        try:
            connection.publish([self._online])
            with suppress(HangUpError):
                return not connection.publish([suspect])
            return False
        finally:
            connection.close(cleanly=False)

    def _publication(self, message: Message) -> Publication:
        source = topic_level(message.source)
        if message.kind == "health":
            return Publication(f"{self._root}/health", message.payload, retain=True)
        if message.kind == "state":
            topic = f"{self._root}/state/{source}/{topic_level(message.subject)}"
            self._states[topic] = state = Publication(topic, message.payload, retain=True)
            if not message.payload:
                del self._states[topic]
            return state
        if message.kind == "snapshot":
            node, _, event = message.subject.rpartition("/")
            topic = f"{self._root}/snapshots/{source}/{topic_level(node)}"
            return Publication(topic, message.payload, suffix=f"/{topic_level(event)}")
        if message.kind == "alert":
            topic = f"{self._root}/pictures/{source}/{topic_level(message.subject.rpartition('/')[0])}"
            return Publication(topic, message.payload.partition(b"\n")[2], retain=True)
        return Publication(f"{self._root}/{message.kind}s/{source}", message.payload)


def _is_published(message: Message) -> bool:
    """An alert with no picture would only erase the last one."""
    return message.kind != "layout" and not (message.kind == "alert" and not message.payload.partition(b"\n")[2])
