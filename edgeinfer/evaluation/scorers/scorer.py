"""What `eval` needs to know about one kind of data set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

from PIL import Image

from edgeinfer.api import Array, Json, Result, Size
from edgeinfer.datasets import Sample
from edgeinfer.evaluation.average_precision import Curve
from edgeinfer.evaluation.class_matching import ClassMatch

TRUTH_COLOR = (255, 255, 255)


class Resampled(NamedTuple):
    """One value for each resample. A class scores total / count; the overall score sums both over the classes."""

    totals: Array
    counts: Array


class Scorer(ABC):
    """Adds up a model's results against the labels, one picture at a time."""

    description: ClassVar[str]
    """What such data holds, as an error names it."""
    metric: ClassVar[str]
    """The key of the score by which models are compared. Higher is better."""
    titles: ClassVar[Mapping[str, str]]
    """The key and the title of each score in `report`, in the order in which they are shown."""
    summary_keys: ClassVar[Sequence[str]]
    """The scores that the summary of a run or an export repeats."""
    unit: ClassVar[str]
    """What is counted for each class, and its key in the report's `per_class`."""
    nothing_to_score: ClassVar[str] = "it has no labels of the model's classes"
    lowest_threshold: ClassVar[float] = 0
    """The threshold that the model runs with while it is scored."""
    draws_thumbnails: ClassVar[bool] = False
    """Whether `draw_mistake` gives a small picture, so that a page has room for more of them."""

    def __init__(self, match: ClassMatch, threshold: float = 0) -> None:
        """`threshold` is the model's threshold in normal use. It ranks the mistakes, and doesn't affect `metric`."""
        self._match, self._threshold = match, threshold

    def can_score(self, sample: Sample) -> bool:
        return True

    @abstractmethod
    def add(self, sample: Sample, result: Result, size: Size) -> float:
        """Returns how bad a mistake the result is, or 0 if it is right."""

    @abstractmethod
    def report(self) -> Json:
        """The scores in `titles`, and the same for each class under `per_class`."""

    @abstractmethod
    def resampled(self, weights: Array) -> dict[str, Resampled]:
        """The `metric` by class. `weights` is [resamples, pictures]: how many times each added picture is drawn."""

    def curves(self) -> dict[str, Curve]:
        """Precision and recall by class, where there is a threshold to choose."""
        return {}

    @abstractmethod
    def draw_mistake(self, sample: Sample, result: Result, names: Sequence[str], threshold: float) -> Image.Image:
        """The result on its picture, with the truth in `TRUTH_COLOR`. `names` are the data set's classes."""


def share(part: float, whole: float) -> float | None:
    return round(float(part) / whole, 4) if whole else None
