"""Each source's latest frame, kept so that it can be drawn. Nothing is drawn until somebody asks."""

from __future__ import annotations

import io
import weakref
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

from edgeinfer.api import Frame, Outline, Point, Result, Size
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.node import NodeError, blamed_on
from edgeinfer.rendering.privacy import presentable
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.runtime.records import Record
from edgeinfer.vision.placement import resize

if TYPE_CHECKING:
    from edgeinfer.vision.canvas import ImageCanvas

_TRAIL_FRAMES = 40
_ALIASING_SCALE = 0.4


class Scene(NamedTuple):
    frame: Frame
    """Blurred already, if the graph asks for that."""
    results: Mapping[str, Result]
    regions: Mapping[str, Sequence[Point]]
    trails: Mapping[str, Sequence[Result]] = MappingProxyType({})
    """Each tracker's results for the latest frames, the oldest first."""
    hidden: Collection[str] = ()
    """The results that aren't drawn, since a later one stands for them."""
    outlines: Mapping[str, Outline] = MappingProxyType({})
    """The outlines of the nodes whose results don't draw one."""

    @staticmethod
    def of(outcome: Outcome) -> Scene:
        return _Plan(outcome.graph, outcome.frame.source, outcome.results).scene(outcome.frame, outcome.results, {})

    def canvas(self, width: int | None = None) -> ImageCanvas:
        """At most `width` wide. Raises `InputError` if the frame's file has gone, or `NodeError`."""
        from edgeinfer.vision.canvas import ImageCanvas  # Most daemons never draw.

        picture = self.frame.picture
        scale = min(1, (width or picture.size.width) / picture.size.width)
        size = Size(*(max(1, round(side * scale / 2) * 2) for side in picture.size)) if scale < 1 else picture.size
        canvas = ImageCanvas(resize(picture.reduced(size), size, antialias=scale < _ALIASING_SCALE), picture.size)
        for name, ((left, top), (right, bottom)) in self.regions.items():
            canvas.outline(Outline(name, [(left, top), (right, top), (right, bottom), (left, bottom)]))
        for name, shape in self.outlines.items():
            canvas.outline(shape._replace(text=": ".join(filter(None, [name, shape.text]))))
        for name, history in self.trails.items():
            with blamed_on(name):
                history[-1].draw_trails_on(canvas, history)
        for name, result in self.results.items():
            if name in self.hidden:
                continue
            with blamed_on(name):
                result.draw_on(canvas)
                if outline := result.outline():
                    canvas.outline(outline._replace(text=f"{name}: {outline.text}"))
        return canvas

    def jpeg(self, width: int) -> bytes:
        self.canvas(width).image.save(file := io.BytesIO(), "JPEG", quality=82)
        return file.getvalue()


class Scenes:
    """Any thread may read it. Calls of `add` for one source come one at a time."""

    def __init__(self) -> None:
        self.latest: dict[str, Scene] = {}
        self.records: dict[str, bytes] = {}
        self.version = 0
        """It rises when a reload has changed what is drawn on the same frames."""
        self._plans: dict[str, _Plan] = {}
        self._trails: dict[str, Mapping[str, tuple[Result, ...]]] = {}

    def add(self, record: Record) -> Scene:
        """This runs for every frame, so it only keeps references. The first viewer needs the trails so far.

        The scene of a frame that failed has no results, and its picture may be unreadable.
        """
        outcome, source = record.outcome, record.outcome.frame.source
        self.records[source] = record.line
        plan = self._plans.get(source)
        if not (plan and plan.fits(outcome)):
            plan = self._plans[source] = _Plan(outcome.graph, source, outcome.results)
        if outcome.error:
            scene = plan.scene(outcome.frame, {}, {})
            if plan.hiders and isinstance(outcome.error, NodeError):
                self.latest[source] = scene
            return scene
        before, trails = self._trails.get(source, {}), {}
        for name in plan.drawn:
            if (result := outcome.results[name]).leaves_trails():
                trail = before.get(name, ())
                trails[name] = trail if trail and name in outcome.held else (*trail[1 - _TRAIL_FRAMES :], result)
        self._trails[source] = trails
        scene = plan.scene(outcome.frame, outcome.results, trails)
        if any(name in outcome.held for name in plan.hiders):
            # The blurring nodes skipped this frame, and a gate can miss a small or masked person. So the last picture
            # is shown again.
            last = self.latest.get(source) or plan.scene(outcome.frame, {}, {})
            scene = scene._replace(frame=replace(scene.frame, picture=last.frame.picture))
        self.latest[source] = scene
        return scene

    def switch(self, graph: Graph, sources: Collection[str], unchanged: Collection[str]) -> None:
        """An idle source's last frame gets the new graph's shapes, and is hidden whole under a new `blur`."""
        self._plans, self._trails = {}, {}
        self.records = {name: each for name, each in self.records.copy().items() if name in sources}
        latest = {}
        for source, scene in self.latest.copy().items():
            if source in sources:
                results = {name: each for name, each in scene.results.items() if name in unchanged}
                latest[source] = _Plan(graph, source, results).scene(scene.frame, results, {})
        self.latest = latest
        self.version += 1


class _Plan:
    """What is drawn for one source. It is the same for every frame on which the same nodes have results."""

    def __init__(self, graph: Graph, source: str, results: Mapping[str, Result]) -> None:
        self._graph = weakref.ref(graph)  # An idle source must not keep the models of before a reload in memory.
        self._nodes = frozenset(results)
        steps = {node.name: node.step for node in graph.serving(source)}
        self._regions = {name: each.model.region for name, each in steps.items() if each.model and each.model.region}
        self.hiders = graph.hiders(source)
        self.drawn = tuple(graph.visibility.drawn(results))
        self._hidden = self._nodes.difference(self.drawn)
        self._outlines = {
            name: outline
            for name, step in steps.items()
            if step.by_source and (name not in results or step.produces == step.accepts)
            if (outline := step.by_source[source].outline())
        }

    def fits(self, outcome: Outcome) -> bool:
        return self._graph() is outcome.graph and outcome.results.keys() == self._nodes

    def scene(self, frame: Frame, results: Mapping[str, Result], trails: Mapping[str, Sequence[Result]]) -> Scene:
        frame = presentable(frame, results, self.hiders)
        return Scene(frame, results, self._regions, trails, self._hidden, self._outlines)
