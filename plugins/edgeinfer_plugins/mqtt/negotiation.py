"""Connecting with the best MQTT version, QoS and retain setting that a broker accepts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from paho.mqtt.client import MQTTv5, MQTTv311

from edgeinfer_plugins.mqtt.errors import Code, HangUpError
from edgeinfer_plugins.mqtt.link import Link, Terms
from edgeinfer_plugins.mqtt.options import BrokerOptions
from edgeinfer_plugins.mqtt.topics import Publication


def negotiate(options: BrokerOptions, client_id: str, will: Publication | None) -> Link:
    terms = Terms(retain=will is None or will.retain)
    while True:
        try:
            return Link(options, client_id, will, terms)
        except HangUpError as error:
            if error.code == Code.RETAIN_NOT_SUPPORTED and terms.retain:
                terms = terms._replace(retain=False)
            elif error.code == Code.QOS_NOT_SUPPORTED and terms.qos:
                terms = terms._replace(qos=0)
            elif error.code in (None, Code.UNSUPPORTED_VERSION) and terms.version == MQTTv5:
                terms = terms._replace(version=MQTTv311)
            elif error.code is None and will:
                return _guess_the_will(options, client_id, will, terms)
            else:
                raise


def shortcomings(terms: Terms, will: Publication) -> Iterator[str]:
    """The guarantees that this broker can't give, as phrases for the log."""
    if terms.version == MQTTv311:
        yield "speaks only MQTT 3.1.1, so what it drops for its size limit or its access rules can't be counted"
    if terms.qos == 0:
        yield "takes only QoS 0, so what it drops, or fails to pass on, can't be counted"
    if will.retain and not terms.retain:
        yield "retains nothing, so states are repeated, and a new subscriber can't see that the device is offline"


def _guess_the_will(options: BrokerOptions, client_id: str, will: Publication, terms: Terms) -> Link:
    """Tries wills with weaker settings. Under MQTT 3.1.1, a broker refuses a will by hanging up without a reason."""
    Link(options, client_id, None, terms).close(cleanly=True)
    # The full terms come first again, in case the broker was only starting up.
    for weaker in (terms, terms._replace(retain=False), terms._replace(qos=0), terms._replace(retain=False, qos=0)):
        with suppress(HangUpError):
            return Link(options, client_id, will, weaker)
    raise HangUpError(f"{options.address} hangs up on a will for {will.topic}; check its access rules")
