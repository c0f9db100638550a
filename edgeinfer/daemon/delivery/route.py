"""What one sink has asked for, by its `publish`, `nodes` and `events`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from edgeinfer.api import FRAME, Json, Message
from edgeinfer.config.sections import SinkKeys
from edgeinfer.daemon.delivery.sender import Sender
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.runtime.records import Record, line_of


class Route:
    """Calls for one source come one at a time and in order."""

    def __init__(self, sender: Sender, keys: SinkKeys) -> None:
        self.sender, self.sink, self._keys = sender, sender.sink, keys
        self._gists: dict[str, object] = {}
        takes_records = "result" in self.sink.kinds
        self._takes_records = takes_records and keys.publish != "events"
        self.takes_events = "event" in self.sink.kinds or (takes_records and keys.publish == "events")
        """A sink with no message kind for events gets them inside its records, unless it has `publish: events`."""

    def takes_node(self, node: str) -> bool:
        return self._keys.nodes is None or node in self._keys.nodes

    def takes_source(self, outcome: Outcome) -> bool:
        nodes = outcome.graph.nodes
        chosen = (nodes[name] for name in self._keys.nodes or () if name in nodes)
        return self._keys.nodes is None or any(outcome.frame.source in node.sources for node in chosen)

    def among(self, events: Sequence[Json]) -> list[Json]:
        types = self._keys.events
        return [each for each in events if self.takes_node(each["node"]) and (types is None or each["type"] in types)]

    def line_for(self, record: Record) -> bytes | None:
        """The record as this sink is to get it, if at all."""
        if not self._takes_records:
            return None
        outcome, keys = record.outcome, self._keys
        events = self.among(outcome.events)
        if (keys.events and not events) or (keys.publish == "changes" and not (self._has_changed(record) or events)):
            return None
        if keys.nodes is None and keys.events is None:
            return record.line
        return line_of(outcome, record.header, filter(self.takes_node, outcome.published), events)

    def put(self, message: Message, *, live: bool) -> None:
        self.sender.outbox.put(message, wait=not (live or self.sink.spooled))

    def narrowed(self, sources: Mapping[str, Mapping[str, Json]]) -> Json:
        """The layout, with only the nodes that this sink takes."""
        return {name: {n: each for n, each in nodes.items() if self.takes_node(n)} for name, nodes in sources.items()}

    def _has_changed(self, record: Record) -> bool:
        outcome = record.outcome
        gist = record.header.get("error") or {
            node: encoded if state is None else state
            for node, (encoded, state) in outcome.published.items()
            if self.takes_node(node) and outcome.graph.nodes[node].step.produces != FRAME
        }
        before, self._gists[outcome.frame.source] = self._gists.get(outcome.frame.source), gist
        return gist != before
