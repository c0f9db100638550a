"""The node contract: turn results into results."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from edgeinfer.api.frames import Frame
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.results import Result


class Node(Plugin, ABC):
    """One step of a graph. The host builds one instance for each source that the node serves."""

    accepts: ClassVar[str]
    """The kind of input: `FRAME`, or the `kind` of a result."""
    produces: ClassVar[str]
    stateful: ClassVar[bool] = False
    """A stateful node is given its source's frames one at a time and in order.
    Any other is called by several workers at once."""

    @abstractmethod
    def __init__(self, options: PluginOptions) -> None: ...

    @abstractmethod
    def process(self, frame: Frame, given: Result | None) -> Result:
        """`given` is the input node's result, or None when the input is a source."""
