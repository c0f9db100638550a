"""From a plan to a graph."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from edgeinfer.api import DeviceUnavailableError, Input, Node, RefusedError
from edgeinfer.config.plan import Entry, ModelPlan, NodePlan, Plan
from edgeinfer.config.sections import NodeKeys
from edgeinfer.documents.problems import Key, Problem
from edgeinfer.graph.cascades import CropModel
from edgeinfer.graph.checks import check_classifiers, check_inputs, described, faults_with_input, nodes_before
from edgeinfer.graph.class_names import class_names
from edgeinfer.graph.crop_targets import BoxLevels
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.model_set import ModelSet, ModelSlot
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import PluginStep, Step, WholeFrameModel
from edgeinfer.graph.tracks import TrackedModel, VotingCropModel
from edgeinfer.models.engine_choice.choose import Workload
from edgeinfer.models.inference.engines import Budget, closed_on_error
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.options import OptionError
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

MAX_CASCADE_DEPTH = 32


class BuiltGraph(NamedTuple):
    graph: Graph
    budget: Budget
    models: dict[str, ModelSlot]


def build_graph(plan: Plan, registry: Registry, workload: Workload, running: BuiltGraph | None = None) -> BuiltGraph:
    """Raises `ConfigError` with all of the plan's faults. Whatever is unchanged in `running` is used again."""
    old_nodes, old_models = (running.graph.nodes, running.models) if running else ({}, {})
    # Opening a failing model again may mend it.
    sound = {name: slot for name, slot in old_models.items() if not old_nodes[name].stats.failures_in_a_row}
    models = ModelSet(registry, workload, sound)
    with closed_on_error(models):
        return BuiltGraph(_Builder(plan, models, old_nodes).build(), models.budget, models.slots)


