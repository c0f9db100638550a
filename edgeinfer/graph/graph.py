"""Running the nodes on one frame."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

from edgeinfer.api import FRAME, Detections, EdgeInferError, Frame, Gate, InputError, Result, describe
from edgeinfer.graph.steps import CropModel, PluginStep, Step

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
        self._readers = {name: [node for node in nodes if name in node.inputs] for name in self.nodes}
        self.published = frozenset(filter(self._has_own_key, self.nodes))
        """The nodes with a key of their own in the record."""
        self._hidden = {node.name for node in nodes if node.publish is False}
        self._gates = {name: self._gates_before(name) for name in self.nodes}
        self._joins_across_gates = {
            node.name
            for node in nodes
            if node.step.accepts == Detections.kind and len({*map(self._gates_before, node.inputs)}) > 1
        }
        # Gates and sources whose later nodes have results that may be repeated. Any other gate is woken.
        self._may_shut: set[tuple[str, str]] = set()
        self._last_joined: dict[tuple[str, str, str], Result] = {}

    def process(self, frame: Frame, turns: Turns = lambda _: nullcontext()) -> dict[str, Result | None]:
        """By node, with None for one that a gate held back. Raises `InputError` or `NodeError`."""
        serving = [node for node in self.nodes.values() if frame.source in node.sources]
        results: dict[str, Result] = {}
        held: set[str] = set()
        held_s: dict[str, float] = {}
        for node in serving:
            feeding = [name for name in node.inputs if name in results or name in held]
            if feeding and all(name in held or _is_shut(results[name]) for name in feeding):
                held.add(node.name)
                continue
            waited = 0 if node.name in self._joins_across_gates else min((held_s[name] for name in feeding), default=0)
            try:
                result = self._run_in_turn(node, replace(frame, held_s=waited) if waited else frame, results, turns)
            except (InputError, NodeError):
                self._wake_gates(self.nodes, frame.source)
                raise
            if not result.is_settled():
                self._wake_gates(self._gates[node.name], frame.source)
            results[node.name] = result
            held_s[node.name] = waited + (result.held_s if isinstance(result, Gate) else 0)
        for name in reversed(results):
            if isinstance(self.nodes[name].step, CropModel):
                self._hand_back(self.nodes[name], results)
        return {
            node.name: None if node.name in held else _without(results[node.name], self._hidden) for node in serving
        }

    def drawn(self, results: Mapping[str, Result]) -> dict[str, Result]:
        """Without the results that a later one stands for, so that no box is drawn twice."""

        def is_last(name: str, result: Result) -> bool:
            readers = [node for node in self._readers.get(name, ()) if node.name in results]
            if isinstance(result, Detections):
                return all(node.step.produces != Detections.kind for node in readers)
            return not readers

        return {name: result for name, result in results.items() if is_last(name, result)}

    def _run_in_turn(self, node: GraphNode, frame: Frame, results: dict[str, Result], turns: Turns) -> Result:
        joins = node.name in self._joins_across_gates
        with turns(node.name) if node.step.stateful or joins else nullcontext():
            if joins:
                self._recall_held_inputs(node, frame.source, results)
            is_gate = node.step.produces == FRAME
            if is_gate and isinstance(node.step, PluginStep) and (node.name, frame.source) not in self._may_shut:
                self._may_shut.add((node.name, frame.source))
                node.step.by_source[frame.source].wake()
            return self._run(node, frame, _given(node, results))

    def _wake_gates(self, names: Iterable[str], source: str) -> None:
        self._may_shut.difference_update([(name, source) for name in names])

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

    def _hand_back(self, node: GraphNode, results: dict[str, Result]) -> None:
        """What a model made of a crop stands inside its detection, so that no box is sent twice."""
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
        readers = [each.step.plugin for each in self._readers[name]]
        if node.step.model and readers and all(plugin and plugin.tracks == "makes" for plugin in readers):
            return False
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
