"""One thread for each sink: it connects, delivers, backs off, and sets aside what can never be delivered."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from edgeinfer.api import DeliveryError, Json, Message, RejectedError, Sink, SinkClosedError, UnavailableError, describe
from edgeinfer.daemon.delivery.latest import Latest
from edgeinfer.daemon.delivery.outbox import ROOM_FOR_FILES, Batch, Outbox
from edgeinfer.daemon.delivery.poison import PoisonFinder
from edgeinfer.daemon.delivery.trend import Trend
from edgeinfer.logs import Repeats
from edgeinfer.runtime.backoff import Backoff
from edgeinfer.stalls import StallTimer

log = logging.getLogger(__name__)

State = Literal["connecting", "up", "down", "closed", "failed"]

_IDLE_SECONDS = 0.5
_TEST_PAUSE_SECONDS = 0.05
_SETBACKS_OF_AN_OUTAGE = 4
_STEADY_SECONDS = 10.0


class Sender:
    def __init__(self, sink: Sink, outbox: Outbox, wake: Callable[[], None]) -> None:
        """`wake` is called from the delivery thread when the sink has ended for good."""
        self.sink, self.outbox = sink, outbox
        self.state: State = "connecting"
        self.last_error: str | None = None
        self._wake = wake
        self._stopping = threading.Event()
        self._drain_until = 0.0
        self._latest = Latest()
        self._poison, self._backoff = PoisonFinder(), Backoff()
        self._message_failed = False
        self._setbacks = 0
        self._fault: tuple[str | None, float] = None, 0.0
        self._timer, self._trend = StallTimer(), Trend()
        self._repeats = Repeats(_STEADY_SECONDS)
        self._announce_up = sink.spooled
        self._thread = threading.Thread(target=self._run, name=f"sink {outbox.name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def set_latest(self, message: Message) -> None:
        """For a message of which only the latest matters. It is never queued."""
        self._latest.set(message)
        self.outbox.nudge()

    def report_fault(self, reason: str) -> None:
        """From any thread, for a failure outside delivery."""
        self._fault = reason, time.monotonic()
        if self._repeats.is_news("fault"):
            log.error("sink %s: %s", self.outbox.name, reason)

    def stop(self, drain_seconds: float) -> None:
        self._drain_until = time.monotonic() + drain_seconds
        self._stopping.set()
        self.outbox.nudge()

    def join(self, seconds: float) -> None:
        self._thread.join(max(seconds, 0))

    def has_settled(self) -> bool:
        """Whether waiting any longer would deliver nothing more."""
        if self.state == "down":  # A receiver that only hangs up, or fails on one message, is still reachable.
            return not self.outbox.queued or self._setbacks >= _SETBACKS_OF_AN_OUTAGE
        return self.state != "connecting" and (self.state != "up" or not self.outbox.queued)

    def note_trend(self) -> None:
        """Called from another thread, since the delivery thread may be stuck.

        File sources wait for a sink with no spool once `ROOM_FOR_FILES` are queued, so growth up to that is ignored.
        """
        if self.state != "up":
            self._trend.forget()
        else:
            self._trend.note(self.outbox.queued if self.sink.spooled else max(self.outbox.queued, ROOM_FOR_FILES))

    def health(self) -> Json:
        fault, faulted_at = self._fault
        return {
            "type": self.sink.name,
            "state": self.state,
            **self.outbox.accounts(),
            "stalled": self.state == "up" and self._timer.is_stalled,
            "spool_stalled": self.outbox.spool.timer.is_stalled,
            "falling_behind": self._trend.is_growing,
            "refusal": self._latest.refusal() or (fault if time.monotonic() - faulted_at < _STEADY_SECONDS else None),
            "last_error": self.last_error,
        }

    def _run(self) -> None:
        while self.state not in ("closed", "failed"):
            started, pause, connected = time.monotonic(), 0.0, False
            self._message_failed = False
            try:
                self.sink.connect()
                connected = True
                self._latest.send_afresh()
                self._serve()
                self.state = "closed"
            except SinkClosedError:
                self.state = "closed"
            except Exception as error:
                log.debug("sink %s failed", self.outbox.name, exc_info=True)
                reachable = connected and not isinstance(error, UnavailableError)
                pause = self._pause_after(time.monotonic() - started, reachable=reachable)
                if isinstance(error, UnavailableError):
                    pause = max(pause, error.retry_after or 0)
                self._fail(describe(error))
            self._timer.cancel()
            with suppress(Exception):
                self.sink.close()
            if self.state == "down" and self._stopping.wait(pause):
                break
        self._wake()

    def _serve(self) -> None:
        if self.state == "connecting" or not self.outbox.queued:  # Otherwise it is up only after a delivery.
            self._become_up()
        while not (self._stopping.is_set() and (not self.outbox.queued or time.monotonic() > self._drain_until)):
            self._timer.start()
            self._latest.send(self.sink.deliver)
            if self._poison.control_due:
                self._send_control()
            if batch := self.outbox.one_at(0) if self._poison.singles else self.outbox.next_batch(self.sink.window):
                self._send(batch)
                self._become_up()
                self._timer.stop()
                continue
            self.sink.check()
            if self.outbox.queued:  # A message has just arrived, or the spool can't be read.
                time.sleep(0.01)
            else:
                self._timer.cancel()
            self.outbox.wait(_IDLE_SECONDS, lambda: self._stopping.is_set() or bool(self._latest.due()))
        self._latest.send(self.sink.deliver)

    def _send(self, batch: Batch) -> None:
        try:
            self._deliver(batch)
        except Exception as error:
            # The fault may lie in one message, which must not hold up the rest for ever.
            if self._message_failed and self._poison.failed(batch.messages):
                self.outbox.settle(batch, 1, f"one message always fails, while others pass ({describe(error)})")
                self._poison.settled()
            raise
        self._poison.settled()

    def _send_control(self) -> None:
        place = min(self._poison.control_place, self.outbox.queued - 1)
        passed = False
        try:
            if place > 0 and (control := self.outbox.one_at(place)) and self._poison.admits(control.messages):
                self._deliver(control)
                passed = True
        finally:
            self._poison.control_ended(passed=passed)
        if not passed:
            self._message_failed = True
            raise DeliveryError(self.last_error)

    def _deliver(self, batch: Batch) -> None:
        try:
            if messages := batch.messages:
                self.sink.deliver(messages)
        except RejectedError as error:
            self.outbox.settle(batch, error.count, str(error))
        except Exception as error:
            self._message_failed = not isinstance(error, UnavailableError)
            raise
        else:
            self.outbox.settle(batch)
        self._setbacks = 0

    def _pause_after(self, lasted: float, *, reachable: bool) -> float:
        # A receiver that keeps hanging up soon after it has taken messages is retried less and less often.
        hung_up_soon = self.state == "up" and lasted < _STEADY_SECONDS and reachable
        if self._message_failed and self._poison.is_testing:
            return _TEST_PAUSE_SECONDS
        self._setbacks += 1 if reachable else _SETBACKS_OF_AN_OUTAGE
        if self.state == "up" and not hung_up_soon:
            self._backoff.reset()
        return self._backoff.next()

    def _become_up(self) -> None:
        if self._announce_up:
            log.info("sink %s is up", self.outbox.name)
        self.state, self._announce_up = "up", False

    def _fail(self, reason: str) -> None:
        if not self.sink.spooled:
            log.error("sink %s failed: %s", self.outbox.name, reason)
        elif (self.state != "down" or reason != self.last_error) and self._repeats.is_news(reason):
            log.warning("sink %s is down, and its messages are queued: %s", self.outbox.name, reason)
            self._announce_up = True
        self.state, self.last_error = "down" if self.sink.spooled else "failed", reason
