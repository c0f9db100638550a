"""A mistake in a rule, a filter, a place or a sink's narrowing gets its line, its cause and its fix."""

import re

import pytest

from edgeinfer.api import ConfigError
from edgeinfer.config.reader import read_config
from edgeinfer.daemon.setup import prepare
from edgeinfer.registry import Registry
from tests.support import graphs
from tests.support.commands import cli, write
from tests.support.media import clip

SQUARE = "[[0, 0], [1, 0], [1, 1], [0, 1]]"
HEAD = """\
sources:
  a: {uri: /dev/video0}
  b: {uri: /dev/video1}
graph:
  objects: {model: boxes.onnx, backend: onnxruntime, classes: [person, helmet]}
  looks: {model: means.onnx}
  tracks: {type: track, input: objects}
  hats: {type: filter, input: tracks, classes: helmet}
  any: {type: rule, input: tracks, at_least: 1}
"""
MISTAKES = {
    "type: rule, input: tracks": "n: a rule needs a test; add",
    "type: rule, input: tracks, at_least: 1, fo: 3": "n.fo: unknown key; did you mean for",
    "type: rule, input: tracks, at_least: 1, for: -1": "n.for: expected greater than or equal to 0",
    "type: rule, input: tracks, at_least: 1, for: 30s": "n.for: expected a number with no unit; times are in seconds",
    "type: filter, input: tracks, inside: [[0, 0], [640, 0], [640, 480]]": "n.inside",
    "type: rule, input: tracks, at_least: 3, at_most: 1": "swap them",
    "type: rule, input: tracks, at_least: 1, during: [Mo-Sa 8-20]": "n.during[0]: `Mo` is no day",
    "type: rule, input: tracks, at_least: 1, during: '08:00-25:00'": "25:00 is no time of day",
    "type: rule, input: tracks, at_least: 1, direction: in": "n.direction: tracks gives detections, and only a line",
    "type: rule, input: tracks, is: person": "n.is: tracks gives detections, which are counted",
    "type: rule, input: looks, is: gren": "n.is: looks is never gren; did you mean green",
    "type: rule, input: looks, at_least: 1": "n.at_least: looks gives classes, with no number",
    "type: rule, input: objects, each: true": "n.each: objects gives detections, and not tracks",
    "type: rule, at_least: 1": "n.input: a gives frames, which a rule can't test",
    "type: filter, input: tracks, without: [helmit]": "n.without: its input has no class helmit; did you mean helmet",
    "type: filter, input: tracks, with: [car]": "n.with: the `classes` of the model before it leave car out",
    "type: filter, input: tracks, min_speed: 3": "n.min_speed: tracks gives no speeds",
    "type: blur, input: objects, classes: [people]": "n.classes: its input has no class people",
    "type: blur, input: looks": "n.input: looks gives no boxes to hide",
    "type: blur, input: hats, classes: person": "n.classes: a filter before this node has removed person",
    "type: rule, input: tracks, at_least: -1": "n.at_least: only a line's count can be below zero",
    "type: blur": "n.input: a gives no boxes to hide",
    f"type: speed, input: objects, points: {SQUARE}, metres: [7, 25]": "put a `type: track` node before it",
    f"type: speed, input: tracks, points: {SQUARE}, metres: [7]": "n.metres: expected the rectangle's width and length",
    "type: speed, input: tracks, points: [[0, 0], [1, 0], [1, 1]], metres: [7, 25]": "n.points: a rectangle has four",
    f"type: zone, input: tracks, points: {{a: {SQUARE}}}": "n.points: there are none for b; add them, or give the node `sources: [a]`",
    f"type: zone, input: tracks, points: {{a: {SQUARE}, c: {SQUARE}}}": "n.points.c: no source of that name",
    f"type: zone, input: tracks, points: {{a: {SQUARE}, b: [[0, 0], [640, 0], [0, 1]]}}": "n.points.b[1]: [640, 0] lies outside",
}
OF_SINKS = {
    "type: stdout, nodes: [anny]": "n.nodes: there is no node called anny; did you mean any",
    "type: stdout, events: [raise]": "n.events: none of its nodes has an event called raise; did you mean raised",
    "type: clips, path: c, nodes: [tracks]": "n.nodes: it would get nothing",
    "type: snapshots, path: c, nodes: [tracks]": "n.nodes: it would get nothing",
    "type: stdout, nodes: [objects]": "n.nodes: objects has no key in the record",
    "type: collect, path: c, model: any": "n.model: any is no detector or classifier",
    "type: ntfy, uri: 'https://ntfy.example/'": "n.uri: it must end in a topic",
}


@pytest.fixture(autouse=True)
def _models(means):
    graphs.detector("boxes.onnx", [(8, 12, 30, 40, 0.9, 0)], ("person", "car", "helmet"))


def refusal(text):
    with pytest.raises(ConfigError) as caught:
        prepare(read_config(write("c.yaml", text), registry := Registry()), registry, None)
    return str(caught.value)


@pytest.mark.parametrize("keys", MISTAKES)
def test_a_mistake_in_a_node(keys):
    assert re.match(rf"c.yaml:10: graph.*{re.escape(MISTAKES[keys])}", refusal(f"{HEAD}  n: {{{keys}}}"))


@pytest.mark.parametrize("keys", OF_SINKS)
def test_a_mistake_in_a_sink(keys):
    assert refusal(f"{HEAD}sinks:\n  n: {{{keys}}}").startswith(f"c.yaml:11: sinks.{OF_SINKS[keys]}")


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ("uri: /dev/video0, start: 2027-01-05", "start: a live source or a watched folder has the time of day"),
        ("uri: boxes.onnx, start: 5 January", "start: expected a date and time"),
        ("uri: 'rtsp://camera/sub', main_uri: main", "main_uri: main is not an address"),
    ],
)
def test_a_mistake_in_a_source(keys, fault):
    assert refusal(HEAD.replace("uri: /dev/video0", keys)).startswith(f"c.yaml:2: sources.a.{fault}")


def test_each_source_has_its_own_points_and_classes_are_spelt_as_for_a_model():
    clip("c.mp4")
    halves = "{a: [[0, 0], [0.5, 0], [0.5, 1], [0, 1]], b: [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}"
    text = (
        re.sub(r"/dev/video\d", "c.mp4", HEAD)
        + f"  n: {{type: zone, input: tracks, classes: Person, points: {halves}}}"
    )
    records = cli("run", write("c.yaml", text)).records
    assert {(each["source"], each["results"]["n"]["count"]) for each in records} == {("a", 1), ("b", 0)}
