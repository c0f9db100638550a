"""Choosing an engine for a model, and opening the model on it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Protocol

from edgeinfer.api import (
    Backend,
    DeviceUnavailableError,
    EngineSetup,
    EngineUnavailableError,
    ModelError,
    ModelFile,
    Shape,
    TensorSpec,
    suggest,
)
from edgeinfer.machine import usable_cores
from edgeinfer.models.metadata.options import ModelOptions, OptionError, nested_options
from edgeinfer.models.store.files import StoredModel
from edgeinfer.registry import Registry

_MOST_WORKERS = 8


class _Closable(Protocol):
    def close(self) -> None: ...


@dataclass(frozen=True)
class Budget:
    """How many inferences run side by side, and the threads that each may use."""

    workers: int
    threads: int

    @staticmethod
    def for_one() -> Budget:
        return Budget(1, usable_cores())

    @staticmethod
    def splits() -> list[Budget]:
        """The ways to share out the usable cores that are worth trying, with the most workers first."""
        cores = usable_cores()
        most = cores // -(-cores // _MOST_WORKERS)
        counts = dict.fromkeys([most, *(n for n in (4, 2, 1) if n < most and cores % n == 0)])
        return [Budget(workers, cores // workers) for workers in counts]


@dataclass(frozen=True)
class EngineChoice:
    """One way to run a model."""

    variant: int
    """Which of the model's files."""
    backend: str
    device: str
    precision: str


@dataclass(frozen=True)
class Candidate:
    info: StoredModel
    engine: type[Backend]


def engines_for(options: ModelOptions, registry: Registry) -> list[type[Backend]]:
    """Those that the options allow, the preferred one first."""
    backends = registry.backends
    if options.backend != "auto" and options.backend not in backends:
        raise OptionError("backend", f"unknown backend; {backends.suggest(options.backend, 'auto')}")
    named = [each for each in backends.values() if options.backend in ("auto", each.name)]
    device = options.device.partition(":")[0]
    able = [each for each in named if device in ("auto", *each.devices)]
    if not able:
        known = dict.fromkeys(name for each in named for name in each.devices)
        owner = "any backend" if options.backend == "auto" else options.backend
        raise OptionError("device", f"not a device of {owner}; {suggest(device, ['auto', *known])}")
    # Prefer the backends that accept all of `backend_options`. If none does, the first one tried reports the fault.
    able = [each for each in able if options.backend_options.keys() <= each.Options.model_fields.keys()] or able
    return sorted(able, key=lambda each: -each.priority)


def candidates(files: Sequence[StoredModel], options: ModelOptions, registry: Registry) -> list[Candidate]:
    engines = engines_for(options, registry)
    found = [Candidate(each, engine) for each in files for engine in engines if each.file.format in engine.formats]
    if not found:
        formats = {each.file.format for each in files}
        readers = [name for name, engine in registry.backends.items() if formats & set(engine.formats)]
        if not readers:
            raise ModelError(
                f"no backend takes {' or '.join(sorted(formats))} files; install the plugin with one{registry.hint}"
            )
        chosen = f"device {options.device}" if options.backend == "auto" else f"backend {options.backend}"
        raise ModelError(
            f"{chosen} doesn't take {' or '.join(sorted(formats))} files. "
            f"Use backend {' or '.join(readers)} on a device of its own, or convert the model"
        )
    # A quantised file stays quantised on any engine, so only the others can give a float precision.
    wants_int8 = options.precision == "int8"
    suited = [each for each in found if (each.info.file.precision == "int8") == wants_int8]
    return found if options.precision == "auto" else suited or found


def open_backend(
    engine: type[Backend],
    file: ModelFile,
    options: ModelOptions,
    budget: Budget,
    fix_shape: Callable[[TensorSpec], Shape],
    cache: Path | None = None,
    open_shape: Callable[[TensorSpec], Shape] | None = None,
) -> Backend:
    own_options = nested_options(engine.Options, options.backend_options, "backend_options")
    threads = options.threads or budget.threads
    setup = EngineSetup(fix_shape, options.device, options.precision, budget.workers, threads, cache, open_shape)
    backend = engine(file, setup, own_options)
    if options.precision not in ("auto", backend.precision):
        backend.close()
        raise ModelError(
            f"precision {options.precision} was asked for, but {engine.name} runs this file in {backend.precision} "
            f"on {backend.device}. Leave precision out, or use a file or backend that offers it"
        )
    return backend


def compiles(engine: type[Backend], device: str) -> bool:
    return device.partition(":")[0] in engine.compiles_for


def installed_versions(engine: type[Backend]) -> dict[str, str]:
    """From the packages' records, since an engine that loses is never to be imported."""
    versions: dict[str, str] = {}
    for name in engine.distributions or [engine.__module__.partition(".")[0]]:
        for installed in metadata.distributions(name=name):
            versions.setdefault(name, installed.version)
    return versions


@contextmanager
def closed_on_error(opened: _Closable) -> Iterator[None]:
    """A device may serve one model at a time, so one that is refused must let go of it before the next is tried."""
    try:
        yield
    except BaseException:
        opened.close()
        raise


def most_telling(errors: Sequence[ModelError]) -> ModelError:
    """One error for candidates that all failed, in order of preference."""
    if late := [error for error in errors if isinstance(error, DeviceUnavailableError)]:
        return DeviceUnavailableError(". ".join(dict.fromkeys(map(str, late))))
    # A later engine's failure adds nothing, but installing a missing earlier engine may be the fix.
    tried = next((n for n, error in enumerate(errors) if not isinstance(error, EngineUnavailableError)), 0)
    return errors[0] if tried == 0 else ModelError(f"{errors[0]}. Also, {errors[tried]}")
