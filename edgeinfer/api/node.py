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
        """For the host: the value, and the tallies since the last call, by their minute, label and name."""
        with self._lock:
            tallies, self._tallies = self._tallies, Counter()
            return self.value, tallies


class Input(NamedTuple):
    """What is known of a node's input before any frame."""

    name: str
    kind: str
    readings: Sequence[Reading]
    columns: frozenset[str]
    """Those that the nodes before have added to its boxes."""
    labels: Sequence[str] | None
    """Those that the nearest model before it can give, if they are known."""
    has_tracks: bool
    on_crops: Sequence[Input] = ()
    """What the models before it have made of its boxes' crops."""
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
    """For a live source, its `memory` is kept on disk too, and `edgeinfer reset` empties it."""
    durable: ClassVar[bool] = False
    """For a live source, its `memory` is kept on disk too, and written at once when it has an event."""
    tracks: ClassVar[Literal["makes", "needs"] | None] = None
    """A model hands a node that makes tracks its weak boxes too."""
    readings: ClassVar[tuple[Reading, ...]] = ()
    """Default: the `state_readings` of the kind that it produces."""
    raises_events: ClassVar[bool] = False
    event_types: ClassVar[tuple[str, ...]] = ()
    """With these, a misspelling in a sink's `events` is refused."""
    measures: ClassVar[tuple[str, ...]] = ()
    """Those that get a row of zero in the history of a quiet period."""
    columns: ClassVar[tuple[str, ...]] = ()
    """Those that it adds to boxes."""
    hides: ClassVar[bool] = False
    """Whether its results have `hidden_areas`. A frame on which it has no result is hidden whole."""
    classifiers: Mapping[str, str] = MappingProxyType({})
    """By option: a classifier on crops whose answers it reads. The host checks that it comes before this node."""
    keeps: Collection[str] | None = None
    """If it passes on only the boxes of these classes. The host then refuses a later node that needs another."""
    stillness: Stillness | None = None
    """For a gate that lets its source leave frames undecoded."""

    @abstractmethod
    def __init__(self, options: PluginOptions) -> None: ...

    @abstractmethod
    def process(self, frame: Frame, given: Result | None) -> Result:
        """`given` is the input node's result, or None when the input is a source."""

    @cached_property
    def memory(self) -> Memory:
        """The host puts another in its place before the first frame."""
        return Memory()

    def check_input(self, given: Input) -> Iterable[tuple[str, str]]:
        """Each of its keys that can't work with this input, with the cause and the fix."""
        return ()

    def outline(self) -> Outline | None:
        """Its shape, which is drawn while it has no result with one."""
        return None

    def remembered_state(self) -> Json | None:
        """The `state` that its memory holds, which is shown until its first result."""
        return None

    def health_problem(self) -> str | None:
        """Why its results can't be trusted now, and the fix. Health is bad while it says so. Any thread may ask."""
        return None

    def wake(self) -> None:
        """For a gate: be open for the next frame, whatever it shows. The host calls it just before `process`."""
