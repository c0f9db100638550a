"""What is kept of each frame, for whoever asks for a picture later."""

import gc
import weakref
from dataclasses import dataclass

import numpy as np

from edgeinfer.api import FRAME, Frame, InputError, Node, Picture, Result
from edgeinfer.graph.graph import Graph
from edgeinfer.graph.node import GraphNode
from edgeinfer.graph.steps import PluginStep
from edgeinfer.rendering.scenes import Scene, Scenes
from edgeinfer.runtime.outcomes import Outcome
from edgeinfer.runtime.records import Record

PICTURE = Picture.of(np.zeros((8, 8, 3), np.uint8))


@dataclass(frozen=True)
class Mark(Result):
    kind = "mark"
    value: object
    drawn: list

    def to_json(self):
        return {}

    def leaves_trails(self):
        return True

    def draw_trails_on(self, canvas, history):
        self.drawn.append([each.value for each in history])

    def draw_on(self, canvas):
        self.drawn.append(self.value)


def graph_of(**inputs):
    def node(name, reads):
        plugin = type("Plugin", (Node,), {"accepts": FRAME if reads == "s" else "mark", "produces": "mark"})
        return GraphNode(name, PluginStep(plugin, {}), (reads,), ("s",))

    return Graph([node(name, reads) for name, reads in inputs.items()])


class Film:
    def __init__(self):
        self.scenes, self._drawn = Scenes(), []

    def add(self, graph, held=(), error=None, **values):
        results = {name: Mark(value, self._drawn) for name, value in values.items()}
        outcome = Outcome(Frame("s", 0, PICTURE, 0, 0), graph, error, results, held=held)
        return outcome, self.scenes.add(Record(outcome, {}, b"{}"))

    def drawing_of(self, scene=None):
        """The trails, and then the results."""
        self._drawn.clear()
        (scene or self.scenes.latest["s"]).canvas()
        return self._drawn.copy()


def test_the_first_viewer_sees_the_trail_so_far_without_held_or_failed_frames():
    film, graph = Film(), graph_of(first="s", last="first")
    _, early = [film.add(graph, first="replaced", last=n) for n in range(100)][2]
    for _ in range(50):
        film.add(graph, held=["first", "last"], first="replaced", last=99)
    assert film.add(graph, error=InputError("unreadable"))[1] is not film.scenes.latest["s"]
    assert film.drawing_of() == [list(range(60, 100)), 99]
    assert film.drawing_of(early) == [[0, 1, 2], 2]


def test_what_is_drawn_follows_the_graph_and_the_nodes_that_have_results():
    film, chain = Film(), graph_of(a="s", b="a")
    film.add(chain, a=1)
    assert film.drawing_of() == [[1], 1]
    outcome, _ = film.add(chain, a=2, b=3)
    assert film.drawing_of() == [[3], 3]
    assert film.drawing_of(Scene.of(outcome)) == [3]
    film.add(graph_of(a="s", b="s"), a=4, b=5)
    assert film.drawing_of() == [[4], [3, 5], 4, 5]


def test_what_is_drawn_is_not_worked_out_for_each_frame(monkeypatch):
    film, graph, calls = Film(), graph_of(a="s"), []
    drawn = graph.visibility.drawn
    monkeypatch.setattr(graph.visibility, "drawn", lambda results: calls.append(results) or drawn(results))
    for n in range(10):
        film.add(graph, a=n)
    assert len(calls) == 1


def test_an_idle_source_keeps_its_picture_but_not_its_graph():
    film, graph = Film(), graph_of(a="s")
    film.add(graph, a=1)
    watched = weakref.ref(graph)
    del graph
    gc.collect()
    assert watched() is None
    assert film.drawing_of() == [[1], 1]
    film.scenes.switch(Graph([]), ["other"], ())
    assert not film.scenes.latest
