"""The runtime as something to pull records from."""

from __future__ import annotations

import math
import threading
import weakref
from collections import deque
from collections.abc import Mapping
from types import MappingProxyType

import cv2

from edgeinfer.api import InputError, Source
from edgeinfer.config.sections import SourceKeys
from edgeinfer.graph.graph import Graph
from edgeinfer.runtime.records import Record
from edgeinfer.runtime.runtime import Runtime

_STOP_SECONDS = 10
_READ_AHEAD = 4


class Feed:
    """Runs from construction until it ends, is closed or is garbage-collected. A slow reader makes files wait."""

    def __init__(
        self,
        graph: Graph,
        sources: Mapping[str, Source],
        workers: int,
        device_id: str,
        keys: Mapping[str, SourceKeys] = MappingProxyType({}),
        *,
        is_a_config: bool,
    ) -> None:
        """A config's cameras are opened again when they fail, and its models are closed at the end."""
        # A config's records may have events, so none is dropped. Its cameras then drop frames in the inbox.
        are_live = [each.live for each in sources.values()]
        self._handover = _Handover(
            1 if any(are_live) else _READ_AHEAD, keeps_newest=are_live == [True] and not is_a_config
        )
        _OPENCV.borrow()
        self.runtime = Runtime(self._handover.put, self._handover.wake, reopen=is_a_config)
        self.close = weakref.finalize(self, _stop, self.runtime, self._handover, is_a_config)
        self.runtime.switch(graph, sources, workers, device_id, keys)

    def next(self) -> Record | None:
        """The next record, or None at the end. If a source has failed, the end raises `InputError` instead."""
        try:
            if record := self._handover.take(self.runtime):
                return record
        except BaseException:
            self.close()
            raise
        was_running, sources = self.close.alive, self.runtime.source_health()
        self.close()
        failures = [f"{name}: {each['last_error']}" for name, each in sources.items() if each["state"] == "failed"]
        if was_running and (self.runtime.crash or failures):
            raise self.runtime.crash or InputError("; ".join(failures))
        return None


class _Handover:
    def __init__(self, size: int, *, keeps_newest: bool) -> None:
        self._size, self._is_closed = math.inf if keeps_newest else size, False
        self._records: deque[Record] = deque(maxlen=size)
        self._changed = threading.Condition()

    def put(self, record: Record) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_closed or len(self._records) < self._size)
            if not self._is_closed:
                self._records.append(record)
                self._changed.notify_all()

    def take(self, runtime: Runtime) -> Record | None:
        with self._changed:
            self._changed.wait_for(lambda: self._records or self._is_closed or runtime.is_done())
            self._changed.notify_all()
            return self._records.popleft() if self._records else None

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self._is_closed = True
            self._records.clear()
            self._changed.notify_all()


class _OpenCvThreads:
    """A runtime limits OpenCV to one thread. The program's own setting is restored when the last runtime ends."""

    def __init__(self) -> None:
        self._lock, self._borrowers, self._count = threading.RLock(), 0, 0

    def borrow(self) -> None:
        with self._lock:
            self._count = self._count if self._borrowers else cv2.getNumThreads()
            self._borrowers += 1

    def give_back(self) -> None:
        with self._lock:
            self._borrowers -= 1
            if not self._borrowers:
                cv2.setNumThreads(self._count)


_OPENCV = _OpenCvThreads()


def _stop(runtime: Runtime, handover: _Handover, owns_models: bool) -> None:
    handover.close()
    runtime.stop(_STOP_SECONDS, cameras_seconds=_STOP_SECONDS)
    if owns_models:
        runtime.close_unused_models()
    _OPENCV.give_back()
