"""The models that are served, by name."""

from __future__ import annotations

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from edgeinfer.api import ConfigError, Frame, Json, Result, Selection
from edgeinfer.documents.paths import normalized
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import WholeFrameModel
from edgeinfer.models.engine_choice.choose import Workload, has_other_split, load_for
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

NODE = "model"


class ServedModel:
    """On a CPU the model is opened twice: `alone` uses every core for one request, and `shared` splits the cores."""

    def __init__(
        self, name: str, reference: str, options: ModelOptions, registry: Registry, workers: int | None
    ) -> None:
        self.name, self.failures_in_a_row, self.last_error = name, 0, ""
        self.shared, budget = load_for(
            Workload(workers=workers, worth_measuring=lambda: True), reference, options, registry
        )
        self.alone, self.workers, self.threshold = self.shared, budget.workers, options.threshold
        if budget.workers > 1 and has_other_split(self.shared, options):
            self.alone, _ = load_for(Workload("latency", workers=1), reference, options, registry)
        log.info("%s: %s", name, self.shared)

    def graph(self, threshold: float | None, *, is_alone: bool) -> Graph:
        model = self.alone if is_alone else self.shared
        wanted = model.selection if threshold is None else replace(model.selection, threshold=threshold)
        return Graph([GraphNode(NODE, _Asked(model, wanted), (self.name,), (self.name,))])

    def summary(self) -> Json:
        about = {key: each for key, each in self.shared.summary().items() if key not in ("file", "student")}
        return {"name": self.name, "kind": self.shared.kind, **about}


class _Asked(WholeFrameModel):
    def __init__(self, model: Model, wanted: Selection) -> None:
        super().__init__(model)
        self._wanted = wanted

    def run(self, frame: Frame, given: Result | None) -> Result:
        return self.model.predict_frame(frame, self._wanted)


def load_models(arguments: Sequence[str], options: ModelOptions) -> dict[str, ServedModel]:
    """Each is `NAME=MODEL`, or is named after its file."""
    references: dict[str, str] = {}
    for each in arguments:
        found = None if os.path.lexists(each) else re.fullmatch(r"([\w.-]+)=(.+)", each)
        path = normalized(each)
        name, reference = found.groups() if found else (path.name if path.is_dir() else path.stem, each)
        if name in references or name == "list":
            raise ConfigError(f"the name {name} is taken; give {reference} another, as in NAME={reference}")
        references[name] = reference
    registry, workers, served = Registry(), None, {}
    for name, reference in references.items():  # All share the workers. The first sets their number.
        served[name] = ServedModel(name, reference, options, registry, workers)
        workers = served[name].workers
    return served
