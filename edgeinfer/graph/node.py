"""One node of a graph: its step, its inputs, and how it has been doing."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from edgeinfer.api import EdgeInferError, Frame, InputError, Result, describe
from edgeinfer.config.plan import NodePlan
from edgeinfer.graph.steps import Step
from edgeinfer.stalls import StallTimer

_TIMINGS_KEPT = 100


class NodeError(EdgeInferError):
    """A model or a plugin failed on a frame that was itself readable."""

    def __init__(self, node: str, cause: Exception) -> None:
        super().__init__(f"{node}: {describe(cause)}")
        self.node = node
        self.results: Mapping[str, Result] = {}
        """The results of the nodes that ran before the failure. Their events are still reported."""


@dataclass
class NodeStats:
    """How a node has been doing. Workers write it without a lock, since a count that is off by one is harmless."""

    seconds: deque[float] = field(default_factory=lambda: deque(maxlen=_TIMINGS_KEPT))
    """How long its latest runs took."""
    failures_in_a_row: int = 0
    failing_since: float = 0
    last_error: str = ""
    timer: StallTimer = field(default_factory=StallTimer)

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
    plan: NodePlan | None = None
    """What it was built from, for a reload to compare."""
    stats: NodeStats = field(default_factory=NodeStats)

    def run(self, frame: Frame, results: Mapping[str, Result]) -> Result:
        """On its inputs among `results`. Raises `InputError` or `NodeError`."""
        inputs = [results[name] for name in self.inputs if name in results]
        started = time.perf_counter()
        try:
            given = inputs[0].join(inputs) if len(inputs) > 1 else next(iter(inputs), None)
            with self.stats.timer:
                result = self.step.run(frame, given)
        except InputError:
            raise
        except Exception as error:
            self.stats.failed(error)
            raise NodeError(self.name, error) from error
        if self.step.has_work(given):
            self.stats.succeeded(time.perf_counter() - started)
        return result


@contextmanager
def blamed_on(node: str) -> Iterator[None]:
    """Report an error in a result's method, which is plugin code too, as a failure of this node."""
    try:
        yield
    except Exception as error:
        raise NodeError(node, error) from error
