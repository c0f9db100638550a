"""The backend contract: run tensors on an engine, knowing nothing of what they mean."""

from __future__ import annotations

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from edgeinfer.api.errors import EngineUnavailableError, describe
from edgeinfer.api.format import ModelFile
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.tensors import Array, Shape, TensorSpec

Session = Callable[[Sequence[Array]], list[Array]]
"""Runs the model once. One thread calls a session at a time, and the outputs are valid until its next call."""


@dataclass(frozen=True)
class EngineSetup:
    fix_shape: Callable[[TensorSpec], Shape]
    """Gives the shape in which an input with open dimensions will be fed."""
    device: str = "auto"
    precision: str = "auto"
    sessions: int = 1
    """How many sessions will run at the same time."""
    threads: int = 1
    """How many threads each session may use."""
    cache: Path | None = None
    """On a device in `compiles_for`: a folder for this model alone, to read the compiled form from or write it to."""
    open_shape: Callable[[TensorSpec], Shape] | None = None
    """Like `fix_shape`, but a side that varies with each picture, such as a text line's width, stays `OPEN`."""


@dataclass(frozen=True)
class EngineInfo:
    version: str
    devices: tuple[str, ...]
    """The devices that work on this machine."""
    unusable: Mapping[str, str] = field(default_factory=dict)
    """The devices that the engine was built for but can't use, each with the reason and the fix."""
    lower_precisions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """By device: the precisions that it can run a float model in, besides the one that `auto` gives."""


class Backend(Plugin, ABC):
    """One model, loaded on one device.

    The constructor raises `DeviceUnavailableError` rather than use another device than the one
    asked for, and `ModelError` for a file that the engine can't take.
    """

    formats: ClassVar[tuple[str, ...]]
    """Names of `Format` plugins. Any other name is an extension, whose files are passed on unread."""
    devices: ClassVar[tuple[str, ...]] = ("cpu",)
    """Names that `device` may have, before any index: `cuda` also admits `cuda:1`."""
    priority: ClassVar[int] = 0
    """`backend: auto` prefers the highest, until another is measured to be faster."""
    distributions: ClassVar[tuple[str, ...]] = ()
    """The packages whose upgrade invalidates a cached measurement. Default: the plugin's top-level package."""
    compiles_for: ClassVar[tuple[str, ...]] = ()
    """Devices on which loading takes minutes. The host first loads in a child process, to fill `setup.cache`."""

    inputs: tuple[TensorSpec, ...]
    """The inputs as they must be fed, with no open dimension."""
    outputs: tuple[TensorSpec, ...]
    any_batch: bool = False
    """Whether a session also takes inputs whose first dimension is larger."""
    any_size: bool = False
    """Whether a session also takes other lengths where `setup.open_shape` leaves a side open."""
    device: str
    precision: str
    """The arithmetic really in use. The host refuses the model if another was asked for."""

    @abstractmethod
    def __init__(self, file: ModelFile, setup: EngineSetup, options: PluginOptions) -> None: ...

    @classmethod
    @abstractmethod
    def probe(cls) -> EngineInfo:
        """Import the engine and look for its devices. Raises `EngineUnavailableError`."""

    @classmethod
    def compiler_version(cls) -> str:
        """The version of a compiler that isn't among the `distributions`. Models are recompiled when it changes."""
        return ""

    @abstractmethod
    def open_session(self) -> Session:
        """A session that can run at the same time as the others."""

    def close(self) -> None:
        """Release the device. Called once, from any thread, when no session is running or will run again."""


def import_engine(*modules: str, install: str) -> Any:
    """The first of `modules` that imports. The error tells a missing library from a broken one."""
    failure = None
    for module in modules:
        package = module.partition(".")[0]
        try:
            return importlib.import_module(module)
        except Exception as error:  # A library built for another NumPy can raise anything.
            if not (isinstance(error, ModuleNotFoundError) and error.name == package):
                failure = failure or f"{package} is installed but fails on import ({describe(error)})"
    if failure:
        raise EngineUnavailableError(f"{failure}. Reinstall it: {install}", broken=True)
    raise EngineUnavailableError(f"{modules[0].partition('.')[0]} is not installed. Install it: {install}")
