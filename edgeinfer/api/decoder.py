"""The decoder contract: turn one family's output tensors into results, knowing nothing of engines."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from edgeinfer.api.format import Metadata
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.results.detections import Detections
from edgeinfer.api.results.result import Result
from edgeinfer.api.results.selection import Selection, non_maximum_suppression
from edgeinfer.api.tensors import Array, Shape, Size


@dataclass(frozen=True)
class Head:
    """What is known of a model's outputs before its first real picture."""

    input_size: Size
    shapes: tuple[Shape, ...]
    dtypes: tuple[np.dtype[Any], ...]
    """The outputs' types as the model stores them. A decoder always receives float32."""
    label_count: int | None
    facts: Mapping[str, Any]
    """What the user, the card and the file state, by card key."""
    assumed: frozenset[str] = frozenset()
    """The keys of `facts` that nobody stated: the family's `defaults`, and `family` if it was inferred."""


@dataclass(frozen=True)
class WarmUp:
    """A model's outputs for made-up pictures, as float32."""

    outputs: Sequence[Array]
    """For a plain grey picture."""
    more: Callable[[], Iterator[Sequence[Array]]]
    """Yields the outputs for a few very different pictures. Each costs an inference, so call it only when in doubt."""


@dataclass(frozen=True)
class HeadRewrites:
    """How `edgeinfer optimize` may change a family's graph. It undoes any step that changes the answers."""

    stride: int | None = 32
    """A letterboxed input may be refitted to multiples of this. None forbids that."""
    cut_family: str | None = None
    """The family that decodes the graph once it is cut off after its last convolutions."""
    maps: tuple[str, ...] = ()
    """Names for those convolutions at each stride, in the order in which the head joins them.
    They become outputs [1, rows, columns, channels], from the finest stride on."""
    class_map: str | None = None
    """The map with a channel for each class, which may be narrowed to the wanted classes."""
    deferred_map: str | None = None
    """A map whose three convolutions the decoder can run itself, for the strong cells only."""


class Decoder(Plugin, ABC):
    """One model family. Workers share a decoder, so `decode` keeps no state.

    The constructor checks the head against the family, and raises `ModelError` with the wanted
    and the actual shape. The host dequantises, and has the result filter, name and map itself back
    to the frame.
    """

    kind: ClassVar[str]
    """The `kind` of the results."""
    defaults: ClassVar[Mapping[str, Any]] = MappingProxyType({})
    """Card keys that have only one usual value in this family."""
    overlapping: ClassVar[bool | None] = None
    """Whether the boxes still need non-maximum suppression. With None they get none, and duplicates log a warning."""
    default_iou: ClassVar[float] = Selection.iou
    """For non-maximum suppression, unless the user gives `iou`."""
    constant_inputs: ClassVar[Mapping[str, float]] = MappingProxyType({})
    """Inputs that the family's exports may have beside the picture, by name, and the number that fills each."""
    tasks: ClassVar[tuple[str, ...]] = ("classify", "detect")
    """The tasks, in Ultralytics' words, whose files this decoder can take."""

    rewrites: HeadRewrites = HeadRewrites()
    class_count: int | None = None
    """None where the outputs don't reveal it."""
    findings: Mapping[str, Any] = MappingProxyType({})
    """Card keys whose values the warm-up settled, for `inspect` to show."""
    corrections: Sequence[Metadata] = ()
    """Card keys that override the stated values, each with the evidence that `inspect` shows as its origin.
    Corrections are written to cards, so applying one a second time must change nothing.
    They may change `resize`, `color` and `normalize`, for a variant of the family that only the warm-up reveals."""
    default_labels: Sequence[str] | None = None
    one_object: bool = False
    """Whether the model describes a single object per picture. `eval` then runs it on each labelled box's crop."""

    @abstractmethod
    def __init__(self, head: Head, warm_up: WarmUp, options: PluginOptions) -> None: ...

    @classmethod
    def matches(cls, head: Head) -> bool:
        """Whether these shapes point to this family. A family is inferred only if no other matches."""
        return False

    @classmethod
    def explain_mismatch(cls, head: Head) -> str | None:
        """For shapes that no family matches: advice on exporting the model, if it is a known variant of this family."""
        return None

    @abstractmethod
    def decode(self, outputs: Sequence[Array], threshold: float) -> Result:
        """Results in any order, with boxes in pixels of the model's input.

        `outputs` are float32 and are overwritten by the next frame: return no view of them.
        """

    def suppress_overlaps(self, found: Detections, wanted: Selection) -> Array | slice:
        """The rows to keep, best first. `found` is sorted, and holds only the wanted classes."""
        return non_maximum_suppression(found, wanted) if self.overlapping else slice(None)

    def finish_rows(self, kept: Detections, outputs: Sequence[Array]) -> Detections:
        """Add what is too costly to compute for every candidate, such as masks. `kept` holds only the final rows."""
        return kept
