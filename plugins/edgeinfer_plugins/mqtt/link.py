"""One paho client on one socket, driven by its caller's thread.

paho's own thread, queue and reconnection go unused. Each connection gets a new client, so that
nothing is held or sent again behind the host's back, and any exception reaches the caller.
"""

from __future__ import annotations

import socket
import ssl
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from edgeinfer.api import DeliveryError, UnavailableError, describe
from edgeinfer_plugins.mqtt.errors import Code, HangUpError, hang_up, refusal
from edgeinfer_plugins.mqtt.options import BrokerOptions
from edgeinfer_plugins.mqtt.topics import Publication
from edgeinfer_plugins.tls import untrusted

_WINDOW = 20
_POLL_SECONDS = 0.25

# Mosquitto sends this code in a PUBACK for its `message_size_limit`. That is non-standard, so paho would hang up.
ReasonCode.names[Code.TOO_LARGE]["Packet too large"].append(PacketTypes.PUBACK)


class Terms(NamedTuple):
    """What a client asks of a broker, or has been granted."""

    version: int = paho.MQTTv5
    retain: bool = True
    qos: int = 1
    window: int = _WINDOW
    """The most messages that may be unanswered."""
    largest_packet: int = (1 << 28) - 1


class Link:
    """Every method raises `DeliveryError`, after which only `close` is of use."""

    def __init__(self, options: BrokerOptions, client_id: str, will: Publication | None, terms: Terms) -> None:
        self.sound = True
        """Whether the broker has answered all that was sent so far."""
        self._options = options
        self._farewell: ReasonCode | None = None
        self._timed_out = False
        self._seconds_waited = 0.0
        version = paho.MQTTProtocolVersion(terms.version)  # type: ignore[attr-defined]
        self.client = paho.Client(CallbackAPIVersion.VERSION2, client_id, protocol=version, reconnect_on_failure=False)
        self.client.on_disconnect, self.client.on_log = self._on_disconnect, self._on_log
        self.client.max_inflight_messages = terms.window
        if will:
            self.client.will_set(will.topic, will.payload, terms.qos, terms.retain)
        try:
            limits = self._shake_hands()
        except BaseException:
            self.close(cleanly=False)
            raise
        self.terms = terms._replace(
            retain=terms.retain and bool(getattr(limits, "RetainAvailable", True)),
            qos=min(terms.qos, getattr(limits, "MaximumQoS", 1)),
            window=min(terms.window, getattr(limits, "ReceiveMaximum", terms.window)),
            largest_packet=getattr(limits, "MaximumPacketSize", terms.largest_packet),
        )

    @property
    def is_silent(self) -> bool:
        """Whether the answer to a ping is overdue. paho's own check accepts any byte, even of a partial packet."""
        return self.client.keepalive > 0 and self._seconds_waited > self.client.keepalive + self._options.timeout

    def deadline(self) -> float:
        """The deadline for an operation that starts now."""
        return time.monotonic() + self._options.timeout

    def wait_until(self, done: Callable[[], bool], deadline: float) -> None:
        while not done():
            if time.monotonic() > deadline:
                self.sound = False
                raise UnavailableError(
                    f"{self._options.address} gave no answer within {self._options.timeout:g} s; "
                    "check the broker and the network, or raise timeout"
                )
            self.poll(_POLL_SECONDS)

    def poll(self, seconds: float = 0) -> None:
        """Read what has arrived, and keep the connection alive."""
        if connection := self.client.socket():
            # A broker holds its small answers back until we acknowledge the last, which Linux would delay by 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)  # type: ignore[attr-defined]
        started = time.monotonic()
        outcome = self.client.loop(seconds)
        self._seconds_waited += time.monotonic() - started
        if outcome == paho.MQTT_ERR_SUCCESS and self.client.socket():
            return
        self.sound, address = False, self._options.address
        if self._timed_out:
            raise UnavailableError(f"{address} has stopped answering pings; check the broker and the network")
        if self._farewell is None:
            raise HangUpError(f"{address} closed the connection")
        raise hang_up(f"{address} closed the connection: {self._farewell}", self._farewell.value)

    def close(self, *, cleanly: bool) -> None:
        """After an unclean close, the broker publishes the will."""
        client = self.client
        if cleanly:
            client.disconnect()
        if connection := client.socket():
            connection.close()
        # The client has more sockets, which it closes once nothing refers to it.
        client.on_publish = client.on_disconnect = client.on_message = client.on_log = None

    def _shake_hands(self) -> Any:
        """Returns the properties of the broker's greeting."""
        options, client, deadline = self._options, self.client, self.deadline()
        greeting: list[Any] = []
        client.on_connect = lambda _client, _data, _flags, *answer: greeting.extend(answer)
        client.connect_timeout = options.timeout
        username, password = options.credentials
        if username is not None:
            client.username_pw_set(username, password)
        try:
            if options.uses_tls:
                client.tls_set_context(options.tls_context())
            client.connect(options.host, options.port, keepalive=options.keepalive)
            # Small messages would otherwise wait for the acknowledgement of the last.
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # type: ignore[union-attr]
            self.wait_until(lambda: bool(greeting), deadline)
        except Exception as error:
            if not greeting:
                raise self._explain(error) from None
        answer, properties = greeting
        if answer.is_failure:
            words = getattr(properties, "ReasonString", None) or getattr(properties, "ServerReference", None)
            detail = f" ({words[:200]!r})" if words else ""
            raise refusal(f"{options.address} refused the connection: {answer}{detail}", answer.value)
        return properties

    def _explain(self, error: Exception) -> DeliveryError:
        address = self._options.address
        if isinstance(error, ssl.SSLCertVerificationError):
            return untrusted(address, error)
        if isinstance(error, OSError):
            return DeliveryError(f"{address} can't be reached: {describe(error)}")
        if isinstance(error, UnavailableError):
            return error
        fix = "check cert_file and key_file" if self._options.uses_tls else "if it wants TLS, use mqtts://"
        return HangUpError(f"{address} hung up on the handshake; {fix}, and check the broker's limit on clients")

    def _on_log(self, _client: Any, _data: Any, _level: int, text: str) -> None:
        if text.startswith("Received"):  # No other callback tells of a ping's answer.
            self._seconds_waited = 0

    def _on_disconnect(self, _client: Any, _data: Any, flags: Any, reason: ReasonCode | None, _extra: Any) -> None:
        if flags.is_disconnect_packet_from_server:
            self._farewell = reason
        else:
            self._timed_out |= reason == "Keep alive timeout"
