"""The classes that a node's keys name, spelt as the models before it spell them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from edgeinfer.api import PluginOptions
from edgeinfer.api.plugin import Marker
from edgeinfer.graph.crop_targets import BoxLevels, labels_given
from edgeinfer.graph.node import GraphNode
from edgeinfer.models.metadata.labels import find_classes
from edgeinfer.models.metadata.options import OptionError


def class_names(
    options: PluginOptions, boxes: BoxLevels, before: Callable[[], Sequence[GraphNode]]
) -> dict[str, list[str]]:
    """The class names by field. Raises `OptionError` for a class that no input gives, which would fail silently."""
    fields = {key: each for key, each in Marker.CLASS_NAMES.fields_of(type(options)).items() if getattr(options, each)}
    models = (each.step.model for each in (before() if fields else ()))
    makers = [maker for level in boxes.makers.values() for maker in level]
    makers += [model for model in models if model and model.result_type.takes_labels]
    spelt: dict[str, list[str]] = {field: [] for field in fields.values()}
    for key, field in fields.items():
        for name in getattr(options, field):
            given = frozenset().union(*(labels_given(name, [maker]) for maker in makers))
            if not given:
                raise OptionError(key, _why_never(name, [label for m in makers if m for label in m.labels or ()]))
            on_crops = (each for each in makers if each not in boxes.makers[()])
            if boxes.kept and boxes.kept.isdisjoint(given) and not any(labels_given(name, [each]) for each in on_crops):
                raise OptionError(key, f"a filter before this node has removed {name}; set input to an earlier node")
            spelt[field] += sorted(given)
    return spelt


def _why_never(name: str, labels: Sequence[str]) -> str:
    try:
        find_classes([name], labels or None)
    except ValueError as error:
        return str(error).replace("the model has", "its input has")
    return f"the `classes` of the model before it leave {name} out; add it there"
