"""The workers that answer pictures, and the short queue before them."""

from __future__ import annotations

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import cv2

from edgeinfer.api import Frame, InputError
from edgeinfer.machine import default_device_id
from edgeinfer.runtime.outcomes import Outcome, outcome_of
from edgeinfer.runtime.records import Record, Recorder
from edgeinfer.serving.models import ServedModel
from edgeinfer.serving.refusals import RefusalError, busy
from edgeinfer.vision.pictures import StoredPicture
from edgeinfer.webserver.replies import Reply

MOST_PIXELS = 64_000_000

_WAITING_PER_WORKER, _LEAST_ROOM = 8, 16
_ANSWER_SECONDS = 0.05
_LONGEST_WAIT_SECONDS = 10
_STUCK_SECONDS, _FAILURES_IN_A_ROW = 60, 5
_CROWD_LASTS_SECONDS = 0.5


class Job(NamedTuple):
    model: ServedModel
    picture: bytes
    threshold: float | None
    reply_to: Callable[[Record], Reply]
    """Turns the record into a reply, on the worker's thread."""


class Pool:
    def __init__(self, models: list[ServedModel]) -> None:
        cv2.setNumThreads(1)  # The workers already fill the cores.
        workers = models[0].workers
        self._models, self._room = models, max(_WAITING_PER_WORKER * workers, _LEAST_ROOM)
        self._waiting: deque[tuple[Job, float, Future[Reply]]] = deque()
        self._started: dict[int, float] = {}
        self._crowded_at = float("-inf")
        self._changed = threading.Condition()
        self._recorder, self._numbers, self._device_id = Recorder(str), itertools.count(), default_device_id(Path("/"))
        for number in range(workers):
            threading.Thread(target=self._work, args=[number], name="worker", daemon=True).start()

    @property
    def waiting(self) -> int:
        return len(self._waiting)

    @property
    def is_stuck(self) -> bool:
        return any(time.monotonic() - each > _STUCK_SECONDS for each in self._started.copy().values())

    def problems(self) -> list[str]:
        failing = (each for each in self._models if each.failures_in_a_row >= _FAILURES_IN_A_ROW)
        stuck = [f"a picture has taken over {_STUCK_SECONDS} s; restart the server"] * self.is_stuck
        return [*stuck, *(f"the model {each.name} keeps failing: {each.last_error}" for each in failing)]

    def submit(self, job: Job) -> Future[Reply]:
        """Raises `RefusalError` if there is no room."""
        with self._changed:
            if len(self._waiting) >= self._room:
                raise busy()
            self._waiting.append((job, time.monotonic(), answer := Future[Reply]()))
            self._changed.notify()
        return answer

    def finish(self, seconds: float) -> None:
        """Waits up to `seconds` for the accepted jobs. New jobs are refused."""
        self._room, deadline = 0, time.monotonic() + seconds
        while (self._waiting or self._started) and time.monotonic() < deadline:
            time.sleep(_ANSWER_SECONDS)
        time.sleep(_ANSWER_SECONDS)

    def _work(self, number: int) -> None:
        while True:
            self._run_next(number)

    def _run_next(self, number: int) -> None:
        """In a function of its own, so that an idle worker holds no picture."""
        with self._changed:
            self._changed.wait_for(lambda: self._waiting)
            (job, arrived, answer), now = self._waiting.popleft(), time.monotonic()
            self._crowded_at = now if self._waiting or self._started else self._crowded_at
            self._started[number] = now
        is_wanted = answer.set_running_or_notify_cancel()
        try:
            if now - arrived > _LONGEST_WAIT_SECONDS or not is_wanted:
                raise busy()
            record = self._record(job, arrived, is_alone=now - self._crowded_at > _CROWD_LASTS_SECONDS)
            result: Reply | Exception = job.reply_to(record)
        except RefusalError as refusal:  # Its traceback would keep the picture in memory.
            result = refusal.reply
        except Exception as error:
            result = error
        del self._started[number]  # Before replying, or the client's next request could seem concurrent.
        if is_wanted:
            answer.set_exception(result) if isinstance(result, Exception) else answer.set_result(result)

    def _record(self, job: Job, arrived: float, *, is_alone: bool) -> Record:
        model, picture = job.model, StoredPicture(job.picture)
        frame = Frame(model.name, next(self._numbers), picture, time.time() - time.monotonic() + arrived, arrived)
        graph = model.graph(job.threshold, is_alone=is_alone)
        try:
            if picture.stored_pixels() > MOST_PIXELS:
                raise RefusalError(413, f"the picture has over {MOST_PIXELS // 10**6} million pixels; scale it down")
            outcome = outcome_of(graph, frame, lambda _: nullcontext())
        except InputError as error:
            outcome = Outcome(frame, graph, error)
        if isinstance(outcome.error, InputError):
            raise RefusalError(400, str(outcome.error))
        model.failures_in_a_row = model.failures_in_a_row + 1 if outcome.error else 0
        if outcome.error:
            model.last_error = str(outcome.error)
            raise RefusalError(500, model.last_error)
        return self._recorder.record(outcome, self._device_id)
