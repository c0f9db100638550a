"""Models that an engine takes minutes to compile: each is compiled once, in a child process, and kept in the cache."""

from __future__ import annotations

import hashlib
import logging
import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from edgeinfer import machine
from edgeinfer.api import Backend, ModelError, describe
from edgeinfer.isolation import ChildFailedError, call_in_child
from edgeinfer.models.inference.engines import Candidate, closed_on_error, installed_versions
from edgeinfer.models.store.bundle import sha256_of

log = logging.getLogger(__name__)

COMPILE_SECONDS = 1500
"""Within the half hour for which the daemon extends systemd's start timeout."""

_MOST_KEPT = 16
_DRAFT = "draft-"

Opener = Callable[[Path], Backend]
"""Opens the model with this folder as its cache. It travels to the child by pickle."""


def open_compiled(candidate: Candidate, settings: object, opener: Opener) -> Backend:
    """`settings` is whatever else the compiled model depends on, such as its precision and its input's size."""
    kept = machine.cache_folder().absolute() / "compiled" / _key(candidate, settings)
    name = candidate.info.file.path.name
    if os.path.isdir(kept):  # noqa: PTH112 (pathlib raises)
        try:
            return _open_kept(opener, kept)
        except ModelError as error:  # The folder is kept until its replacement is ready: the device may be starting.
            log.warning("what was compiled for %s can't be used: %s", name, error)
    with _draft_beside(kept) as folder:
        draft = Path(folder)
        log.info("compiling %s for its device, which can take minutes", name)
        _compile_in_child(opener, draft)
        backend = _open_and_run(opener, draft)
        if draft.parent == kept.parent and not candidate.info.has_changed():
            _keep(draft, kept)
        return backend


def _key(candidate: Candidate, settings: object) -> str:
    # An engine's own cache may go by names alone, and would take new weights for the old ones.
    files = [(path.name, sha256_of(path)) for path in candidate.info.paths]
    engine = candidate.engine.name, installed_versions(candidate.engine), candidate.engine.compiler_version()
    return hashlib.sha256(ascii((files, engine, machine.accelerators(), settings)).encode()).hexdigest()[:32]


def _open_kept(opener: Opener, kept: Path) -> Backend:
    with suppress(OSError):
        os.utime(kept)  # The least recently used go first.
    return _open_and_run(opener, kept)


def _open_and_run(opener: Opener, cache: Path) -> Backend:
    """A model with open dimensions is compiled, or read from the cache, only at its first run."""
    backend = opener(cache)
    with closed_on_error(backend):
        try:
            backend.open_session()([np.zeros(spec.shape, spec.dtype) for spec in backend.inputs])
        except Exception as error:
            raise ModelError(
                f"{backend.device} failed to run it ({describe(error)[:300]}); use another device"
            ) from None
    return backend


def _compile_in_child(opener: Opener, cache: Path) -> None:
    """An engine may hold the GIL while it compiles, and the daemon could then answer neither systemd nor signals."""
    try:
        refusal = call_in_child(_compile, opener, cache, seconds=COMPILE_SECONDS)
    except ChildFailedError as error:
        raise ModelError(
            f"compiling failed: {error}. Free some memory, or use a smaller model or another device"
        ) from None
    if refusal:
        raise refusal


def _compile(opener: Opener, cache: Path) -> ModelError | None:
    """A refusal is returned, so that it keeps its class."""
    try:
        _open_and_run(opener, cache).close()
    except ModelError as error:
        return error
    return None


def _draft_beside(kept: Path) -> tempfile.TemporaryDirectory[str]:
    try:
        kept.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=_DRAFT, dir=kept.parent, ignore_cleanup_errors=True)
    except OSError as error:
        log.warning("the compiled model can't be kept, so the next start will compile it again: %s", describe(error))
        return tempfile.TemporaryDirectory(ignore_cleanup_errors=True)


def _keep(draft: Path, kept: Path) -> None:
    with suppress(OSError):  # Another process may be keeping the same one.
        shutil.rmtree(kept, ignore_errors=True)
        draft.rename(kept)
        ages = {path: time.time() - path.stat().st_mtime for path in kept.parent.iterdir() if path != kept}
        drafts = {path for path in ages if path.name.startswith(_DRAFT)}
        abandoned = [path for path in drafts if ages[path] > 2 * COMPILE_SECONDS]
        for path in (*abandoned, *sorted(ages.keys() - drafts, key=ages.__getitem__)[_MOST_KEPT - 1 :]):
            shutil.rmtree(path, ignore_errors=True)
