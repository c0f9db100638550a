"""Which boxes a model's `of` means: those of the stage before it, or else of an earlier stage with that class."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from edgeinfer.api import Detections
from edgeinfer.config.sections import ALL_CLASSES
from edgeinfer.graph.cascades import CropModel, Level, Targets
from edgeinfer.graph.steps import Step
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.labels import find_classes
from edgeinfer.models.metadata.options import OptionError

Makers = Sequence[Model | None]
"""The models whose boxes stand on one level. None is a plugin, or a faulty node, whose labels can't be known."""


@dataclass(frozen=True)
class BoxLevels:
    """All the boxes in a node's result."""

    makers: Mapping[Level, Makers]
    latest: Sequence[Level] = ((),)
    """The levels that the node found or ran on."""
    kept: frozenset[str] | None = None
    """The only labels that filters have left among the outermost boxes."""

    @staticmethod
    def joined(parts: Sequence[BoxLevels | None]) -> BoxLevels:
        known = [each or BoxLevels({(): [None]}) for each in parts]
        levels = dict.fromkeys(level for each in known for level in each.makers)
        return BoxLevels(
            {level: list(dict.fromkeys(m for each in known for m in each.makers.get(level, ()))) for level in levels},
            list(dict.fromkeys(level for each in known for level in each.latest)),
            None
            if any(each.kept is None for each in known)
            else frozenset().union(*(each.kept or () for each in known)),
        )

    def after(self, name: str, step: Step) -> BoxLevels | None:
        """The levels after `step` has run on these boxes. None if the step gives no boxes."""
        if isinstance(step, CropModel):
            if not issubclass(step.model.result_type, Detections):
                return BoxLevels(self.makers, list(step.targets), self.kept)
            inner = [(*level, name) for level in step.targets]
            return BoxLevels({**self.makers, **{level: [step.model] for level in inner}}, inner, self.kept)
        if step.produces != CropModel.accepts:
            return None
        if step.accepts != step.produces:
            return BoxLevels({(): [step.model]})
        keeps = next((each.keeps for each in step.by_source.values()), None)
        return BoxLevels(self.makers, kept=frozenset(keeps) if keeps else self.kept)

    def targets(self, wanted: Sequence[str], warn: Callable[[str], None]) -> Targets:
        """`of` takes the same spellings as `classes`. Raises `OptionError` for a class that no stage has."""
        if list(wanted) == [ALL_CLASSES]:
            return dict.fromkeys(self.latest)
        targets: dict[Level, frozenset[str]] = {}
        for name in dict.fromkeys(wanted):
            given = {level: labels for level, makers in self.makers.items() if (labels := labels_given(name, makers))}
            if not given:
                warn(f"this node will never run on {name}: {self._why_never(name)}")
                given = {(): _meant(name, self.makers[()])}  # Unless a plugin on the way renames boxes.
            nearest = max(map(self._nearness, given))
            for level in (each for each in given if self._nearness(each) == nearest):
                targets[level] = targets.get(level, frozenset()) | given[level]
        return targets

    def _nearness(self, level: Level) -> tuple[bool, int]:
        return (True, 0) if level in self.latest else (False, len(level))

    def _why_never(self, name: str) -> str:
        if (labels := _labels([maker for makers in self.makers.values() for maker in makers])) is None:
            return "its input gives no such class, or has classes that go by number; check its `labels` and `classes`"
        try:
            find_classes([name], labels)
        except ValueError as error:
            raise OptionError("of", str(error).replace("the model", "its input")) from None
        return "the `classes` of its input leave that out; add it there"


def labels_given(name: str, makers: Makers) -> frozenset[str]:
    """The labels that this name stands for, among those that can really come."""
    return frozenset(label for label in _meant(name, makers) if any(_can_give(maker, label) for maker in makers))


def _meant(name: str, makers: Makers) -> frozenset[str]:
    if not (labels := _labels(makers)):
        return frozenset([name])
    with suppress(ValueError):
        return frozenset(labels[class_id] for class_id in find_classes([name], labels))
    return frozenset()


def _labels(makers: Makers) -> list[str] | None:
    """None where they can't all be known."""
    known = [maker.labels for maker in makers if maker and maker.labels]
    return [label for labels in known for label in labels] if len(known) == len(makers) else None


def _can_give(maker: Model | None, label: str) -> bool:
    if maker is None:
        return True
    numbered = [int(label)] if label.isdecimal() else []
    class_ids = [n for n, each in enumerate(maker.labels) if each == label] if maker.labels else numbered
    return any(maker.selection.class_ids is None or each in maker.selection.class_ids for each in class_ids)
