"""Running the nodes on one frame."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from edgeinfer.api import FRAME, Detections, EdgeInferError, Frame, Gate, InputError, Result, describe
from edgeinfer.graph.steps import CropModel, Step

Turns = Callable[[str], AbstractContextManager[object]]
"""Given a stateful node's name, holds a frame until its source's earlier frames have been through it."""

_TIMINGS_KEPT = 100


class NodeError(EdgeInferError):
    """A model or a plugin failed on a frame that was itself readable."""

    def __init__(self, node: str, cause: Exception) -> None:
        super().__init__(f"{node}: {describe(cause)}")
        self.node = node


@dataclass
class TrackRecord:
    """How a node has been doing. Workers write it without a lock, since a count that is off by one is harmless."""

    seconds: deque[float] = field(default_factory=lambda: deque(maxlen=_TIMINGS_KEPT))
    """How long its latest runs took."""
    failures_in_a_row: int = 0
    failing_since: float = 0
    last_error: str = ""

    def succeeded(self, seconds: float) -> None:
        self.seconds.append(seconds)
        self.failures_in_a_row = 0

    def failed(self, error: Exception) -> None:
        if not self.failures_in_a_row:
            self.failing_since = time.monotonic()
        self.failures_in_a_row += 1
        self.last_error = describe(error)


@dataclass(frozen=True)
class GraphNode:
    name: str
    step: Step
    inputs: tuple[str, ...]
    sources: tuple[str, ...]
    publish: bool | None = None
    record: TrackRecord = field(default_factory=TrackRecord)


class Graph:
    """Several workers may process frames at once."""

    def __init__(self, nodes: Sequence[GraphNode]) -> None:
        """Each node comes after its inputs."""
        self.nodes = {node.name: node for node in nodes}
        # Gates and sources whose later nodes have results to repeat. Any other gate is open, whatever it says.
        self._primed: set[tuple[str, str]] = set()
        self._last_joined: dict[tuple[str, str, str], Result] = {}
        self._joins_across_gates = {
            node.name
            for node in nodes
            if node.step.accepts == Detections.kind and len({*map(self._gates_before, node.inputs)}) > 1
        }

    def process(self, frame: Frame, turns: Turns = lambda _: nullcontext()) -> dict[str, Result | None]:
        """The results to publish, by node, with None for one that a gate held back.

        Raises `InputError` or `NodeError`.
        """
        serving = [node for node in self.nodes.values() if frame.source in node.sources]
        results: dict[str, Result] = {}
        held: set[str] = set()
        held_s: dict[str, float] = {}
        try:
            for node in serving:
                feeding = [name for name in node.inputs if name in results or name in held]
                if feeding and all(name in held or _is_shut(results[name]) for name in feeding):
                    held.add(node.name)
                    continue
                held_s[node.name] = min((held_s.get(name, 0) for name in feeding), default=0)
                seen = replace(frame, held_s=held_s[node.name]) if held_s[node.name] else frame
                in_order = node.step.stateful or node.name in self._joins_across_gates
                with turns(node.name) if in_order else nullcontext():
                    if node.name in self._joins_across_gates:
                        self._recall_held_inputs(node, frame.source, results)
                    result = self._run(node, seen, _given(node, results))
                    if isinstance(result, Gate):
                        held_s[node.name] += result.held_s
                        result = result if (node.name, frame.source) in self._primed else replace(result, is_open=True)
                        self._primed.add((node.name, frame.source))
                results[node.name] = result
        except NodeError:
            self._primed -= {(node.name, frame.source) for node in serving}
            raise
        published = self._published(results)
        return {
            node.name: None if node.name in held else published[node.name]
            for node in serving
            if self._has_own_key(node.name)
        }

    def _gates_before(self, name: str) -> frozenset[str]:
        if name not in self.nodes:
            return frozenset()
        node = self.nodes[name]
        return frozenset([name] if node.step.produces == FRAME else []).union(*map(self._gates_before, node.inputs))

    def _recall_held_inputs(self, node: GraphNode, source: str, results: dict[str, Result]) -> None:
        """This node runs although some of its inputs may not have, and is given their last results."""
        for name in node.inputs:
            if isinstance(result := results.get(name, self._last_joined.get((node.name, name, source))), Detections):
                results[name] = self._last_joined[node.name, name, source] = result

    def _run(self, node: GraphNode, frame: Frame, given: Result | None) -> Result:
        started = time.perf_counter()
        try:
            result = node.step.run(frame, given)
        except InputError:
            raise
        except Exception as error:
            node.record.failed(error)
            raise NodeError(node.name, error) from error
        if node.step.has_work(given):
            node.record.succeeded(time.perf_counter() - started)
        return result

    def _published(self, results: dict[str, Result]) -> dict[str, Result]:
        """What a model made of a crop stands inside its detection, so that no box is sent twice."""
        for name in reversed(results):
            if isinstance(self.nodes[name].step, CropModel):
                self._hand_back(self.nodes[name], results)
        hidden = {name for name in results if self.nodes[name].publish is False}
        return {name: _without(result, hidden) for name, result in results.items() if self._has_own_key(name)}

    def _hand_back(self, node: GraphNode, results: dict[str, Result]) -> None:
        own, start = results[node.name], 0
        assert isinstance(own, Detections)
        for name in node.inputs:
            if isinstance(given := results.get(name), Detections):
                rows = slice(start, start + len(given))
                results[name] = given.attach(
                    {key: column[rows] for key, column in own.attached.items() if key not in given.attached}
                )
                start = rows.stop

    def _has_own_key(self, name: str) -> bool:
        node = self.nodes[name]
        if node.publish is not None:
            return node.publish
        return not isinstance(node.step, CropModel) or not all(map(self._is_shown, node.inputs))

    def _is_shown(self, name: str) -> bool:
        """Whether this node's detections appear in the record, under its name or an earlier node's."""
        node = self.nodes[name]
        return self._has_own_key(name) or (isinstance(node.step, CropModel) and all(map(self._is_shown, node.inputs)))


def _is_shut(result: Result) -> bool:
    return isinstance(result, Gate) and not result.is_open


def _given(node: GraphNode, results: Mapping[str, Result]) -> Result | None:
    given = [results[name] for name in node.inputs if name in results]
    if len(given) > 1:  # Only detections can be joined, which was checked when the graph was built.
        return Detections.join([each for each in given if isinstance(each, Detections)])
    return given[0] if given else None


def _without(result: Result, hidden: set[str]) -> Result:
    if not (isinstance(result, Detections) and hidden & result.attached.keys()):
        return result
    return replace(result, attached={key: column for key, column in result.attached.items() if key not in hidden})
