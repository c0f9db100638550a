"""The threads that each take one frame at a time through the whole graph."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from functools import partial

from edgeinfer.runtime.inbox import Inbox
from edgeinfer.runtime.outcomes import Outcome, outcome_of


class Workers:
    def __init__(self, inbox: Inbox, release: Callable[[Outcome], None], wake: Callable[[], None]) -> None:
        self.crash: BaseException | None = None
        self._inbox, self._release, self._wake = inbox, release, wake
        self._threads: dict[int, threading.Thread] = {}

    def start(self, count: int) -> None:
        """Start the workers that are missing. The inbox stops any surplus workers."""
        for number in range(count):
            if not (number in self._threads and self._threads[number].is_alive()):
                self._threads[number] = threading.Thread(target=self._work, args=[number], name="worker", daemon=True)
                self._threads[number].start()

    def join(self, deadline: float) -> None:
        # The garbage collector may stop a library's runtime from any thread.
        for thread in set(self._threads.values()) - {threading.current_thread()}:
            thread.join(max(deadline - time.monotonic(), 0))

    def _work(self, number: int) -> None:
        try:
            while self._run_one(number):
                if self._inbox.is_done():
                    self._wake()
        except BaseException as error:
            self.crash = error
            self._wake()

    def _run_one(self, number: int) -> bool:
        """In a function of its own, so that an idle worker holds no frame and no replaced graph."""
        job = self._inbox.take(number)
        if job is None:
            return False
        outcome = outcome_of(job.graph, job.frame, partial(job.order.turn, job.ticket))
        self._inbox.leave_graph(job)
        for ready in job.order.finish(job.ticket, outcome):
            self._release(ready)
        self._inbox.note_room()
        return True
