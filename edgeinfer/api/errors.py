"""Errors whose text is written for the user: what happened, where, and what to do."""

from __future__ import annotations

import difflib
from collections.abc import Iterable


class EdgeInferError(Exception):
    """An expected failure. Commands print it without a traceback."""

    exit_code = 1


class RefusedError(EdgeInferError):
    """A fault in a config or model that a restart can't fix."""

    exit_code = 78


class ConfigError(RefusedError):
    """A config, card or option is wrong."""


class ModelError(RefusedError):
    """A model can't be loaded, or can't be decoded correctly."""


class EngineUnavailableError(ModelError):
    """An engine's library is not installed, or is `broken`: installed, but failing on import."""

    def __init__(self, message: str, *, broken: bool = False) -> None:
        super().__init__(message)
        self.broken = broken


class DeviceUnavailableError(ModelError):
    """An accelerator is not available now. It may still be starting, so the daemon exits with 1 and not 78."""


class InputError(EdgeInferError):
    """A picture, video, camera, stream or data set can't be read."""


class LoginError(InputError):
    """A camera refused the login. The daemon waits minutes to retry, since repeated failures can lock it out."""


class DeliveryError(EdgeInferError):
    """A sink can't deliver now. The host keeps the messages and tries again."""


class UnavailableError(DeliveryError):
    """The destination is down or busy. The messages themselves are not at fault."""

    def __init__(self, *args: object, retry_after: float | None = None) -> None:
        """`retry_after` is how many seconds the destination asked the sender to wait."""
        super().__init__(*args)
        self.retry_after = retry_after


class RejectedError(EdgeInferError):
    """The destination permanently refused `count` messages of a batch, and accepted the others."""

    def __init__(self, reason: str, count: int) -> None:
        super().__init__(reason)
        self.count = count


class SinkClosedError(EdgeInferError):
    """A sink's reader has left for good, as at the end of a pipe. The run ends quietly."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The fix for a name that isn't known: its likely spelling, or else what there is to choose from."""
    known = list(choices)
    if close := difflib.get_close_matches(word[:256], known, n=1):
        return f"did you mean {close[0]}?"
    if not known:
        return "there are none to choose from"
    return "choose from " + ", ".join(known[:24]) + (", ..." if len(known) > 24 else "")


def how_to_set(key: str, value: str) -> str:
    """Advice on how to state a fact about a model: with a flag, or in its card or node."""
    return f"Pass `--{key.replace('_', '-')} {value}`, or add `{key}: {value}` to the model's card or node."


def how_to_install(extra: str) -> str:
    """Advice on installing an extra from the checkout. edgeinfer isn't on PyPI, where its name could be anyone's."""
    return f"run `pip install '.[{extra}]'` in edgeinfer's checkout"


def describe(error: BaseException) -> str:
    """Any error as one line. Only the unexpected ones show their type."""
    if isinstance(error, EdgeInferError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(f"{type(error).__name__}: {error}".split())
