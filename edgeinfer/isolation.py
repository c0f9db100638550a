"""Calling a function in a fresh process, so that a crash or a hang costs only that call."""

from __future__ import annotations

import ctypes
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

from edgeinfer.api import EdgeInferError, describe

T = TypeVar("T")

_SET_PARENT_DEATH_SIGNAL = 1


class ChildFailedError(EdgeInferError):
    """The function raised, crashed or hung."""


class ChildHungError(ChildFailedError):
    """The function gave no answer in time."""


def call_in_child(function: Callable[..., T], *arguments: Any, seconds: float) -> T:
    """The function must be importable. It travels by pickle, over pipes that only we write to."""
    command = [sys.executable, "-c", f"import sys; del sys.path[0]; import {__name__} as m; m._serve({os.getpid()})"]
    try:
        done = subprocess.run(command, input=pickle.dumps((function, arguments)), capture_output=True, timeout=seconds)
    except OSError as error:
        raise ChildFailedError(f"it couldn't be started ({describe(error)})") from None
    except subprocess.TimeoutExpired:
        raise ChildHungError(f"it gave no answer within {seconds:.0f} s") from None
    if done.returncode < 0:
        raise ChildFailedError(f"it crashed ({signal.strsignal(-done.returncode)})")
    if not done.stdout:
        raise ChildFailedError(f"it ended with exit code {done.returncode}")
    result, trouble = pickle.loads(done.stdout)
    if trouble:
        raise ChildFailedError(trouble)
    return cast("T", result)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)


def _serve(parent: int) -> None:
    die_with_parent()  # It may hang, and mustn't be left behind.
    if os.getppid() != parent:  # The parent died while this one was starting.
        os._exit(1)
    answer = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    outcome: tuple[Any, str | None]
    try:
        function, arguments = pickle.load(sys.stdin.buffer)
        outcome = function(*arguments), None
    except Exception as error:
        outcome = None, describe(error)
    answer.write(pickle.dumps(outcome))
    answer.flush()
    os._exit(0)
