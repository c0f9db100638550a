"""Where frames wait for a worker. It is the only place at which one is dropped."""

from __future__ import annotations

import threading
import time
from collections import deque
from dataclasses import dataclass, replace

from edgeinfer.api import Frame
from edgeinfer.graph.graph import Graph
from edgeinfer.runtime.ordering import FrameOrder, Ticket

_IN_PROGRESS_PER_WORKER = 2


@dataclass(eq=False)
class Lane:
    """One source's slot in the inbox. The inbox's lock guards all its fields."""

    live: bool
    order: FrameOrder
    waiting: Frame | None = None
    ended: bool = False
    dropped: int = 0


@dataclass(frozen=True, eq=False)
class Job:
    frame: Frame
    graph: Graph
    order: FrameOrder
    ticket: Ticket
    started: float


class Inbox:
    """Serves the lanes in turn, so that a fast source can't starve a slow one."""

    def __init__(self, limit: int | None = None) -> None:
        self._changed = threading.Condition()
        self._lanes: deque[Lane] = deque()
        self._in_graph: set[Job] = set()  # Also those whose source a reload has removed.
        self._graph = Graph([])
        self._workers = 0
        self._remaining = limit

    def switch(self, graph: Graph, lanes: list[Lane], workers: int) -> None:
        """Frames in progress finish on the graph that they started on."""
        with self._changed:
            self._graph, self._lanes, self._workers = graph, deque(lanes), workers
            self._changed.notify_all()

    def close(self) -> None:
        """No more frames are handed out."""
        with self._changed:
            self._remaining = 0
            self._changed.notify_all()

    def put(self, lane: Lane, frame: Frame, patience: float = 0) -> None:
        """A live source's frame replaces the waiting one, after `patience` seconds. Any other waits for room."""
        with self._changed:
            if patience > 0 or not lane.live:
                self._changed.wait_for(
                    lambda: lane.waiting is None or self._remaining == 0 or lane not in self._lanes,
                    patience if lane.live else None,
                )
            lane.dropped += lane.live and lane.waiting is not None
            lane.waiting = frame
            self._changed.notify_all()

    def end(self, lane: Lane) -> None:
        with self._changed:
            lane.ended = True

    def take(self, worker: int) -> Job | None:
        """None tells the worker to stop."""
        with self._changed:
            while self._remaining != 0 and worker < self._workers:
                if lane := next(filter(self._can_serve, self._lanes), None):
                    return self._start(lane)
                self._changed.wait()
            return None

    def leave_graph(self, job: Job) -> None:
        with self._changed:
            self._in_graph.remove(job)

    def note_room(self) -> None:
        """Wake the workers after frames have left their `FrameOrder`."""
        with self._changed:
            self._changed.notify_all()

    def graphs_in_use(self) -> set[Graph]:
        with self._changed:
            return {job.graph for job in self._in_graph} | ({self._graph} if self._remaining != 0 else set())

    def is_done(self) -> bool:
        with self._changed:
            if any(lane.order.in_progress for lane in self._lanes):
                return False
            return self._remaining == 0 or all(lane.ended and lane.waiting is None for lane in self._lanes)

    def longest_job_seconds(self) -> float:
        with self._changed:
            starts = [job.started for job in self._in_graph]
        return time.monotonic() - min(starts) if starts else 0

    def _can_serve(self, lane: Lane) -> bool:
        return lane.waiting is not None and lane.order.in_progress < _IN_PROGRESS_PER_WORKER * self._workers

    def _start(self, lane: Lane) -> Job:
        frame, lane.waiting = lane.waiting, None
        assert frame
        now = time.monotonic()
        if not lane.live:  # How long a file was made to wait is no part of its latency.
            frame = replace(frame, time=frame.time if frame.time == frame.shot_at else time.time(), captured_at=now)
        self._in_graph.add(job := Job(frame, self._graph, lane.order, lane.order.admit(), now))
        self._lanes.remove(lane)
        self._lanes.append(lane)
        if self._remaining is not None:
            self._remaining -= 1
        self._changed.notify_all()
        return job
