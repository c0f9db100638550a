"""The node contract: turn results into results."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar, Literal, NamedTuple

from edgeinfer.api.frames import Frame
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.results.result import Json, Measure, Outline, Reading, Result
from edgeinfer.api.stillness import Stillness


class Memory:
    """What a node keeps through a reload that changes its options. The old node and the new one share it."""

    def __init__(self, value: Json | None = None) -> None:
        self.value: Json = value or {}
        """Replaced whole and never changed in place, so that any thread may read it."""
        self._lock = threading.Lock()
        self._tallies: Counter[tuple[int, str, str]] = Counter()

    def update(self, change: Callable[[Json], Json], tallies: Iterable[Measure] = (), moment: float = 0) -> Json:
        """`tallies` are sums for the history, at that `Frame.moment`. They are saved together with the change."""
        with self._lock:
            self.value = change(self.value)
            for label, name, value, _ in tallies:
                self._tallies[int(moment // 60 * 60), label, name] += int(value)
            return self.value

    def collect(self) -> tuple[Json, Mapping[tuple[int, str, str], int]]:
        """For the host: the value, and the tallies since the last call, keyed by minute, label and name."""
        with self._lock:
            tallies, self._tallies = self._tallies, Counter()
            return self.value, tallies


class Input(NamedTuple):
    """What is known of a node's input before any frame."""

    name: str
    kind: str
    readings: Sequence[Reading]
    columns: frozenset[str]
    """The columns that earlier nodes have added to the input's boxes."""
    labels: Sequence[str] | None
    """The labels that the nearest earlier model can give, if they are known."""
    has_tracks: bool
    on_crops: Sequence[Input] = ()
    """The results that earlier models on crops have attached to the input's boxes."""
    region: Sequence[tuple[float, float]] | None = None
    """For a model that sees only a part of the frame: two corners, in fractions of it."""


class Node(Plugin, ABC):
    """One step of a graph. The host builds one instance for each source that the node serves."""

    accepts: ClassVar[str]
    """The kind of input: `FRAME`, `ANY`, or the `kind` of a result."""
    produces: ClassVar[str]
    """A node that produces `FRAME` gives a `Gate`."""
    stateful: ClassVar[bool] = False
    """A stateful node is given its source's frames one at a time and in order.
    Any other is called by several workers at once."""
    counts: ClassVar[bool] = False
    """Whether the node keeps counts. For a live source its `memory` is then saved, and `edgeinfer reset` clears it."""
    durable: ClassVar[bool] = False
    """Whether, for a live source, the node's `memory` is saved to disk, and at once whenever it raises an event."""
    tracks: ClassVar[Literal["makes", "needs"] | None] = None
    """Whether the node makes or needs tracks. A node that makes them also gets the boxes below a model's threshold."""
    readings: ClassVar[tuple[Reading, ...]] = ()
    """Default: the `state_readings` of the kind that it produces."""
    raises_events: ClassVar[bool] = False
    event_types: ClassVar[tuple[str, ...]] = ()
    """The types of event that the node raises. If given, a misspelt type in a sink's `events` is refused."""
    measures: ClassVar[tuple[str, ...]] = ()
    """The names of the measures that get a row of zero in the history when nothing happens."""
    columns: ClassVar[tuple[str, ...]] = ()
    """The names of the columns that the node adds to boxes."""
    hides: ClassVar[bool] = False
    """Whether the node's results have `hidden_areas`. If it gives no result for a frame, all the frame is hidden."""
    classifiers: Mapping[str, str] = MappingProxyType({})
    """By option key: the classifier on crops whose answers this node reads. The host checks that it runs earlier."""
    keeps: Collection[str] | None = None
    """For a filter: the only classes that it passes on. The host refuses a later node that needs another class."""
    stillness: Stillness | None = None
    """For a gate that lets its source leave frames undecoded."""

    @abstractmethod
    def __init__(self, options: PluginOptions) -> None: ...

    @abstractmethod
    def process(self, frame: Frame, given: Result | None) -> Result:
        """`given` is the input node's result, or None when the input is a source."""

    @cached_property
    def memory(self) -> Memory:
        """The state that survives a reload. The host replaces this default before the first frame."""
        return Memory()

    def check_input(self, given: Input) -> Iterable[tuple[str, str]]:
        """Yield (key, cause and fix) for each option that can't work with this input."""
        return ()

    def outline(self) -> Outline | None:
        """The node's shape, such as a zone's polygon. It is drawn until a result has an outline of its own."""
        return None

    def remembered_state(self) -> Json | None:
        """The `state` held in the node's memory, which is shown until its first result."""
        return None

    def health_problem(self) -> str | None:
        """Why the node's results can't be trusted now, with the fix, or None.

        A problem makes the daemon unhealthy. Any thread may call this.
        """
        return None

    def wake(self) -> None:
        """For a gate: be open for the next frame, whatever it shows. The host calls it just before `process`."""
