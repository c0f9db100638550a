"""All of a daemon's sinks, each with its outbox and its delivery thread."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import quote

from edgeinfer.api import Json, Message, Sink
from edgeinfer.config.plan import SinkPlan
from edgeinfer.daemon.delivery.outbox import Outbox
from edgeinfer.daemon.delivery.route import Route
from edgeinfer.daemon.delivery.sender import Sender

log = logging.getLogger(__name__)

_SPILL_SECONDS = 0.2
_HANDOVER_SECONDS = 1.0
_GOODBYE_SECONDS = 0.5


def spool_path(state_dir: Path, sink: str) -> Path:
    return state_dir / "spool" / f"{quote(sink, safe='')}.sqlite"


class Router:
    def __init__(self, state_dir: Path, wake: Callable[[], None]) -> None:
        self.senders: Mapping[str, Sender] = {}
        self.routes: list[Route] = []
        self._state_dir, self._wake = state_dir, wake
        self._closed = threading.Event()
        threading.Thread(target=self._keep_spilling, name="spool", daemon=True).start()

    def switch(self, sinks: Mapping[str, Sink], plans: Mapping[str, SinkPlan]) -> None:
        """A sink that is already running carries on. One that is replaced hands its queue to its successor."""
        old = self.senders
        leaving = [sender for name, sender in old.items() if sinks.get(name) is not sender.sink]
        _stop(leaving, _HANDOVER_SECONDS)
        new = {}
        for name, sink in sinks.items():
            limit = plans[name].keys.spool_size
            if name in old and old[name].sink.spooled == sink.spooled:
                outbox = old[name].outbox
                outbox.spool.limit = limit
            else:
                outbox = Outbox(name, spool_path(self._state_dir, name) if sink.spooled else None, limit)
            new[name] = old[name] if name in old and old[name].sink is sink else Sender(sink, outbox, self._wake)
        self.senders, self.routes = new, [Route(sender, plans[name].keys) for name, sender in new.items()]
        for name, sender in new.items():
            if sender is not old.get(name):
                sender.start()
        for name, sender in old.items():
            if name not in new or new[name].outbox is not sender.outbox:
                sender.outbox.release()
                sender.outbox.close()
        self._report_orphans()

    def set_latest(self, message: Message) -> None:
        for route in self.routes:
            if message.kind in route.sink.kinds and (message.kind != "state" or route.takes_node(message.subject)):
                route.sender.set_latest(message)

    def spill(self) -> None:
        """All that is unsent goes to disk now."""
        for sender in self.senders.values():
            sender.outbox.spill(older_than=0)

    def note_trends(self) -> None:
        for sender in self.senders.values():
            sender.note_trend()

    def have_settled(self) -> bool:
        return all(sender.has_settled() for sender in self.senders.values())

    def any_in(self, state: str) -> bool:
        return any(sender.state == state for sender in self.senders.values())

    def health(self) -> Json:
        return {name: sender.health() for name, sender in self.senders.items()}

    def release(self) -> None:
        """No worker waits for a sink any longer."""
        for sender in self.senders.values():
            sender.outbox.release()

    def close(self, drain_seconds: float) -> None:
        readers_left = [sender for sender in self.senders.values() if sender.state == "closed"]
        _stop(list(self.senders.values()), drain_seconds)
        self._closed.set()
        for name, sender in self.senders.items():
            sender.outbox.close(quietly=sender in readers_left)
            if sender.outbox.queued:
                log.warning("sink %s: %d messages stay spooled for the next run", name, sender.outbox.queued)

    def _keep_spilling(self) -> None:
        """On a thread of its own, since a delivery thread may be stuck on a frozen broker."""
        while not self._closed.wait(_SPILL_SECONDS):
            for sender in self.senders.values():
                sender.outbox.spill()

    def _report_orphans(self) -> None:
        in_use = {spool_path(self._state_dir, name) for name in self.senders}
        for orphan in set(self._state_dir.glob("spool/*.sqlite")) - in_use:
            log.warning("%s belongs to no sink; give a sink that name again to have it delivered, or delete it", orphan)


def _stop(senders: list[Sender], drain_seconds: float) -> None:
    deadline = time.monotonic() + drain_seconds + _GOODBYE_SECONDS
    for sender in senders:
        sender.stop(drain_seconds)
    for sender in senders:
        sender.join(deadline - time.monotonic())
