"""Graph nodes other than models."""

from edgeinfer.api import Node, hookimpl
from edgeinfer_plugins.nodes.blur import Blur
from edgeinfer_plugins.nodes.filter import Filter
from edgeinfer_plugins.nodes.line import Line
from edgeinfer_plugins.nodes.motion import Motion
from edgeinfer_plugins.nodes.read import Read
from edgeinfer_plugins.nodes.rules.rule import Rule
from edgeinfer_plugins.nodes.speed import Speed
from edgeinfer_plugins.nodes.state import State
from edgeinfer_plugins.nodes.track import Track
from edgeinfer_plugins.nodes.zone import Zone


@hookimpl
def edgeinfer_nodes() -> list[type[Node]]:
    return [Blur, Filter, Line, Motion, Read, Rule, Speed, State, Track, Zone]
