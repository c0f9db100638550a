"""Graph nodes other than models."""

from edgeinfer.api import Node, hookimpl
from edgeinfer_plugins.nodes.filter import Filter


@hookimpl
def edgeinfer_nodes() -> list[type[Node]]:
    return [Filter]
