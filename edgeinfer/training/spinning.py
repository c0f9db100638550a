"""Stopping PyTorch's threads from spinning while other programs need the cores.

After each operation GNU OpenMP's threads spin for milliseconds. That is fastest on an idle box. On a busy one they
hold the core that the thread they wait for needs, hundreds of times in a step. The spin count is fixed when the
library loads, but it falls to 100 whenever OpenMP has more threads than there are cores (see GOMP_SPINCOUNT in
libgomp's manual). So a spare team of sleeping threads is kept for as long as the box is busy. The working team stays
as it is, so the numerical results don't change.
"""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import torch

from edgeinfer.machine import usable_cores

_LOOK_SECONDS = 0.25
_SLACK_CORES, _NOISE_OF_A_CORE = 0.2, 0.02
_USERS_OWN = ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")


@contextmanager
def sharing_the_cores(processes: int = 1) -> Iterator[None]:
    """Gives PyTorch its share of the cores, as one of `processes`. Spinning is left alone if the user has set it."""
    torch.set_num_threads(threads := max(1, usable_cores() // processes))
    with _in_background(partial(_watch, threads)):
        yield


def is_crowded(cores: int, idle: float, own: float, threads: int) -> bool:
    """Whether other programs leave less than a core for each thread. `idle` and `own` are CPU time, in cores."""
    return idle + own < threads - _SLACK_CORES - _NOISE_OF_A_CORE * cores


def _watch(threads: int, stop: threading.Event) -> None:
    if threads == 1 or any(map(os.environ.get, _USERS_OWN)):
        return
    crowded = _crowding(threads, stop)
    for now in crowded:
        if now:
            with _in_background(hold_spare_team):
                all(crowded)  # Returns when the box is calm again.


def _crowding(threads: int, stop: threading.Event) -> Iterator[bool]:
    cores = os.sched_getaffinity(0)
    before = time.monotonic(), _idle_seconds(cores), time.process_time()
    while not stop.wait(_LOOK_SECONDS):
        now = time.monotonic(), _idle_seconds(cores), time.process_time()
        passed, idle, own = (late - early for late, early in zip(now, before, strict=True))
        yield is_crowded(len(cores), idle / passed, own / passed, threads)
        before = now


def _idle_seconds(cores: set[int]) -> float:
    """0 where the kernel doesn't tell, so that the box counts as busy."""
    try:
        rows = map(str.split, Path("/proc/stat").read_text().splitlines())
    except OSError:
        return 0
    names = {f"cpu{core}" for core in cores}
    return sum(int(row[4]) + int(row[5]) for row in rows if row and row[0] in names) / os.sysconf("SC_CLK_TCK")


def hold_spare_team(stop: threading.Event) -> None:
    """OpenMP keeps a team, asleep, until the thread that started it ends."""
    if parallel := getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", None):
        parallel(ctypes.CDLL(None).getpid, None, len(os.sched_getaffinity(0)) + 1, 0)
    stop.wait()


@contextmanager
def _in_background(work: Callable[[threading.Event], None]) -> Iterator[None]:
    thread = threading.Thread(target=work, args=[stop := threading.Event()], name="spinning", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
