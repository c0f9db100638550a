"""Running the nodes on one frame."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import MappingProxyType

from edgeinfer.api import Frame, Input
from edgeinfer.graph.gates import Gates, Passage
from edgeinfer.graph.node import GraphNode, NodeError
from edgeinfer.graph.visibility import Visibility
from edgeinfer.models.inference.model import Model

Turns = Callable[[str], AbstractContextManager[object]]
"""Given a stateful node's name, holds a frame until its source's earlier frames have been through it."""


class Graph:
    """Several workers may process frames at once."""

    def __init__(self, nodes: Sequence[GraphNode], gives: Mapping[str, Input] = MappingProxyType({})) -> None:
        """Each node comes after its inputs."""
        self.nodes = {node.name: node for node in nodes}
        self.gives = gives
        self.gates = Gates(self.nodes)
        self.visibility = Visibility(self.nodes)

    @property
    def models(self) -> dict[str, Model]:
        return {name: node.step.model for name, node in self.nodes.items() if node.step.model}

    def serving(self, source: str) -> list[GraphNode]:
        return [node for node in self.nodes.values() if source in node.sources]

    def hiders(self, source: str) -> list[str]:
        """The nodes that say what is blurred in this source's pictures."""
        return [node.name for node in self.serving(source) if node.step.hides]

    def process(self, frame: Frame, turns: Turns = lambda _: nullcontext()) -> Passage:
        """Raises `InputError` or `NodeError`."""
        passage = Passage(self.gates, frame)
        try:
            for node in self.serving(frame.source):
                if not passage.holds_back(node):
                    with turns(node.name) if node.step.stateful or passage.remembers_for(node) else nullcontext():
                        result = node.run(passage.admit(node), passage.results)
                    passage.add(node, result)
        except NodeError as error:
            error.results = {name: each for name, each in passage.results.items() if name not in passage.held}
            raise
        return passage
