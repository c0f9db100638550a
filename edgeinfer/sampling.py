"""Reading a source on the caller's own thread, for the commands that only want to see what it gives."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from threading import Event
from typing import TypeVar

from edgeinfer.api import Capture, InputError, Picture, Source

_PATIENCE_SECONDS = 30
_FILES_TRIED = 30
_POLL_SECONDS = 0.5

T = TypeVar("T")
R = TypeVar("R")


def captures_over(source: Source, seconds: float) -> Iterator[Capture]:
    """Like `captures_of`, but a snapshot address is asked again and again for that long."""
    deadline = time.monotonic() + seconds
    yield from captures_of(source, seconds)
    while source.polled and time.monotonic() + _POLL_SECONDS < deadline:
        time.sleep(_POLL_SECONDS)
        yield from captures_of(source, seconds)


def captures_of(source: Source, seconds: float = _PATIENCE_SECONDS) -> Iterator[Capture]:
    """An endless source is left `seconds` after it has opened."""
    deadline = None
    with closing(source.captures(Event())) as captures:
        for capture in captures:
            deadline = deadline or time.monotonic() + seconds
            if source.endless and time.monotonic() > deadline:
                return
            if isinstance(capture, Capture):
                yield capture


def first_picture(source: Source, name: str) -> Picture:
    """The first that can be read. Raises `InputError`."""
    trouble = f"{name} gave no picture; check it"
    for capture in islice(captures_of(source), _FILES_TRIED):
        try:
            capture.picture.rgb()
        except InputError as error:
            trouble = f"{capture.file or name}: {error}"
        else:
            return capture.picture
    raise InputError(trouble)


def side_by_side(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[tuple[T, Future[R]]]:
    """Each item with its result, in order. Only a few are taken ahead, so a long video isn't held in memory."""
    pending: deque[tuple[T, Future[R]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for item in items:
            pending.append((item, pool.submit(work, item)))
            if len(pending) > 2 * workers:
                yield pending.popleft()
        yield from pending
