"""A runtime, with what the daemon adds to it: sinks, counts, history and the pictures for the page."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from edgeinfer.api import Json
from edgeinfer.daemon import health
from edgeinfer.daemon.delivery.publisher import Publisher
from edgeinfer.daemon.delivery.router import Router
from edgeinfer.daemon.history.history import History
from edgeinfer.daemon.setup import DaemonSetup
from edgeinfer.daemon.state.counts import Counts
from edgeinfer.daemon.state.disagreements import Disagreements
from edgeinfer.daemon.state.disk import DiskMonitor
from edgeinfer.rendering.scenes import Scenes
from edgeinfer.runtime.failures import HOPELESS_SECONDS, failing_nodes
from edgeinfer.runtime.records import Record
from edgeinfer.runtime.runtime import Runtime

if TYPE_CHECKING:
    from edgeinfer.rendering.recording import Recording

log = logging.getLogger(__name__)

# With the time that sinks get to disconnect, these keep a stop under five seconds.
_FINISH_FRAMES_SECONDS = 1.5
_DRAIN_SECONDS = 1.5
_RUNS_TO_PROVE = 3


class Pipeline:
    def __init__(
        self, setup: DaemonSetup, scrub: Callable[[str], str], wake: Callable[[], None], save: Recording | None = None
    ) -> None:
        self.setup = setup
        self.router = Router(setup.plan.state_dir, wake)
        self.scenes = Scenes()
        self.publisher = Publisher(self.router, self.scenes)
        self.history = History(setup.plan.state_dir)
        self.counts = Counts(setup.plan.state_dir, self.history)
        self._disagreements = Disagreements(setup.plan.state_dir)
        self._disk = DiskMonitor(setup.plan.state_dir)
        self._recording = save
        self._runtime = Runtime(self._publish, wake, scrub=scrub)
        self.switch(setup)

    def switch(self, setup: DaemonSetup) -> None:
        for name, model in setup.graph.models.items():
            log.info("model %s: %s", name, model)
        self.router.switch(setup.sinks, setup.plan.sinks)
        self.publisher.switch(setup)
        self.counts.attach(setup.graph, setup.sources)
        self.history.switch(setup, self.setup)
        unchanged = [name for name, node in setup.plan.nodes.items() if self.setup.plan.nodes.get(name) == node]
        self.scenes.switch(setup.graph, setup.sources, unchanged)
        self.counts.tend(setup.graph)
        self._disagreements.attach(setup.graph)
        self.setup = setup
        self._switched_at = time.monotonic()
        keys = {name: source.keys for name, source in setup.plan.sources.items()}
        self._runtime.switch(setup.graph, setup.sources, setup.budget.workers, setup.plan.device_id, keys)

    def tend(self) -> None:
        self.history.note_sources(self._runtime.source_states())
        self.counts.tend(self.setup.graph)
        self.router.note_trends()
        self._runtime.close_unused_models()
        if self._recording:
            self._recording.tend()

    def fatal_fault(self) -> str | None:
        """Something that only a restart can mend."""
        if crash := self._runtime.crash:
            log.error("a worker crashed", exc_info=crash)
            return "a worker crashed"
        if self._runtime.longest_frame_seconds() > (limit := self.setup.plan.hang_timeout):
            return f"inference has hung: a frame has been in the graph for {limit:g} s (hang_timeout)"
        if failing := failing_nodes(self.setup.graph, HOPELESS_SECONDS):
            return failing[0]
        return "a sink has failed" if self.router.any_in("failed") else None

    def has_proved_itself(self) -> bool:
        """Whether every node has worked on real frames, or has had time enough and not failed."""
        stats = [node.stats for node in self.setup.graph.nodes.values()]
        if any(each.failures_in_a_row for each in stats):
            return False
        had_time = time.monotonic() - self._switched_at > self.setup.plan.hang_timeout + HOPELESS_SECONDS
        return had_time or all(len(each.seconds) >= _RUNS_TO_PROVE for each in stats)

    def sources_have_ended(self) -> bool:
        return self._runtime.is_done()

    def has_ended(self) -> bool:
        return self.router.any_in("closed") or (self.sources_have_ended() and self.router.have_settled())

    def lost_anything(self) -> bool:
        """Whether any input failed, or any message was dropped."""
        dropped = any(sink["dropped"] for sink in self.router.health().values())
        dropped |= any(sink.observes and sink.health_problem() for sink in self.setup.sinks.values())
        return bool(self._runtime.anything_failed() or dropped or (self._recording and self._recording.has_lost))

    def health(self) -> Json:
        sources, sinks, counts = self._runtime.source_health(), self.router.health(), self.counts.health()
        problems = [
            *self._graph_problems(),
            *health.source_problems(sources),
            *health.sink_problems(sinks),
            *health.plugin_problems(self.setup),
            *health.guard_problems(self.setup),
            *health.count_problems(counts),
            *self._disk_problems(),
        ]
        models = health.model_health(self.setup.graph, self._runtime.failures.by_node)
        return {"problems": problems, "sources": sources, "models": models, "sinks": sinks, "counts": counts}

    def stop(self) -> None:
        self._disk.close()
        self.router.release()
        self._runtime.stop(_FINISH_FRAMES_SECONDS)
        self.counts.save(with_history=True)
        self.history.close()
        if self._recording:
            self._recording.close()
        self.router.close(_DRAIN_SECONDS)
        self._runtime.close_unused_models()

    def abandon(self) -> None:
        """Keep what is unsent, without waiting for any thread."""
        self._runtime.stop(0)
        self.router.spill()
        self.counts.save(with_history=True)

    def _graph_problems(self) -> Iterator[str]:
        yield from failing_nodes(self.setup.graph)
        for name in sorted(self._runtime.stalled_nodes()):
            yield health.stall(f"node {name}", "a frame is stuck in it; restart now, or wait for hang_timeout")
        for name, reason in self._runtime.failures.unreadable_sources().items():
            if name in self.setup.sources:
                yield f"source {name} gives only unreadable pictures: {reason}"
        if self._runtime.emit_timer.is_stalled:
            yield health.stall("passing records on", "check the readers of the log and of stdout, and --save's disk")

    def _disk_problems(self) -> Iterator[str]:
        if self._recording and (problem := self._recording.problem):
            yield problem
        # A graph that raises no events can run without its state folder, so for it the failure is only logged.
        if self.history.problem and any(node.step.raises_events for node in self.setup.graph.nodes.values()):
            yield self.history.problem
        if self.counts.are_kept or any(sink.spooled for sink in self.setup.sinks.values()):
            if self._disk.timer.is_stalled:
                yield health.stall("the state folder", health.HUNG_DISK)
            elif self._disk.fault:
                yield f"nothing can be kept through a restart: {self._disk.fault}; {health.FAILING_DISK}"

    def _publish(self, record: Record) -> None:
        outcome, scene = record.outcome, self.publisher.publish(record)
        source, nodes = self.setup.sources.get(outcome.frame.source), outcome.graph.nodes
        self.history.add(outcome)
        self._disagreements.take(outcome.frame, scene.frame.picture)
        if source and source.endless and any(nodes[each["node"]].step.durable for each in outcome.events):
            # The alert is spooled before the counts are saved: after a kill, a duplicate is better than a lost alert.
            self.counts.save_soon(first=self.router.spill)
        if self._recording and not outcome.error:
            self._recording.save(scene, live=not source or source.live, endless=not source or source.endless)