class _Builder:
    def __init__(self, plan: Plan, models: ModelSet, running: dict[str, GraphNode]) -> None:
        self._plan, self._models, self._running = plan, models, running
        self._nodes: dict[str, GraphNode] = {}
        self._gives: dict[str, Input] = {}
        self._boxes: dict[str, BoxLevels | None] = {}
        self._give_tracks: set[str] = set()
        self._feed_trackers: set[str] = set()
        """The nodes that feed a tracker, directly or through models on crops, which pass weak boxes on untouched."""
        for name, node in reversed(list(plan.nodes.items())):
            if name in self._feed_trackers if isinstance(node, ModelPlan) else _takes_weak_boxes(node.plugin):
                self._feed_trackers.update(plan.wiring[name].inputs)
        self._late_device: DeviceUnavailableError | None = None

    def build(self) -> Graph:
        for name, node in self._plan.nodes.items():
            if isinstance(node, ModelPlan):
                with self._faults_of(name, "model"):
                    self._models.find(name, node, self._plan.path.parent)
        for name, node in self._plan.nodes.items():
            if not isinstance(node, ModelPlan) or name in self._models.slots:
                with self._faults_of(name, "model" if isinstance(node, ModelPlan) else "type"):
                    self._add(name, node)
        self._plan.problems.raise_if_any()
        if self._late_device:
            raise self._late_device
        return Graph(list(self._nodes.values()), self._gives)

    def _add(self, name: str, plan: NodePlan) -> None:
        wiring, problems = self._plan.wiring[name], self._plan.problems
        boxes = BoxLevels.joined([self._boxes.get(each) for each in wiring.inputs] or [None])
        is_given_tracks = self._is_given_tracks(name)
        old = self._running[name].step if name in self._running and self._running[name].plan == plan else None
        if isinstance(plan, ModelPlan):
            step = self._model_step(name, plan, boxes, is_given_tracks=is_given_tracks)
            _keep_votes(old, step)
        else:
            step = self._plugin_step(name, plan, boxes, old)
        self._nodes[name] = node = GraphNode(name, step, wiring.inputs, wiring.sources, plan.keys.publish, plan)
        self._boxes[name] = boxes.after(name, step)
        if is_given_tracks or step.tracks == "makes":
            self._give_tracks.add(name)
        inputs = [self._gives[each] for each in wiring.inputs if each in self._gives]
        self._gives[name] = described(name, step, inputs, has_tracks=name in self._give_tracks)
        if not problems.within(("graph", name, "input")):
            faulty = [each for each in wiring.inputs if each in self._plan.wiring and each not in self._nodes]
            check_inputs(node, self._nodes, faulty)
        if not (problems.found or self._late_device):  # An earlier fault would make these seem faults too.
            if step.tracks == "needs" and not is_given_tracks:
                raise OptionError(
                    "input", "this node needs the tracks of one tracker; put a `type: track` node before it"
                )
            check_classifiers(node, self._nodes)
            for key, fault in faults_with_input(node, self._gives):
                problems.add(("graph", name, key), fault)

    def _plugin_step(self, name: str, plan: Entry[Node, NodeKeys], boxes: BoxLevels, old: Step | None) -> Step:
        wiring = self._plan.wiring[name]
        spelt = class_names(plan.options, boxes, lambda: nodes_before(wiring.inputs, self._nodes))
        options = {each: plan.by_source.get(each, plan.options).model_copy(update=spelt) for each in wiring.sources}
        kept = old.by_source if isinstance(old, PluginStep) and old.options == spelt else {}
        return PluginStep(plan.plugin, {each: kept.get(each) or plan.plugin(options[each]) for each in options}, spelt)

    def _model_step(self, name: str, plan: ModelPlan, boxes: BoxLevels, *, is_given_tracks: bool) -> Step:
        if plan.keys.of and (plan.options.region or plan.options.tiles):
            raise OptionError("of", "a model on crops takes no region or tiles; remove one of them")
        model = self._models.open(name)
        self._check_extra_inputs(name, model)
        if plan.keys.of is None:
            is_tracked = name in self._feed_trackers and TrackedModel.suits(model)
            return (TrackedModel if is_tracked else WholeFrameModel)(model)
        targets = boxes.targets(
            plan.keys.of, lambda text: log.warning("%s", self._located(("graph", name, "of"), text))
        )
        if any(len(level) >= MAX_CASCADE_DEPTH for level in targets):
            raise OptionError(
                "of", f"boxes would be nested more than {MAX_CASCADE_DEPTH} levels deep; use fewer stages"
            )
        votes = is_given_tracks and VotingCropModel.suits(model, targets)
        if is_given_tracks and model.result_type.vote_type and not votes:
            log.info("%s is not voted on, since the boxes inside a track have no ids; to vote, track those boxes", name)
        return (VotingCropModel if votes else CropModel)(name, model, targets)

    def _check_extra_inputs(self, name: str, model: Model) -> None:
        missing, sources = model.extra_inputs.from_pictures, self._plan.sources
        for source in self._plan.wiring[name].sources if missing else ():
            if source in sources and not sources[source].plugin.gives_tags:
                raise OptionError(
                    "values",
                    f"the model needs {' and '.join(missing)}, and {source} gives no EXIF; "
                    f"add `values: {{{missing[0]}: NUMBER}}`",
                )

    def _is_given_tracks(self, name: str) -> bool:
        """Joining two inputs for one source would mix their ids up, and so drops them."""
        inputs = self._plan.wiring[name].inputs
        if not self._give_tracks.issuperset(inputs):
            return False
        served = [source for each in inputs for source in self._nodes[each].sources]
        return len(served) == len(set(served))

    def _located(self, key: Key, message: str) -> str:
        problems = self._plan.problems
        return problems.format(Problem(problems.line_of(key), key, message))

    @contextmanager
    def _faults_of(self, name: str, usual_key: str) -> Iterator[None]:
        try:
            yield
        except DeviceUnavailableError as error:  # Not the config's fault, so it keeps its own exit code.
            located = DeviceUnavailableError(self._located(("graph", name, "device"), str(error)))
            self._late_device = self._late_device or located
        except OptionError as error:
            self._plan.problems.add(("graph", name, error.key), error.message)
        except RefusedError as error:
            self._plan.problems.add(("graph", name, usual_key), str(error))


def _takes_weak_boxes(plugin: type[Node]) -> bool:
    return plugin.tracks == "makes" or plugin.hides


def _keep_votes(old: Step | None, new: Step) -> None:
    if isinstance(old, VotingCropModel) and isinstance(new, VotingCropModel):
        same_kind = old.model.result_type is new.model.result_type
        new.votes = old.votes if same_kind and old.model.labels == new.model.labels else new.votes
