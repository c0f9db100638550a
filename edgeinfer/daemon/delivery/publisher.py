"""From a record to the messages that each sink has asked for."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Sequence
from functools import cache, partial

import edgeinfer
from edgeinfer.api import EdgeInferError, Json, Message, Observation, Packet, describe
from edgeinfer.daemon.delivery.recent import RecentEvents
from edgeinfer.daemon.delivery.route import Route
from edgeinfer.daemon.delivery.router import Router
from edgeinfer.graph.node import GraphNode
from edgeinfer.rendering.scenes import Scene, Scenes
from edgeinfer.runtime.outcomes import Outcome, encode
from edgeinfer.runtime.records import Record, line_of
from edgeinfer.runtime.setup import Setup

log = logging.getLogger(__name__)

_SNAPSHOT_WIDTH = 1280
_FROM_THE_RECORD = ("schema", "device_id", "source", "frame", "time", "file", "offset_s")
_PICTURED_ALERTS = 8
"""Per frame. Each alert holds a copy of the picture, so hundreds would push each other out of the queue."""


def layout_of(setup: Setup) -> dict[str, dict[str, Json]]:
    """By source and node: the readings, events and alerts that a dashboard can show."""
    return {
        source: {
            name: {
                "readings": [each._asdict() for each in node.step.readings if name in setup.graph.visibility.keys],
                "events": bool(node.step.raises_events),
                "alerts": list(node.step.event_types) if is_rule(node) else [],
            }
            for name, node in setup.graph.nodes.items()
            if source in node.sources
        }
        for source in setup.sources
    }


def is_rule(node: GraphNode) -> bool:
    return any(each.kind == "alarm" for each in node.step.readings)


class Publisher:
    """Calls for one source come one at a time and in order."""

    def __init__(self, router: Router, scenes: Scenes) -> None:
        self.states: dict[tuple[str, str], Json] = {}
        """The latest, by source and node."""
        self.recent = RecentEvents()
        self._router, self._scenes = router, scenes
        self._kinds: dict[str, str] = {}
        self._blurred: set[str] = set()
        self._announcing = threading.Lock()

    def switch(self, setup: Setup) -> None:
        """Call this after `Router.switch`."""
        with self._announcing:
            self._setup, layout = setup, layout_of(setup)
            for route in (each for each in self._router.routes if "layout" in each.sink.kinds):
                narrowed = {"version": edgeinfer.__version__, "sources": route.narrowed(layout)}
                route.sender.set_latest(Message("layout", "", encode(narrowed)))
            kinds = {name: node.step.produces for name, node in setup.graph.nodes.items()}
            for (source, node), state in list(self.states.items()):
                if not (self._is_published(source, node) and kinds[node] == self._kinds.get(node)):
                    del self.states[source, node]
                payload = encode(state) if (source, node) in self.states else b""
                self._router.set_latest(Message("state", source, payload, node))
            self._kinds = kinds
        self.recent.has_page = setup.plan.http is not None
        was_blurred, self._blurred = self._blurred, {name for name in setup.sources if setup.graph.hiders(name)}
        for name in self._blurred - was_blurred:
            self.recent.forget_pictures(name)
        for name, feed in setup.sources.items():
            nodes = [node.name for node in setup.graph.serving(name)]
            takers = [r for r in self._router.routes if r.sink.takes_packets and any(map(r.takes_node, nodes))]
            feed.on_packet = partial(_pass_on, takers, name) if takers and name not in self._blurred else None

    def publish(self, record: Record) -> Scene:
        outcome, header, name = record.outcome, record.header, record.outcome.frame.source
        live = name not in self._setup.sources or self._setup.sources[name].live
        common = {key: header[key] for key in _FROM_THE_RECORD if key in header} if outcome.events else {}
        events = [{"id": f"{header['id']}-{n}", **common, **event} for n, event in enumerate(outcome.events)]
        routes = [each for each in self._router.routes if each.takes_source(outcome)]
        scene = self._scenes.add(record)
        if self._show_to_observers(routes, outcome, scene, events, live=live):
            record = record._replace(line=line_of(outcome, header, outcome.published, outcome.events))
            self._scenes.records[name] = record.line
        self._announce_states(outcome)
        for route in routes:
            if line := route.line_for(record):
                route.put(Message("result", name, line), live=live)
        if events:
            self._publish_events(routes, outcome, events, cache(partial(_snapshot, scene)), live=live)
        return scene

    def _show_to_observers(
        self, routes: Sequence[Route], outcome: Outcome, scene: Scene, events: Sequence[Json], *, live: bool
    ) -> bool:
        """Returns whether an observing sink added keys to any event. Events are changed in place."""
        has_added, is_blurred = False, scene.frame is not outcome.frame
        for route in (each for each in routes if each.sink.observes):
            seen = Observation(
                scene.frame,
                outcome.results,
                route.among(events),
                is_blurred,
                live,
                outcome.results if is_blurred and outcome.held else outcome.held,  # The picture is then an earlier one.
                outcome.graph.gives,
            )
            try:
                if more := route.sink.observe(seen):
                    encode(more)
            except Exception as error:
                route.sender.report_fault(f"it failed on a frame of {outcome.frame.source}: {describe(error)}")
                continue
            for event in (*seen.events, *route.among(outcome.events)) if more else ():
                event.update({key: value for key, value in (more or {}).items() if key not in event})
                has_added = True
        return has_added

    def _publish_events(
        self,
        routes: Sequence[Route],
        outcome: Outcome,
        events: Sequence[Json],
        jpeg: Callable[[], bytes | None],
        *,
        live: bool,
    ) -> None:
        source, pictured = outcome.frame.source, set()
        for route in routes:
            alerts = 0
            for event in route.among(events):
                subject = f"{event['node']}/{event['id']}"
                if route.takes_events:
                    route.put(Message("event", source, encode(event)), live=live)
                if "snapshot" in route.sink.kinds and (picture := jpeg()):
                    route.put(Message("snapshot", source, picture, subject), live=True)
                    pictured.add(event["id"])
                if "alert" in route.sink.kinds and route.sink.wants_alert(event):
                    alerts, picture = alerts + 1, jpeg() if alerts < _PICTURED_ALERTS else None
                    route.put(Message("alert", source, encode(event) + b"\n" + (picture or b""), subject), live=True)
        for event in events:
            of_a_rule = is_rule(outcome.graph.nodes[event["node"]])
            wants_picture = event["id"] in pictured or self.recent.wants_picture(of_a_rule=of_a_rule)
            self.recent.add(event, jpeg() if wants_picture else None, of_a_rule=of_a_rule)

    def _announce_states(self, outcome: Outcome) -> None:
        source = outcome.frame.source
        for node, (_, state) in outcome.published.items():
            if state is not None and state != self.states.get((source, node)):
                with self._announcing:
                    if (
                        self._is_published(source, node)
                        and outcome.graph.nodes[node].step.produces == self._kinds[node]
                    ):
                        self.states[source, node] = state
                        self._router.set_latest(Message("state", source, encode(state), node))

    def _is_published(self, source: str, node: str) -> bool:
        graph = self._setup.graph
        return node in graph.visibility.keys and source in graph.nodes[node].sources


def _pass_on(routes: Sequence[Route], source: str, packet: Packet) -> None:
    for route in routes:
        route.sink.observe_packet(source, packet)


def _snapshot(scene: Scene) -> bytes | None:
    try:
        return scene.jpeg(_SNAPSHOT_WIDTH)
    except EdgeInferError as error:
        log.warning("an event of %s has no snapshot: %s", scene.frame.source, error)
        return None
