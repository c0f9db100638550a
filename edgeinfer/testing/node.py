"""What every node promises, tried on a short scene."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import pytest

from edgeinfer.api import ANY, Classes, Detections, Frame, Node, Picture, Result, Tracking

Inputs = Sequence[Result | None]

_FRAMES, _FPS, _SIDE = 40, 10, 200
_WORKERS = 3


class NodeContract:
    """Set `plugin` and any `options`. A node that accepts a kind of its own overrides the fixture `inputs`."""

    plugin: ClassVar[type[Node]]
    options: ClassVar[Mapping[str, Any]] = MappingProxyType({})

    @pytest.fixture
    def inputs(self) -> Inputs:
        """One for each frame. A box crosses the frame and vanishes, or a class changes."""
        make = {Detections.kind: _walker, ANY: _walker, Classes.kind: _answer}.get(self.plugin.accepts, lambda _: None)
        return [make(index) for index in range(_FRAMES)]

    def test_it_gives_plain_json_of_the_kind_that_it_declares(self, inputs: Inputs) -> None:
        assert len(inputs), "the fixture `inputs` is empty, so these tests would tell nothing"
        for result in self._play(inputs):
            assert result.kind == self.plugin.produces, "its result is not of the kind in `produces`"
            assert self.plugin.raises_events or not result.events(), "it has events, so set `raises_events`"
            json.dumps(_told(result), allow_nan=False)

    def test_it_changes_neither_its_input_nor_its_earlier_results(self, inputs: Inputs) -> None:
        before, node = json.dumps([None if each is None else each.to_json() for each in inputs]), self._build()
        frames = [_frame(index) for index in range(len(inputs))]
        results = [
            (result := node.process(frame, given), json.dumps(_told(result)))
            for frame, given in zip(frames, inputs, strict=True)
        ]
        now, then = [json.dumps(_told(result)) for result, _ in results], [told for _, told in results]
        assert now == then, "it changes a result that it has returned"
        after = json.dumps([None if each is None else each.to_json() for each in inputs])
        assert after == before, "it changes its input"
        for frame in frames:
            assert np.array_equal(frame.picture.rgb(), _frame(frame.index).picture.rgb()), "it writes to the picture"

    def test_one_source_leaves_nothing_behind_for_another(self, inputs: Inputs) -> None:
        first, second = (list(map(_told, self._play(inputs))) for _ in range(2))
        assert first == second, "a new instance starts from what an earlier one left"

    def test_it_gives_the_same_results_however_the_workers_call_it(self, inputs: Inputs) -> None:
        alone = list(map(_told, self._play(inputs)))
        if self.plugin.stateful:
            for lag in (1, len(inputs) // 2):
                in_turn = self._play_two_in_turn(inputs, lag)
                assert in_turn == [alone, alone], "its state is shared between instances, or tied to a thread"
        else:
            node, numbered = self._build(), list(enumerate(inputs))
            backwards = [_told(node.process(_frame(index), given)) for index, given in reversed(numbered)]
            assert backwards[::-1] == alone, "it remembers frames, so set `stateful`"
            with ThreadPoolExecutor(_WORKERS) as workers:
                together = list(map(_told, workers.map(node.process, map(_frame, range(len(inputs))), inputs)))
            assert together == alone, "calls at the same time disturb each other, so set `stateful`"

    def _play_two_in_turn(self, inputs: Inputs, lag: int) -> list[list[Any]]:
        """The second instance is `lag` frames behind, so the two see different things. Each call changes thread."""
        nodes = self._build(), self._build()
        told: list[list[Any]] = [[], []]
        with ExitStack() as stack:
            workers = [stack.enter_context(ThreadPoolExecutor(1)) for _ in range(_WORKERS)]
            for step in range(len(inputs) + lag):
                for node, results, index in zip(nodes, told, (step, step - lag), strict=True):
                    if 0 <= index < len(inputs):
                        call = workers[index % _WORKERS].submit(node.process, _frame(index), inputs[index])
                        results.append(_told(call.result()))
        return told

    def _build(self) -> Node:
        return self.plugin(self.plugin.Options(**self.options))

    def _play(self, inputs: Inputs) -> list[Result]:
        node = self._build()
        return [node.process(_frame(index), given) for index, given in enumerate(inputs)]


def _told(result: Result) -> list[Any]:
    return [result.to_json(), result.state(), list(result.events())]


def _frame(index: int) -> Frame:
    rgb = np.zeros((_SIDE, _SIDE, 3), np.uint8)
    rgb[80:140, 5 * index : 5 * index + 20] = 255
    return Frame("camera", index, Picture.of(rgb), 1e9 + index / _FPS, index / _FPS)


def _walker(index: int) -> Detections:
    boxes = np.array([[5 * index, 80, 5 * index + 20, 140]], np.float32)
    tracking = Tracking(frozenset([1] * (present := index < 0.8 * _FRAMES)), waiting=False)
    found = Detections(boxes, np.array([0.9], np.float32), np.array([0]), ("person",), {}, np.array([1]), tracking)
    return found[: int(present)]


def _answer(index: int) -> Classes:
    class_id = int(index > _FRAMES / 2)
    return Classes(np.array([0.9], np.float32), np.array([class_id]), (("shut", "open")[class_id],))
