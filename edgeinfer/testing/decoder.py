"""What every decoder promises, tried on a model of its family."""

from __future__ import annotations

import json
from dataclasses import replace

import numpy as np
import pytest

from edgeinfer.api import Array, Decoder, Head, ModelError, Picture, TableRow, Transform, WarmUp
from edgeinfer.api.results.result import HOWS
from edgeinfer.api.results.selection import EVERYTHING
from edgeinfer.models.inference.model import Model
from edgeinfer.registry import Registry
from edgeinfer.vision.canvas import ImageCanvas
from edgeinfer.vision.pictures import stock_photo
from edgeinfer.vision.tensorize import PADDING

_THRESHOLD = 0.01
_ROUNDING = 0.01


class DecoderContract:
    """Write a fixture `model` that returns `edgeinfer.load(...)` of a model in the family."""

    @pytest.fixture
    def picture(self) -> Array:
        """One in which the model finds something."""
        return stock_photo()

    def test_it_gives_plain_json_of_its_own_kind(self, model: Model, picture: Array) -> None:
        result = model.predict(picture)
        assert result.kind == model.kind
        assert json.loads(json.dumps(result.to_json(), allow_nan=False)) == result.to_json()

    def test_its_result_passes_its_own_self_test(self, model: Model, picture: Array) -> None:
        result = model.infer(picture, EVERYTHING)
        stored = json.loads(json.dumps(result.self_test_answer(), allow_nan=False))
        assert result.difference_from(stored) < _ROUNDING

    def test_moving_or_showing_its_result_leaves_it_as_it_was(self, model: Model, picture: Array) -> None:
        result = model.predict(picture)
        before = result.to_json()
        assert type(result.transformed(Transform((2, 3), (5, 7)))) is type(result)
        result.draw_on(ImageCanvas(picture))
        assert all(isinstance(row, TableRow) for row in result.table_rows())
        assert {each.how for each in result.measures()} <= set(HOWS)
        assert result.to_json() == before

    def test_a_vote_of_one_answer_is_of_its_kind(self, model: Model, picture: Array) -> None:
        if vote_type := model.result_type.vote_type:
            (vote := vote_type()).add(model.infer(picture, vote_type.selection_for(model.selection)))
            assert 0 <= vote.lead() <= 1
            assert vote.winner(model.selection).kind == model.kind

    def test_it_keeps_no_state_and_no_view_of_the_outputs(self, model: Model, picture: Array) -> None:
        decoder, outputs = _decoder(model, *_warmed_up(model)), model.outputs_for(Picture.of(picture))
        first = decoder.decode(outputs, _THRESHOLD)
        expected = first.to_json()
        assert all(expected.values()), "the model finds nothing in the picture; override that fixture"
        for output in outputs:
            output[:] = 0
        decoder.decode(_warmed_up(model)[1].outputs, _THRESHOLD)
        assert first.to_json() == expected
        assert decoder.decode(model.outputs_for(Picture.of(picture)), _THRESHOLD).to_json() == expected

    def test_outputs_of_another_shape_are_refused(self, model: Model) -> None:
        odd = [np.zeros((1, 3, 5, 7, 2), np.float32)]
        head = replace(_warmed_up(model)[0], shapes=(odd[0].shape,), dtypes=(odd[0].dtype,))
        assert not Registry().decoders[model.facts["family"]].matches(head)
        with pytest.raises(ModelError):
            _decoder(model, head, WarmUp(odd, lambda: iter([odd])))


def _warmed_up(model: Model) -> tuple[Head, WarmUp]:
    outputs = model.outputs_for(Picture.of(np.full((8, 8, 3), PADDING, np.uint8)))
    dtypes = tuple(each.dtype for each in model.backend.outputs)
    head = Head(model.feed.size, model.output_shapes, dtypes, len(model.labels) if model.labels else None, model.facts)
    return head, WarmUp(outputs, lambda: iter([outputs]))


def _decoder(model: Model, head: Head, warm_up: WarmUp) -> Decoder:
    family = Registry().decoders[model.facts["family"]]
    return family(head, warm_up, family.Options(**model.facts.get("decoder_options", {})))
