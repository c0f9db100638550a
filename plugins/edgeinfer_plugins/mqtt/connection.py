"""Publishing and subscribing on one connection to a broker."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from paho.mqtt.client import MQTTv311

from edgeinfer.api import DeliveryError, UnavailableError
from edgeinfer_plugins.mqtt.bans import Bans
from edgeinfer_plugins.mqtt.errors import Code, HangUpError, overload
from edgeinfer_plugins.mqtt.negotiation import negotiate
from edgeinfer_plugins.mqtt.options import BrokerOptions
from edgeinfer_plugins.mqtt.postponed import Postponed
from edgeinfer_plugins.mqtt.topics import Publication

_PASSING_REFUSALS = (Code.UNSPECIFIED, Code.INTERNAL_ERROR, Code.PACKET_ID_IN_USE)
_NO_SUBSCRIPTION = "edgeinfer/none"
_FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 2.0


class Connection:
    """Every method raises `DeliveryError`, after which only `close` is of use. `timeout` covers a whole call."""

    def __init__(
        self, options: BrokerOptions, client_id: str, will: Publication | None = None, bans: Bans | None = None
    ) -> None:
        self._link = negotiate(options, client_id, will)
        self.terms = self._link.terms
        self.postponed = Postponed()
        self.last_refusal: str | None = None
        """The reason, if the broker's latest answer was a refusal. Some hang up after each."""
        self._unanswered: dict[int, Publication] = {}
        self._unconfirmed: list[Publication] = []
        self._address, self._bans = options.address, bans or Bans()
        self._window, self._pause = self.terms.window, _FIRST_PAUSE_SECONDS
        self._refusals: list[str] = []
        self._throttled: list[Publication] = []
        self._received: deque[Any] = deque()
        client = self._link.client
        client.on_message = lambda _client, _data, message: self._received.append(message)
        if self.terms.qos:
            client.on_publish = self._on_answer

    @property
    def sound(self) -> bool:
        """Whether the broker has answered all that was sent so far."""
        return self._link.sound

    @property
    def is_silent(self) -> bool:
        return self._link.is_silent

    @property
    def in_doubt(self) -> list[Publication]:
        """The unconfirmed messages, oldest first. Any of them may have caused a hang-up."""
        return [*self._unconfirmed, *self._unanswered.values()]

    def publish(self, publications: Iterable[Publication]) -> list[str]:
        """Send, and wait until the broker has them all. Returns the reasons for those refused for good.

        A retained one that is over the broker's quota is left in `postponed`, and goes with a later call.
        """
        deadline, self._refusals = self._link.deadline(), []
        waiting = deque(self.postponed.merged_with(publications))
        while waiting or self._unanswered:
            while waiting and len(self._unanswered) < self._window:
                self._send(waiting.popleft())
            self._wait_for_answers(deadline, leaving=self._window - 1 if waiting else 0)
            if self._throttled:
                self._wait_for_answers(deadline, leaving=0)
                waiting.extendleft(reversed(self._throttled))
                self._slow_down(deadline)
        if self._unconfirmed:
            self._confirm(deadline)
        self._window = min(self._window + 1, self.terms.window)
        return self._refusals

    def subscribe(self, topic: str) -> None:
        if refusal := self.try_subscribe(topic):
            raise DeliveryError(f"{self._address} refused the subscription: {refusal}; check its access rules")

    def try_subscribe(self, topic: str) -> str | None:
        """Returns the broker's reason if it refuses."""
        answers: list[Any] = []
        self._link.client.on_subscribe = lambda _client, _data, _mid, reasons, _extra: answers.extend(reasons)
        self._link.client.subscribe(topic, self.terms.qos)
        try:
            self._link.wait_until(lambda: bool(answers), self._link.deadline())
        except HangUpError as error:
            raise DeliveryError(f"{error}, when asked for {topic}; check that its access rules allow that") from None
        return str(answers[0]) if answers[0].is_failure else None

    def received(self) -> Iterator[Publication]:
        """Yields the messages received so far, without waiting."""
        while self._received:
            message = self._received.popleft()
            yield Publication(message.topic, message.payload, message.retain)

    def receive(self, seconds: float) -> Publication | None:
        if not self._received:
            self.poll(seconds)
        return next(self.received(), None)

    def poll(self, seconds: float = 0) -> None:
        self._link.poll(seconds)

    def close(self, *, cleanly: bool) -> None:
        """After an unclean close, the broker publishes the will."""
        self._link.close(cleanly=cleanly)

    def _send(self, publication: Publication) -> None:
        terms = self.terms
        if publication.size > terms.largest_packet:
            self._refuse(publication, _too_large(publication, f"packet limit of {terms.largest_packet} bytes"))
        elif reason := self._bans.reason_against(publication):
            self._refuse(publication, reason)
        else:
            topic, payload, retain, suffix = publication
            sent = self._link.client.publish(topic + suffix, payload, terms.qos, retain and terms.retain)
            if terms.qos:
                self._unanswered[sent.mid] = publication
            else:
                self._unconfirmed.append(publication)

    def _refuse(self, publication: Publication, reason: str) -> None:
        self.postponed.settle(publication.topic)
        self._refusals.append(reason)

    def _wait_for_answers(self, deadline: float, leaving: int) -> None:
        self._link.wait_until(lambda: len(self._unanswered) <= leaving, deadline)

    def _confirm(self, deadline: float) -> None:
        """A broker reads in order, so its answer to anything shows that it has taken all that came before."""
        answers: list[Any] = []
        self._link.client.on_unsubscribe = lambda _client, _data, *answer: answers.append(answer)
        self._link.client.unsubscribe(_NO_SUBSCRIPTION)
        self._link.wait_until(lambda: bool(answers), deadline)
        while self._unconfirmed:
            self._bans.note_taken(self._unconfirmed.pop())

    def _slow_down(self, deadline: float) -> None:
        resume = time.monotonic() + self._pause
        self._throttled, self._window, self._pause = [], 1, min(self._pause * 2, _LONGEST_PAUSE_SECONDS)
        if resume + _FIRST_PAUSE_SECONDS > deadline:
            raise overload(f"{self._address} takes no more messages now: Quota exceeded")
        while (left := resume - time.monotonic()) > 0:
            self.poll(left)

    def _on_answer(self, _client: Any, _data: Any, identifier: int, answer: Any, _extra: Any) -> None:
        publication = self._unanswered.pop(identifier)
        if answer.value in _PASSING_REFUSALS:
            self._link.sound = False
            raise UnavailableError(f"{self._address} takes no messages now: {answer}; check its log")
        if answer.value == Code.QUOTA_EXCEEDED and publication.retain and self.terms.retain:
            self.postponed.add(publication)
        elif answer.value == Code.QUOTA_EXCEEDED:
            self._throttled.append(publication)
        elif answer.is_failure:
            self.last_refusal = self._learn_from(answer, publication)
            self._refuse(publication, self.last_refusal)
        elif self.terms.version == MQTTv311 and self._bans.is_largest_yet(publication):
            self._unconfirmed.append(publication)  # Mosquitto acknowledges one that is too large, and then hangs up.
        else:
            self.postponed.settle(publication.topic)
            self._bans.note_taken(publication)
            self.last_refusal, self._pause = None, _FIRST_PAUSE_SECONDS

    def _learn_from(self, refusal: Any, publication: Publication) -> str:
        """Bans messages that the broker would refuse for the same reason, and returns that reason."""
        if refusal.value == Code.NOT_AUTHORIZED:
            reason = f"the broker doesn't allow {publication.topic}; check its access rules"
            self._bans.add(publication.topic, reason)
        elif refusal.value == Code.TOO_LARGE:
            reason = _too_large(publication, "size limit (message_size_limit in Mosquitto)")
            self._bans.add(publication.topic, reason, publication.size)
        else:
            reason = f"the broker answered '{refusal}' for {publication.topic}; check its log"
        return reason


def _too_large(publication: Publication, limit: str) -> str:
    return f"{len(publication.payload)} bytes for {publication.topic} are too large for the broker; raise its {limit}"
