"""The sink contract: deliver a batch or raise. Queues, retries and back-off belong to the host."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import BinaryIO, ClassVar, NamedTuple

from edgeinfer.api.frames import Frame
from edgeinfer.api.node import Input
from edgeinfer.api.packets import Packet
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.results.result import Json, Result


@dataclass(frozen=True)
class Message:
    kind: str
    """`result`, `event`, `snapshot` and `alert` are queued. Only the latest `health`, `layout` or `state` is sent."""
    source: str
    """Empty for a message about the whole device."""
    payload: bytes
    """One JSON object in UTF-8, with no line break. A JPEG for a snapshot, and empty for a removed state.

    An alert is an event, a line break, and then a JPEG, if the event has one.
    """
    subject: str = ""
    """The node, for a state. For a snapshot or an alert, the node, a slash and its event's id."""


class Observation(NamedTuple):
    """A frame that has been through the graph, for a sink that `observes`."""

    frame: Frame
    """The frame's picture is safe to send out: the areas of any `blur` node are already blurred."""
    results: Mapping[str, Result]
    """The results of every node. Empty if the frame failed."""
    events: Sequence[Json]
    """The events that the sink's `nodes` and `events` let through, each as in a message."""
    is_blurred: bool = False
    """Whether the picture is blurred. The source's packets are then withheld."""
    is_live: bool = False
    """Whether the source is live. If it isn't, the sink may make it wait."""
    repeated: Collection[str] = ()
    """The nodes whose results may not be of this picture, since a gate held the frame back."""
    nodes: Mapping[str, Input] = MappingProxyType({})
    """What each node gives, as passed to `check_nodes`."""


@dataclass(frozen=True)
class SinkContext:
    name: str
    device_id: str
    instance_id: str
    """Stable across restarts, and unlike `device_id` different on boxes that were given the same config."""
    stdout: BinaryIO
    """The process's real standard output. `sys.stdout` leads to stderr, because engines print there."""
    state_dir: Path | None = None
    """The daemon's state folder, for what a sink must remember between runs. It may be missing or read-only."""


class Sink(Plugin, ABC):
    """Somewhere that records go. The constructor opens no connection; one thread calls the methods."""

    kinds: frozenset[str] = frozenset({"result"})
    """The kinds of message that the sink wants. The kinds that aren't queued are sent again on each connection."""
    spooled: ClassVar[bool] = True
    """Whether undelivered messages wait on disk.

    If not, the sink makes file sources wait, and its failure ends the run.
    """
    window: int = 100
    """The most messages in one batch."""
    observes: ClassVar[bool] = False
    """Whether `observe` is called."""
    takes_packets: ClassVar[bool] = False
    """Whether `observe_packet` is called."""

    @abstractmethod
    def __init__(self, options: PluginOptions, context: SinkContext) -> None: ...

    @classmethod
    def handles(cls, uri: str) -> bool:
        """Whether this address settles the sink's `type` as this plugin."""
        return False

    def connect(self) -> None:
        """Called first, and again after each failure. Raises `DeliveryError`."""

    @abstractmethod
    def deliver(self, batch: Sequence[Message]) -> None:
        """Return once all of the batch has arrived. After an error, all of it is offered again.

        Raises `UnavailableError` in an outage, and `RejectedError` if the far end will never take some of
        it. After any other error, the host looks for a message that always fails.
        """

    def check_nodes(self, nodes: Mapping[str, Input]) -> Iterable[tuple[str, str]]:
        """For a sink that `observes`: yield (key, cause and fix) for each option that can't work with this graph."""
        return ()

    def wants_alert(self, event: Json) -> bool:
        """For a sink with `alert` among its kinds. A picture is drawn only if some sink wants it."""
        return True

    def observe(self, seen: Observation) -> Json | None:
        """Called on a worker's thread, with each source's frames in order, so leave the disk to another thread.

        Returns keys to add to each of `seen.events`, before any sink gets them.
        """
        return None

    def observe_packet(self, source: str, packet: Packet) -> None:
        """Called on a thread of the source, usually before `observe` is called for the same frame."""

    def check(self) -> None:
        """Called about twice a second while there is nothing to send. Raises if the connection is lost."""

    def health_problem(self) -> str | None:
        """What is wrong even though the sink delivers, with the fix, or None.

        A problem makes the daemon unhealthy. Any thread may call this.
        """
        return None

    def close(self) -> None:
        """Called after each failure, a failed `connect` included, and at the end."""

    def try_out(self) -> None:
        """For `init`: prove that the far end can be reached, and leave no trace there if possible."""
        try:
            self.connect()
        finally:
            self.close()
