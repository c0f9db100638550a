"""The contract of a kind of result."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

from edgeinfer.api.results.canvas import Canvas
from edgeinfer.api.results.comparison import json_difference
from edgeinfer.api.results.selection import Postprocessing, Selection
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.tensors import Array, Size

Json = dict[str, Any]

FRAME = "frame"
"""The kind of what a source gives. Every other kind is named by a `Result` class."""
ANY = "any"
"""What a node accepts if it only looks at its input, and judges that in `check_input`."""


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
    """A total only grows, until it is reset. A flag is whether the value is true or above 0, and so is an alarm."""
    title: str = ""


class Measure(NamedTuple):
    """One value for the history."""

    label: str
    name: str
    value: float
    how: Literal["sum", "level", "peak", "mean"] = "sum"
    """How a period is made of them. A level is averaged over the time watched, and a mean over its values."""


class TableRow(NamedTuple):
    """One line of what `predict` shows on a terminal."""

    label: str
    score: float | None = None
    detail: str = ""


class Vote(ABC):
    """Adds up the results for one track's crops. The host builds one for each track, with no arguments."""

    @staticmethod
    def selection_for(wanted: Selection) -> Selection:
        """What to ask of the model for each crop. An answer that loses there may still win the vote."""
        return wanted

    @abstractmethod
    def add(self, answer: Result) -> None: ...

    @abstractmethod
    def lead(self) -> float:
        """From 0 to 1: by how much the best answer beats the next, on average. From 0.3 on, a vote may rest."""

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
    """Whether it is still drawn when a node of another kind reads it, as boxes are under a zone."""
    detail_heading: ClassVar[str] = ""
    """Stands above the `detail` of its table rows."""
    vote_type: ClassVar[type[Vote] | None] = None
    """With one, a model on tracks attaches each track's vote, and rests once that is settled."""

    # In records.

    @abstractmethod
    def to_json(self) -> Json:
        """Plain Python values only: NumPy's scalars and NaN are not JSON."""

    def state(self) -> Json | None:
        """The part that holds from frame to frame, such as counts. A change of it is news."""
        return None

    def events(self) -> Sequence[Event]:
        return ()

    def measures(self) -> Iterable[Measure]:
        """By default each event is counted under its type. Of a repeated result, only levels and peaks count."""
        return [Measure(str(details.get("label", "")), kind, 1) for kind, details in self.events()]

    def hidden_areas(self) -> Sequence[Array]:
        """For a node that `hides`: polygons of [N, 2] in pixels, which are blurred in every picture that leaves."""
        return ()

    def good_until(self) -> float:
        """By the frames' clock. From then on it can't be repeated, so gates pass a frame although nothing moves."""
        return math.inf

    def without_attached(self, nodes: Collection[str]) -> Result:
        """Less any results of these nodes that stand inside it."""
        return self

    # From a decoder to the frame.

    def postprocessed(self, steps: Postprocessing) -> Result:
        """In pixels of the picture. A kind with scores applies `steps.wanted` here. May raise `ModelError`."""
        return self.transformed(steps.to_picture)

    def transformed(self, transform: Transform) -> Result:
        """With all that it has in pixels moved."""
        return self

    @staticmethod
    def join(parts: Sequence[Any]) -> Result:
        """One result with all that these of its kind hold."""
        raise NotImplementedError("a kind of result that sets can_be_joined needs a `join`")

    def merged_with_tiles(self, parts: Sequence[Any], tiles: Array, area: Size, steps: Postprocessing) -> Result:
        """This is of the whole area, and `parts` are of its tiles, whose corners are [N, 4]."""
        return self.join([self, *parts])

    # For people.

    def table_rows(self) -> Sequence[TableRow]:
        return [TableRow(f"{getattr(self, 'kind', 'result')}: see --json")]

    def draw_on(self, canvas: Canvas) -> None:  # noqa: B027 (optional)
        """For `--save`, snapshots and the live page."""

    def outline(self) -> Outline | None:
        return None

    def leaves_trails(self) -> bool:
        """If so, the host keeps the node's latest results, for `draw_trails_on`."""
        return False

    def draw_trails_on(self, canvas: Canvas, history: Sequence[Any]) -> None:  # noqa: B027 (optional)
        """`history` is the oldest first, and ends with this one."""

    # Between engines.

    def self_test_answer(self) -> Json:
        """What another engine should give for the same picture. A bundle keeps it, so it must never change form."""
        return self.to_json()

    def difference_from(self, expected: Json) -> float:
        """From a `self_test_answer`, as a score would move: 0 for the same answer, and 1 for another.

        By default numbers may differ a little, and all else, such as text or a key that ends in `id`, not at all.
        """
        return json_difference(expected, self.self_test_answer())

    def strongest_score(self) -> float | None:
        """None for a kind that has no scores. A picture in which it is low proves little."""
        return None

    def agreement_with(self, other: Any, threshold: float, tolerance: float) -> Sequence[float]:
        """For each confident answer of this result or of `other`: 1 if both give it, and 0 if not.

        `tolerance` is the `difference_from` that still counts as the same.
        """
        return [other.difference_from(self.self_test_answer()) <= tolerance]


@dataclass(frozen=True)
class Gate(Result):
    """Stands for the frame itself. While it is shut, the nodes after it don't run and their last results repeat."""

    kind: ClassVar[str] = FRAME

    is_open: bool
    held_s: float
    """For how long it has been shut, in all, by the frames' clock."""

    def to_json(self) -> Json:
        return {"open": self.is_open}


def result_type_of(kind: str, sample: Result | None = None) -> type[Result]:
    """The class that names this kind. Two plugins may use one name, so a `sample` settles any but the built-in ones."""
    classes = Result.__subclasses__()
    for each in classes:
        if vars(each).get("kind") == kind and (sample is None or each.__module__.startswith(f"{__package__}.")):
            return each
        classes += each.__subclasses__()
    return Result if sample is None else type(sample)
