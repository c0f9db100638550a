"""The one runtime, which the daemon, `predict` and the library call."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from types import MappingProxyType

import cv2

from edgeinfer.api import Json, Source
from edgeinfer.config.sections import SourceKeys
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.idling import stillness_of
from edgeinfer.models.inference.model import Model
from edgeinfer.runtime.capture import CaptureThread
from edgeinfer.runtime.failures import Failures
from edgeinfer.runtime.inbox import Inbox
from edgeinfer.runtime.ordering import FrameOrder
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.runtime.records import Record, Recorder
from edgeinfer.runtime.workers import Workers
from edgeinfer.stalls import StallTimer

_GOODBYE_SECONDS = 0.3  # Time enough for a healthy camera.


class Runtime:
    """Sources in, records out. One thread calls its methods, and any may read its health.

    `emit` is called on a worker's thread, one at a time and in frame order for each source.
    `wake` is called from any thread when it may have finished or crashed.
    """

    def __init__(
        self,
        emit: Callable[[Record], None],
        wake: Callable[[], None],
        *,
        limit: int | None = None,
        reopen: bool = True,
        scrub: Callable[[str], str] = str,
    ) -> None:
        """It ends after `limit` frames. With `reopen`, an endless source that fails is tried again."""
        cv2.setNumThreads(1)  # The workers already fill the cores.
        self.failures = Failures()
        self.emit_timer = StallTimer()
        self._emit, self._wake, self._reopen, self._limit = emit, wake, reopen, limit
        self._inbox, self._recorder = Inbox(limit), Recorder(scrub)
        self._workers = Workers(self._inbox, self._release, wake)
        self._captures: Mapping[str, CaptureThread] = {}
        self._orders: dict[str, FrameOrder] = {}
        self._models: set[Model] = set()
        self._device_id = ""

    def switch(
        self,
        graph: Graph,
        sources: Mapping[str, Source],
        workers: int,
        device_id: str,
        keys: Mapping[str, SourceKeys] = MappingProxyType({}),
    ) -> None:
        """Start, or go over to another graph, whose models it then owns. A running source carries on undisturbed."""
        old = self._captures
        self._orders = {name: each for name, each in self._orders.items() if name in sources or each.in_progress}
        self._captures = {
            name: old[name]
            if name in old and old[name].source is source
            else self._capture(name, source, keys.get(name) or SourceKeys.model_construct())
            for name, source in sources.items()
        }
        for name, capture in old.items():
            if capture is not self._captures.get(name):
                capture.stop()
        for name, source in sources.items():
            source.stillness = stillness_of(graph, name)
        self._device_id = device_id
        self._models.update(graph.models.values())
        self._inbox.switch(graph, [capture.lane for capture in self._captures.values()], workers)
        for name, capture in self._captures.items():
            if capture is not old.get(name):
                capture.start(self._inbox, self._wake)
        self._workers.start(workers)

    def read_ahead(self, sources: Mapping[str, Source]) -> None:
        """Before the first `switch`: have the first frames of files decoded while a model is still loading."""
        self.switch(Graph([]), {name: source for name, source in sources.items() if not source.live}, 0, "")

    def close_unused_models(self) -> None:
        """Close the models that a `switch` has replaced, or all after `stop`, once no frame still needs them."""
        in_use = {model for graph in self._inbox.graphs_in_use() for model in graph.models.values()}
        for model in self._models - in_use:
            model.close()
        self._models &= in_use

    def stop(self, seconds: float, cameras_seconds: float = _GOODBYE_SECONDS) -> None:
        """Frames in progress get `seconds` to finish."""
        deadline = time.monotonic() + seconds
        for capture in self._captures.values():
            capture.stop()
        self._inbox.close()
        self._workers.join(deadline)
        deadline = min(deadline, time.monotonic() + cameras_seconds)
        for capture in self._captures.values():
            capture.join(deadline - time.monotonic())

    @property
    def crash(self) -> BaseException | None:
        """What a worker, or `emit`, has raised."""
        return self._workers.crash

    def is_done(self) -> bool:
        return self.crash is not None or self._inbox.is_done()

    def longest_frame_seconds(self) -> float:
        """How long the oldest frame that is still in the graph has been there."""
        return self._inbox.longest_job_seconds()

    def stalled_nodes(self) -> set[str]:
        """The stalled nodes, including those of a replaced graph in which a frame is stuck."""
        graphs = self._inbox.graphs_in_use()
        return {name for graph in graphs for name, node in graph.nodes.items() if node.stats.timer.is_stalled}

    def source_states(self) -> dict[str, str]:
        return {name: capture.state for name, capture in self._captures.items()}

    def source_health(self) -> dict[str, Json]:
        return {name: capture.health() for name, capture in self._captures.items()}

    def anything_failed(self) -> bool:
        """A source, or a frame."""
        captures = self._captures.values()
        return bool(self.failures.total or any(each.state == "failed" or each.damaged for each in captures))

    def _capture(self, name: str, source: Source, keys: SourceKeys) -> CaptureThread:
        order = self._orders.setdefault(name, FrameOrder())
        return CaptureThread(name, source, order, keys, reopen=self._reopen, limit=self._limit)

    def _release(self, outcome: Outcome) -> None:
        if capture := self._captures.get(outcome.frame.source):
            capture.count_processed()
        with self.emit_timer:
            self.failures.note(outcome)
            self._emit(self._recorder.record(outcome, self._device_id))
