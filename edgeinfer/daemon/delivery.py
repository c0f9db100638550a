"""One thread for each sink: it connects, delivers, backs off, and sets aside what can never be delivered."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from edgeinfer.api import Json, Message, RejectedError, Sink, SinkClosedError, describe
from edgeinfer.daemon.backoff import Backoff
from edgeinfer.daemon.outbox import Batch, Outbox

log = logging.getLogger(__name__)

State = Literal["connecting", "up", "down", "closed", "failed"]

_IDLE_SECONDS = 1.0
_FAILURES_BEFORE_TRIAL = 2
_TRIALS_TO_CONVICT = 2
_FAILURES_OF_AN_OUTAGE = _FAILURES_BEFORE_TRIAL + _TRIALS_TO_CONVICT
_STEADY_SECONDS = 10.0
_BRIEF_CONNECTIONS_TO_HINT = 3


class Delivery:
    def __init__(self, sink: Sink, outbox: Outbox, wake: Callable[[], None]) -> None:
        """`wake` is called from the delivery thread when the sink has ended for good."""
        self.sink, self.outbox = sink, outbox
        self.state: State = "connecting"
        self.last_error: str | None = None
        self._wake = wake
        self._stopping = threading.Event()
        self._drain_until = 0.0
        self._latest: dict[tuple[str, str], Message] = {}
        self._sent: dict[tuple[str, str], Message] = {}
        self._known_good: Message | None = None
        self._one_by_one = self._failures = self._convictions = 0
        self._backoff = Backoff()
        self._connected = False
        self._brief_connections = 0
        self._thread = threading.Thread(target=self._run, name=f"sink {outbox.name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def set_latest(self, message: Message) -> None:
        """For a message that only says how things are now, and so is never queued."""
        self._latest[message.kind, message.source] = message
        self.outbox.nudge()

    def stop(self, drain_seconds: float) -> None:
        self._drain_until = time.monotonic() + drain_seconds
        self._stopping.set()
        self.outbox.nudge()

    def join(self, seconds: float) -> None:
        self._thread.join(max(seconds, 0))

    def has_settled(self) -> bool:
        """Whether waiting any longer would deliver nothing more."""
        if self.state == "down":  # A far end that only chokes on one message is still reachable.
            return not self.outbox.queued or not self._connected or self._failures > _FAILURES_OF_AN_OUTAGE
        return self.state != "connecting" and (self.state != "up" or not self.outbox.queued)

    def health(self) -> Json:
        return {"type": self.sink.name, "state": self.state, **self.outbox.accounts(), "last_error": self.last_error}

    def _run(self) -> None:
        while self.state not in ("closed", "failed"):
            started = time.monotonic()
            try:
                self._connect()
                self._serve()
                self.state = "closed"
            except SinkClosedError:
                self.state = "closed"
            except Exception as error:
                log.debug("sink %s failed", self.outbox.name, exc_info=True)
                self._failures += self._connected and self.outbox.queued > 0
                self._fail(describe(error), time.monotonic() - started)
            with suppress(Exception):
                self.sink.close()
            if self.state == "down" and self._stopping.wait(self._backoff.next()):
                break
        self._wake()

    def _connect(self) -> None:
        try:
            self.sink.connect()
        except Exception:
            self._connected = False
            raise
        self._connected = True
        self._sent.clear()

    def _serve(self) -> None:
        if not (
            self._failures and self.outbox.queued
        ):  # Otherwise a connection proves nothing: a delivery has to succeed.
            self._become_up()
        while True:
            self._send_latest()
            stopping = self._stopping.is_set()
            if stopping and (not self.outbox.queued or time.monotonic() > self._drain_until):
                return
            if batch := self.outbox.next_batch(1 if self._one_by_one else self.sink.window):
                self._send(batch)
                self._become_up()
                continue
            self.sink.check()
            if self.outbox.queued:  # It came just now, or it lies on a disk that is failing.
                time.sleep(0.01)
            self.outbox.wait(_IDLE_SECONDS, lambda: self._stopping.is_set() or self._latest != self._sent)

    def _send_latest(self) -> None:
        if changed := {key: each for key, each in self._latest.copy().items() if self._sent.get(key) is not each}:
            with suppress(RejectedError):
                self.sink.deliver(list(changed.values()))
            self._sent |= changed

    def _send(self, batch: Batch) -> None:
        messages = batch.messages
        on_trial = self._failures >= _FAILURES_BEFORE_TRIAL and self._control_passes(messages)
        try:
            if messages:
                self.sink.deliver(messages)
                self._known_good = messages[-1]
        except RejectedError as error:
            self.outbox.settle(batch, error.count, str(error))
        except Exception as error:
            # The fault may lie in one message, which must not hold up the rest for ever.
            self._one_by_one = max(self._one_by_one, len(batch))
            self._convictions += on_trial
            if self._convictions >= _TRIALS_TO_CONVICT:
                self.outbox.settle(batch, 1, f"one message always fails, while others pass ({describe(error)})")
                self._move_on()
            raise
        else:
            self.outbox.settle(batch)
        self._move_on()

    def _control_passes(self, suspects: list[Message]) -> bool:
        """Send another message, uncounted. If that fails too, this raises: it is an outage."""
        control = self._known_good or self.outbox.newest_result() or self.outbox.second_oldest()
        if control is None or control in suspects:
            return False
        convictions, self._convictions = self._convictions, 0
        with suppress(RejectedError):
            self.sink.deliver([control])
        self._convictions = convictions
        self._backoff.reset()
        return True

    def _move_on(self) -> None:
        self._one_by_one = max(0, self._one_by_one - 1)
        self._failures = self._convictions = 0
        self._backoff.reset()

    def _become_up(self) -> None:
        if self.state != "up" and self.sink.spooled and self._brief_connections < _BRIEF_CONNECTIONS_TO_HINT:
            log.info("sink %s is up", self.outbox.name)
        self.state = "up"

    def _fail(self, reason: str, lasted: float) -> None:
        if self.state != "up" or lasted > _STEADY_SECONDS:
            self._brief_connections = 0
        else:
            self._brief_connections += 1
        if self.state == "up" and lasted > _STEADY_SECONDS:
            self._backoff.reset()
        if flapping := self._brief_connections >= _BRIEF_CONNECTIONS_TO_HINT:
            reason += "; it keeps doing so, as when two devices share a client_id"
        if not self.sink.spooled:
            log.error("sink %s failed: %s", self.outbox.name, reason)
        elif reason != self.last_error or (self.state != "down" and not flapping):
            log.warning("sink %s is down, and its messages are queued: %s", self.outbox.name, reason)
        self.state, self.last_error = "down" if self.sink.spooled else "failed", reason
