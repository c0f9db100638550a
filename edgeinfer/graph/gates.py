"""Gates: which nodes a frame is held back from, and when a gate must let one through."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from edgeinfer.api import FRAME, Frame, Gate, Result
from edgeinfer.graph.node import GraphNode, blamed_on


class _Junction:
    """A node whose inputs lie behind different gates, and which runs while any of them does."""

    def __init__(self) -> None:
        self._results: dict[str, Result] = {}
        self._waits: Mapping[str, float] = {}
        self._held_s = 0.0

    def complete(self, results: dict[str, Result], waits: Mapping[str, float]) -> float:
        """Fill in the last results of the held inputs. Returns the total seconds for which all inputs were held."""
        self._results |= {name: results[name] for name in waits if name in results}
        results |= self._results
        self._held_s += min(seconds - self._waits.get(name, 0) for name, seconds in waits.items())
        self._waits = waits
        return self._held_s


class Gates:
    """What a graph remembers of its gates from one frame to the next."""

    def __init__(self, nodes: Mapping[str, GraphNode]) -> None:
        self.before: dict[str, frozenset[str]] = {}
        """By node: the gates that its frames have come through, and itself if it is one."""
        self.junctions: dict[tuple[str, str], _Junction] = {}
        for name, node in nodes.items():
            feeding = [nodes[each] for each in node.inputs if each in nodes]
            own = frozenset([name] if node.step.produces == FRAME else [])
            self.before[name] = own.union(*(self.before[each.name] for each in feeding))
            for source in node.sources:
                if len({self.before[each.name] for each in feeding if source in each.sources}) > 1:
                    self.junctions[name, source] = _Junction()
        # By gate and source: when the results after it can no longer be repeated. A gate that isn't here is woken.
        self._good_until: dict[tuple[str, str], float] = {}

    def wake(self, source: str | None = None) -> None:
        """Make every gate pass the next frame of this source, or of all sources."""
        if source is None:
            self._good_until.clear()
        else:
            self.expire(self.before, source, -math.inf)

    def expire(self, gates: Iterable[str], source: str, moment: float) -> None:
        for gate in gates:
            if moment < self._good_until.get((gate, source), -math.inf):
                self._good_until[gate, source] = moment

    def wake_if_due(self, node: GraphNode, frame: Frame) -> None:
        if node.step.produces == FRAME and frame.clock >= self._good_until.get((node.name, frame.source), -math.inf):
            self._good_until[node.name, frame.source] = math.inf
            with blamed_on(node.name):
                node.step.by_source[frame.source].wake()


class Passage:
    """One frame on its way through a graph."""

    def __init__(self, gates: Gates, frame: Frame) -> None:
        self.results: dict[str, Result] = {}
        """By node. A node that was held back may have its previous result here, if a later node needed that."""
        self.held: list[str] = []
        self._gates, self._frame = gates, frame
        self._blocking: set[str] = set()
        self._held_s: dict[str, float] = {}

    def holds_back(self, node: GraphNode) -> bool:
        waits = self._waits(node)
        self._held_s[node.name] = min(waits.values(), default=0)
        if is_held := bool(waits) and self._blocking.issuperset(waits):
            self.held.append(node.name)
            self._blocking.add(node.name)
        return is_held

    def remembers_for(self, node: GraphNode) -> bool:
        """Whether the node is a junction. `admit` must then get the source's frames in order."""
        return (node.name, self._frame.source) in self._gates.junctions

    def admit(self, node: GraphNode) -> Frame:
        """The frame as this node is to see it."""
        if junction := self._gates.junctions.get((node.name, self._frame.source)):
            self._held_s[node.name] = junction.complete(self.results, self._waits(node))
        self._gates.wake_if_due(node, self._frame)
        return replace(self._frame, held_s=held_s) if (held_s := self._held_s[node.name]) else self._frame

    def add(self, node: GraphNode, result: Result) -> None:
        self.results[node.name] = result
        if gates := self._gates.before[node.name]:
            with blamed_on(node.name):
                self._gates.expire(gates, self._frame.source, result.good_until())
        if isinstance(result, Gate):
            self._held_s[node.name] += result.held_s
            if not result.is_open:
                self._blocking.add(node.name)

    def _waits(self, node: GraphNode) -> dict[str, float]:
        return {name: self._held_s[name] for name in node.inputs if name in self._held_s}
