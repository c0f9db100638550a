"""Keeping Home Assistant up to date: when a device is announced, and when it is removed."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from edgeinfer.api import Json
from edgeinfer_plugins.mqtt.announced import AnnouncedDevices
from edgeinfer_plugins.mqtt.errors import HangUpError
from edgeinfer_plugins.mqtt.home_assistant import Discovery
from edgeinfer_plugins.mqtt.topics import Publication

if TYPE_CHECKING:
    from edgeinfer_plugins.mqtt.connection import Connection

log = logging.getLogger(__name__)

_HANG_UPS_TO_GIVE_UP = 3


class Announcer:
    def __init__(self, discovery: Discovery | None, devices: AnnouncedDevices) -> None:
        """Without a `discovery` it only removes what was announced before, and subscribes to nothing."""
        self._discovery, self._devices = discovery, devices
        self._layout: Json | None = None
        self._config = b""
        self._hang_ups = 0

    def begin(self, connection: Connection) -> None:
        """Call this on each new connection."""
        self._remove_old_devices(connection)
        for topic in (self._discovery.config_topic, self._discovery.birth_topic) if self._discovery else ():
            if refusal := connection.try_subscribe(topic):
                log.warning("%s can't be read (%s), so Home Assistant may keep old entities", topic, refusal)

    def announce(self, connection: Connection, layout: Json | None = None) -> str | None:
        """For a new layout, and whenever Home Assistant has started. Returns the reason if the broker refuses."""
        if not (discovery := self._discovery):
            return None
        self._layout, due = layout or self._layout, layout is not None
        for message in connection.received():
            if message.topic == discovery.config_topic:
                self._config = message.payload
            else:
                due |= message.payload == b"online" and not message.retain
        if not (due and self._layout):
            return None
        with self._devices.locked():
            # One at a time, since a broker that is over its quota could otherwise change their order.
            for publication in discovery.announcements(self._layout, self._config):
                refusals = connection.publish([publication])
                if publication.topic == discovery.config_topic and publication.retain:
                    if refusals:
                        return f"Home Assistant was not told of this device: {refusals[0]}"
                    self._config = publication.payload
                    self._devices.add(publication.topic)
        return None

    def _remove_old_devices(self, connection: Connection) -> None:
        """Removes devices announced before discovery was switched off, or `device_id` or `discovery_prefix` changed."""
        current = {self._discovery.config_topic} if self._discovery else set()
        if current.issuperset(self._devices.topics()):
            return
        with self._devices.locked():
            for topic in set(self._devices.topics()) - current:
                refusal = self._clear(connection, topic)
                if refusal:
                    log.warning("%s was not removed (%s); delete the device in Home Assistant", topic, refusal)
                if topic not in connection.postponed:
                    self._devices.remove(topic)

    def _clear(self, connection: Connection, topic: str) -> str | None:
        if self._hang_ups == _HANG_UPS_TO_GIVE_UP:
            return "the broker hangs up on it"
        try:
            return next(iter(connection.publish([Publication(topic, b"", retain=True)])), None)
        except HangUpError:
            self._hang_ups += 1
            raise
