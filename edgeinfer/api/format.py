"""The format contract: read a model file's metadata, with no engine and without executing anything."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from mmap import mmap
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from edgeinfer.api.plugin import Plugin
from edgeinfer.api.tensors import Quantization


@dataclass(frozen=True)
class ModelFile:
    path: Path
    format: str
    """What backends list in `formats`: as a rule the name of the `Format` that read it, or else its extension."""
    precision: str = "f32"
    """The arithmetic that the file itself calls for: `f32`, `f16` or `int8`."""
    custom_ops: frozenset[str] = frozenset()
    companions: Sequence[Path] = ()
    """The model's other files, in its folder or below. The host hashes, packs and keeps them with the main file."""


class Metadata(NamedTuple):
    origin: str
    """The origin that `inspect` shows for these values."""
    values: Mapping[str, Any]
    """Card keys, written as in a card. Any other key is passed on to the decoder, in `Head.facts`."""


@dataclass(frozen=True)
class ModelInfo:
    file: ModelFile
    metadata: Sequence[Metadata] = ()
    """In order of precedence. The user's options and card go before all of it."""
    input_quantization: Sequence[Quantization | None] = ()
    output_quantization: Sequence[Quantization | None] = ()
    """For engines that read the file but don't report its scales."""


class Format(Plugin, ABC):
    """A model file format. The host calls the class and never instantiates it. Backends list its `name`."""

    title: ClassVar[str | None] = None
    """For messages. Default: its name."""
    folder_pattern: ClassVar[str | None] = None
    """Such as `*.xml`, if users may name the folder that holds the model in place of its main file."""

    @classmethod
    @abstractmethod
    def matches(cls, path: Path, start: bytes) -> bool:
        """Whether this is a model's main file. `start` is its first 512 bytes."""

    @classmethod
    @abstractmethod
    def read(cls, path: Path, data: mmap) -> ModelInfo:
        """Raises `ModelError` with the fix. Any other error is reported as damage to the file.

        If `path` is only a header for another model file, return that file and its format, with `path` as a companion.
        """

    @classmethod
    def companion_names(cls, name: str) -> Sequence[str]:
        """For a download: the companion files that a model file of this name may have. Empty for another format."""
        return ()
