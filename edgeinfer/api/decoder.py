"""The decoder contract: turn one family's output tensors into results, knowing nothing of engines."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.results import Result
from edgeinfer.api.tensors import Array, Shape, Size


@dataclass(frozen=True)
class Head:
    """What is known of a model's outputs before its first real picture."""

    input_size: Size
    shapes: tuple[Shape, ...]
    dtypes: tuple[np.dtype[Any], ...]
    """As the model stores its outputs. A decoder is given them all as float32."""
    label_count: int | None
    facts: Mapping[str, Any]
    """What the user, the card and the file state, by card key."""


@dataclass(frozen=True)
class WarmUp:
    """A model's outputs for made-up pictures, as float32."""

    outputs: Sequence[Array]
    """For a plain grey picture."""
    more: Callable[[], Iterator[Sequence[Array]]]
    """For a few very different pictures. Each costs an inference, so ask only when in doubt."""


class Decoder(Plugin, ABC):
    """One model family. Workers share a decoder, so `decode` keeps no state.

    The constructor checks the head against the family, and raises `ModelError` with the wanted
    and the actual shape. The host dequantises, filters classes, suppresses overlaps, maps boxes
    back to the frame and adds labels.
    """

    kind: ClassVar[str]
    """The `kind` of the results."""
    defaults: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """Card keys that have only one usual value in this family."""
    overlapping: ClassVar[bool] = False
    """Whether the boxes still need non-maximum suppression."""
    tasks: ClassVar[tuple[str, ...]] = ("classify", "detect")
    """The tasks, in Ultralytics' words, whose files this decoder can take."""

    class_count: int | None = None
    """None where the outputs don't reveal it."""
    findings: Mapping[str, Any] = MappingProxyType({})
    """Card keys whose values the warm-up settled, for `inspect` to show."""
    default_labels: Sequence[str] | None = None

    @abstractmethod
    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None: ...

    @classmethod
    def matches(cls, head: Head) -> bool:
        """Whether these shapes point to this family. A family is inferred only if no other matches."""
        return False

    @abstractmethod
    def decode(self, outputs: Sequence[Array], threshold: float) -> Result:
        """Results in any order, with boxes in pixels of the model's input.

        `outputs` are float32 and are overwritten by the next frame: return no view of them.
        """
