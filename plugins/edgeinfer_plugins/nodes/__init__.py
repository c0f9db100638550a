"""Graph nodes other than models."""

from edgeinfer.api import Node, hookimpl
from edgeinfer_plugins.nodes.filter import Filter
from edgeinfer_plugins.nodes.motion import Motion


@hookimpl
def edgeinfer_nodes() -> list[type[Node]]:
    return [Filter, Motion]
