"""Where each node's result stands in the record, and which results are drawn."""

from __future__ import annotations

from collections.abc import Mapping

from edgeinfer.api import ANY, Result
from edgeinfer.graph.cascades import CropModel, hand_back
from edgeinfer.graph.gates import Passage
from edgeinfer.graph.node import GraphNode, blamed_on


class Visibility:
    def __init__(self, nodes: Mapping[str, GraphNode]) -> None:
        self.keys: set[str] = set()
        """The nodes with a key of their own in the record."""
        self._readers: dict[str, list[GraphNode]] = {name: [] for name in nodes}
        for node in nodes.values():
            for name in self._readers.keys() & node.inputs:
                self._readers[name].append(node)
        self._side_branches = {name for name, node in nodes.items() if self._only_picks_for_rules(node)}
        self._cascades = [node for node in nodes.values() if isinstance(node.step, CropModel)]
        shown: set[str] = set()  # Nodes whose boxes are in the record, under their own or an earlier name.
        for name, node in nodes.items():
            stands_inside = isinstance(node.step, CropModel) and shown.issuperset(node.inputs)
            by_default = not (stands_inside or self._only_feeds_trackers(node))
            if by_default if node.publish is None else node.publish:
                self.keys.add(name)
            if stands_inside or name in self.keys:
                shown.add(name)
        # A later stage's results are nested in the previous stage's boxes, which then can't be left out.
        holders = {name for node in self._cascades if node.publish is not False for name in node.step.holders}
        self._hidden = {node.name for node in self._cascades if node.publish is False} - holders

    def results_of(self, passage: Passage) -> dict[str, Result]:
        """The results of the nodes that ran. A crop's result is nested in its detection, so no box is sent twice."""
        results = dict(passage.results)
        for node in reversed(self._cascades):
            if node.name in results:
                inputs = {name: results[name] for name in node.inputs if name in results}
                with blamed_on(node.name):
                    results |= hand_back(results[node.name], inputs)
        for name in results if self._hidden else ():
            with blamed_on(name):
                results[name] = results[name].without_attached(self._hidden)
        return {name: result for name, result in results.items() if name not in passage.held}

    def drawn(self, results: Mapping[str, Result]) -> dict[str, Result]:
        """The results to draw. One that a later result replaces is left out, so that nothing is drawn twice."""

        def is_replaced(name: str, result: Result) -> bool:
            readers = [node for node in self._readers.get(name, ()) if node.name in results]
            steps = [node.step for node in readers if node.step.accepts != ANY and node.name not in self._side_branches]
            return name in self._side_branches or any(s.produces == s.accepts or not result.stays_drawn for s in steps)

        return {name: result for name, result in results.items() if not is_replaced(name, result)}

    def _only_feeds_trackers(self, node: GraphNode) -> bool:
        readers = self._readers[node.name]
        others = [each for each in readers if not each.step.hides]
        return bool(node.step.model and others) and all(each.step.tracks == "makes" for each in others)

    def _only_picks_for_rules(self, node: GraphNode) -> bool:
        """Whether the node is a filter that only rules read. The picture then shows the unfiltered boxes."""
        step, readers = node.step, self._readers[node.name]
        only_picks = step.produces == step.accepts and not (step.stateful or step.model or step.columns)
        return only_picks and bool(readers) and all(each.step.accepts == ANY for each in readers)
