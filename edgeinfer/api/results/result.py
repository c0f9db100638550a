"""The contract of a kind of result."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, get_args

from edgeinfer.api.results.canvas import Canvas
from edgeinfer.api.results.comparison import json_difference
from edgeinfer.api.results.selection import Postprocessing, Selection
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array, Size

Json = dict[str, Any]

FRAME = "frame"
"""The kind of what a source gives. Every other kind is named by a `Result` class."""
ANY = "any"
"""As a node's `accepts`: it takes any kind, only reads it, and checks it in `check_input`."""


class Event(NamedTuple):
    """Something that happened on one frame. The host adds the node, the source and the time."""

    type: str
    details: Json


class Outline(NamedTuple):
    """A node's own shape on its frame, drawn with the node's name. With no points, the text is a caption."""

    text: str
    points: Sequence[tuple[float, float]] = ()
    """Fractions of the frame. Two make a line, with an arrow across it, and more make a polygon."""
    lit: bool = False


class Reading(NamedTuple):
    """One value of a result's `state`, for Home Assistant and Prometheus."""

    keys: tuple[str, ...]
    kind: Literal["total", "count", "flag", "alarm", "text"]
    """A total only grows, until it is reset. A flag or an alarm is on while the value is true or above 0."""
    title: str = ""


How = Literal["sum", "level", "peak", "mean"]
HOWS = get_args(How)


class Measure(NamedTuple):
    """One value for the history."""

    label: str
    name: str
    value: float
    how: How = "sum"
    """How a period's values are combined. A level is averaged over the time watched, and a mean over the values."""


class TableRow(NamedTuple):
    """One line of what `predict` shows on a terminal."""

    label: str
    score: float | None = None
    detail: str = ""


class Vote(ABC):
    """Adds up the results for one track's crops. The host builds one for each track, with no arguments."""

    @staticmethod
    def selection_for(wanted: Selection) -> Selection:
        """The selection to run the model with for each crop. An answer that loses on one crop may win the vote."""
        return wanted

    @abstractmethod
    def add(self, answer: Result) -> None: ...

    @abstractmethod
    def lead(self) -> float:
        """The best answer's mean margin over the next, from 0 to 1. From 0.3 on, the vote may count as settled."""

    @abstractmethod
    def winner(self, wanted: Selection) -> Result: ...


class Result(ABC):
    """The output of one node for one frame. Results are shared between nodes, so they never change.

    A new kind needs only `kind` and `to_json`. The host calls the rest, and never asks which kind it has.
    """

    kind: ClassVar[str]
    default_threshold: ClassVar[float] = 0
    takes_labels: ClassVar[bool] = False
    """Whether the model's `labels` and `classes` apply."""
    state_readings: ClassVar[tuple[Reading, ...]] = ()
    can_be_joined: ClassVar[bool] = False
    """Whether it has `join`, which `tiles` and a node with several inputs need."""
    stays_drawn: ClassVar[bool] = False
    """Whether the result is still drawn when a node of another kind reads it, as boxes are under a zone."""
    detail_heading: ClassVar[str] = ""
    """The heading above the `detail` column of `table_rows`."""
    vote_type: ClassVar[type[Vote] | None] = None
    """If set, a model on tracks attaches each track's vote, and runs less often once the vote is settled."""

    # In records.

    @abstractmethod
    def to_json(self) -> Json:
        """Plain Python values only: NumPy's scalars and NaN are not JSON."""

    def state(self) -> Json | None:
        """The part of the result that persists between frames, such as counts. Sinks are told when it changes."""
        return None

    def events(self) -> Sequence[Event]:
        return ()

    def measures(self) -> Iterable[Measure]:
        """By default each event is counted under its type. Of a repeated result, only levels and peaks count."""
        return [Measure(str(details.get("label", "")), kind, 1) for kind, details in self.events()]

    def hidden_areas(self) -> Sequence[Array]:
        """For a node that `hides`: [N, 2] polygons in pixels, which are blurred in every picture that is output."""
        return ()

    def good_until(self) -> float:
        """The `Frame.clock` at which this result expires. Gates then pass a frame even if nothing moves."""
        return math.inf

    def without_attached(self, nodes: Collection[str]) -> Result:
        """This result without the results that these nodes have attached to it."""
        return self

    # From a decoder to the frame.

    def postprocessed(self, steps: Postprocessing) -> Result:
        """Map a decoded result to the picture's pixels, and apply `steps.wanted`. May raise `ModelError`."""
        return self.transformed(steps.to_picture)

    def transformed(self, transform: Transform) -> Result:
        """This result with all its pixel coordinates transformed."""
        return self

    @staticmethod
    def join(parts: Sequence[Any]) -> Result:
        """Combine several results of this kind into one."""
        raise NotImplementedError("a kind of result that sets can_be_joined needs a `join`")

    def merged_with_tiles(self, parts: Sequence[Any], tiles: Array, area: Size, steps: Postprocessing) -> Result:
        """Merge this result for the whole area with `parts`, the results for the [N, 4] boxes in `tiles`."""
        return self.join([self, *parts])

    # For people.

    def table_rows(self) -> Sequence[TableRow]:
        return [TableRow(f"{getattr(self, 'kind', 'result')}: see --json")]

    def draw_on(self, canvas: Canvas) -> None:  # noqa: B027 (optional)
        """For `--save`, snapshots and the live page."""

    def outline(self) -> Outline | None:
        return None

    def leaves_trails(self) -> bool:
        """If true, the host keeps the node's latest results for `draw_trails_on`."""
        return False

    def draw_trails_on(self, canvas: Canvas, history: Sequence[Any]) -> None:  # noqa: B027 (optional)
        """`history` holds the node's latest results, oldest first, and ends with this result."""

    # Between engines.

    def self_test_answer(self) -> Json:
        """What another engine should give for the same picture. Bundles store it, so its format must never change."""
        return self.to_json()

    def difference_from(self, expected: Json) -> float:
        """The distance from a `self_test_answer`, on the scale of a score: 0 if equal, and 1 for another answer.

        By default numbers count by how far they differ. Any other change, as in text or an `id` key, counts as 1.
        """
        return json_difference(expected, self.self_test_answer())

    def strongest_score(self) -> float | None:
        """The highest score, or None for a kind without scores. A picture with a low one makes a poor self-test."""
        return None

    def agreement_with(self, other: Any, threshold: float, tolerance: float) -> Sequence[float]:
        """For each confident answer of this result or of `other`: 1 if both give it, and 0 if not.

        `tolerance` is the `difference_from` that still counts as the same.
        """
        return [other.difference_from(self.self_test_answer()) <= tolerance]


@dataclass(frozen=True)
class Gate(Result):
    """A gate's result, in place of the frame. While it is shut, later nodes don't run and their results repeat."""

    kind: ClassVar[str] = FRAME

    is_open: bool
    held_s: float
    """Total seconds for which the gate has been shut, by `Frame.clock`."""

    def to_json(self) -> Json:
        return {"open": self.is_open}


def result_type_of(kind: str, sample: Result | None = None) -> type[Result]:
    """The result class of this kind. Two plugins may share a kind's name, so `sample` decides unless it is built in."""
    classes = Result.__subclasses__()
    for each in classes:
        if vars(each).get("kind") == kind and (sample is None or each.__module__.startswith(f"{__package__}.")):
            return each
        classes += each.__subclasses__()
    return Result if sample is None else type(sample)
