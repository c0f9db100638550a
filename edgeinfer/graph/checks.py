"""Whether a node can work with what its inputs give. These checks need the models, so the config can't make them."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from edgeinfer.api import ANY, FRAME, Input, suggest
from edgeinfer.api.results.classes import TOP_LABEL
from edgeinfer.api.results.result import result_type_of
from edgeinfer.config.sections import ALL_CLASSES
from edgeinfer.graph.cascades import CropModel
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import Step
from edgeinfer.models.metadata.options import OptionError


def check_inputs(node: GraphNode, nodes: Mapping[str, GraphNode], faulty: Collection[str]) -> None:
    kinds = {name: nodes[name].step.produces if name in nodes else FRAME for name in node.inputs if name not in faulty}
    accepted = next(iter(kinds.values()), ANY) if node.step.accepts == ANY else node.step.accepts
    for name, kind in kinds.items():
        if kind != accepted:
            raise OptionError("input", _wrong_kind(node.step, accepted, name, kind))
    feeding = [nodes[name] for name in node.inputs if name in nodes]
    for source in () if result_type_of(accepted).can_be_joined else node.sources:
        if len(names := [each.name for each in feeding if source in each.sources]) > 1:
            raise OptionError("input", f"{' and '.join(names)} both serve {source}; keep one of them")


def check_classifiers(node: GraphNode, nodes: Mapping[str, GraphNode]) -> None:
    if wanted := {pair for each in node.step.by_source.values() for pair in each.classifiers.items()}:
        earlier = {each.name: each.step for each in nodes_before(node.inputs, nodes)}
        before = [name for name, step in earlier.items() if _names_its_boxes(step)]
        for key, name in sorted(wanted):
            if name not in before:
                raise OptionError(key, _why_no_classifier(name, earlier, before))


def faults_with_input(node: GraphNode, givers: Mapping[str, Input]) -> Iterator[tuple[str, str]]:
    """The faults that the node's plugin finds with its inputs, as (key, message)."""
    for name in node.inputs:
        given = givers.get(name) or Input(name, FRAME, (), frozenset(), None, has_tracks=False)
        for instance in node.step.by_source.values():
            yield from instance.check_input(given)


def described(name: str, step: Step, inputs: Sequence[Input], *, has_tracks: bool) -> Input:
    """What a node gives, for those that read it."""
    model, passes_on = step.model, step.produces == step.accepts
    labels = next((each.labels for each in inputs), None)
    if model:
        wanted = model.selection.class_ids
        labels = model.labels and [each for n, each in enumerate(model.labels) if wanted is None or n in wanted]
    on_crops = list({each.name: each for given in inputs if passes_on for each in given.on_crops}.values())
    if model and isinstance(step, CropModel):
        on_crops.append(Input(name, model.kind, model.result_type.state_readings, frozenset(), labels, has_tracks))
    columns = frozenset(step.columns).union(*(each.columns for each in inputs if passes_on))
    readings = step.readings or result_type_of(step.produces).state_readings
    region = model.region if model and not isinstance(step, CropModel) else None
    return Input(name, step.produces, readings, columns, labels, has_tracks, on_crops, region)


def nodes_before(inputs: Collection[str], nodes: Mapping[str, GraphNode]) -> list[GraphNode]:
    """The nodes in `inputs` and all that feed them, the nearest first. `nodes` has each node after its inputs."""
    names, found = set(inputs), []
    for each in reversed(list(nodes.values())):
        if each.name in names:
            names.update(each.inputs)
            found.append(each)
    return found


def _names_its_boxes(step: Step) -> bool:
    return isinstance(step, CropModel) and () in step.targets and TOP_LABEL in step.model.result_type.state_readings


def _why_no_classifier(name: str, earlier: Mapping[str, Step], classifiers: Collection[str]) -> str:
    if not isinstance(step := earlier.get(name), CropModel):
        return f"no classifier on crops before this node is called so; {suggest(name, classifiers)}"
    if () not in step.targets:
        holders = " and ".join(sorted(step.holders))
        return f"{name} looks at the boxes inside {holders}, and not at the tracks; give it the tracker as its input"
    return f"{name} gives {step.model.kind}, whose state has no `label` to go by; name a classifier"


def _wrong_kind(step: Step, accepted: str, name: str, kind: str) -> str:
    gives = f"{name} gives {'frames' if kind == FRAME else kind}"
    if step.model and kind == CropModel.accepts:
        return f"{gives}; to run this model on their crops, add `of: [CLASS, ...]` or `of: {ALL_CLASSES}`"
    if accepted == FRAME:
        return f"{gives}, and this node needs frames; set input to a source"
    reader = "`of`" if step.model else "this node"
    return f"{gives}, and {reader} needs {accepted}; set input to a node that gives them"
