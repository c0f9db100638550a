"""Pictures that arrive as MQTT payloads, as ESP32 cameras send them."""

from __future__ import annotations

import os
import re
from threading import Event

from pydantic import Field, field_validator

from edgeinfer.api import Capture, Captures, DeliveryError, InputError, Source
from edgeinfer.vision import StoredPicture, ValueRange
from edgeinfer_plugins.mqtt.options import BrokerOptions, is_broker_address
from edgeinfer_plugins.mqtt.topics import check_text

_POLL_SECONDS = 0.25


class MqttSourceOptions(BrokerOptions):
    topic: str = Field(
        max_length=1024, description="The topic on which pictures arrive. The wildcards + and # are allowed."
    )
    group: str | None = Field(
        default=None,
        pattern=r"^[\w.-]+$",
        description="The name of a shared subscription. Each picture goes to only one of the machines in the group.",
    )
    live: bool = Field(
        default=True,
        description="Drop pictures when processing falls behind. With false, none is dropped: the broker queues them "
        "while the source is connected.",
    )
    value_range: ValueRange = None

    @field_validator("topic")
    @classmethod
    def _check_filter(cls, topic: str) -> str:
        if not topic or not re.fullmatch(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)", topic):
            raise ValueError("+ stands for one whole level, and # for the rest; write it as in cameras/+/jpeg")
        return check_text(topic)


class MqttSource(Source):
    name = "mqtt"
    Options = MqttSourceOptions
    gives_tags = True
    endless = True

    def __init__(self, options: MqttSourceOptions) -> None:
        self._options = options
        self.live = options.live
        self._broker_is_silent = False

    @classmethod
    def handles(cls, uri: str) -> bool:
        return is_broker_address(uri)

    def captures(self, stop: Event) -> Captures:
        from edgeinfer_plugins.mqtt.connection import Connection

        options = self._options
        try:
            connection = Connection(options, options.client_id or f"edgeinfer-{os.urandom(6).hex()}")
            try:
                connection.subscribe(f"$share/{options.group}/{options.topic}" if options.group else options.topic)
                while not stop.is_set():
                    message = connection.receive(_POLL_SECONDS)
                    self._broker_is_silent = connection.is_silent
                    # A retained picture is of some time past, and would come again with each connection.
                    if message is None or message.retain:
                        yield None
                    else:
                        yield Capture(StoredPicture(message.payload, options.value_range), f"mqtt:{message.topic}")
            finally:
                self._broker_is_silent = False
                connection.close(cleanly=connection.sound)
        except DeliveryError as error:
            raise InputError(str(error)) from None

    def health_problem(self) -> str | None:
        if self._broker_is_silent:
            return f"nothing whole comes from {self._options.address}, not even for a ping; check it and the network"
        return None
