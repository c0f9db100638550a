"""One tensor of a model, worked out for pictures or for rows of numbers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edgeinfer.api import OPEN, Array, InputError, Metadata, ModelError, Shape, TensorSpec, format_shapes
from edgeinfer.models.inference.engines import Budget, candidates, most_telling, open_backend
from edgeinfer.models.inference.model import Model
from edgeinfer.models.inference.runner import Runner, as_stored
from edgeinfer.models.load import check_options, find_model, load_model, open_model, refusals_naming
from edgeinfer.models.metadata.card import card_values
from edgeinfer.models.metadata.facts import OPTION, Facts
from edgeinfer.models.metadata.preprocessing import fix_shape
from edgeinfer.registry import Registry
from edgeinfer.sklearn.cut import Wanted, cut
from edgeinfer.vision.pictures import as_picture

_FEEDING_KEYS = ("input_size", "layout", "resize", "crop_fraction", "color", "normalize", "extra_inputs")


class Extractor:
    def __init__(self, model: str | os.PathLike[str] | bytes, output: Wanted, options: Mapping[str, Any]) -> None:
        self._scratch, self._registry = TemporaryDirectory(), Registry()
        if isinstance(model, bytes):
            (path := Path(self._scratch.name, "model")).write_bytes(model)
            model = path
        self._options = check_options(options)
        found = find_model(os.fspath(model), self._options, self._registry, Path())
        with refusals_naming(found.reference):
            pairs = sorted(
                candidates(found.files, self._options, self._registry), key=lambda each: not found.is_meant(each)
            )
            self._found = replace(found, files=[pairs[0].info])
            self.file = pairs[0].info.file.path
            if output is not None or pairs[0].info.file.format == "onnx":
                self.file = cut(pairs[0].info.file, output, Path(self._scratch.name))

    def transform(self, rows: Any) -> Array:
        if isinstance(rows, str | os.PathLike):
            raise InputError("expected several pictures or rows; put this one in a list")
        if not len(rows):
            raise InputError("there is nothing to transform; give at least one picture or row")
        items = list(rows.to_numpy() if hasattr(rows, "to_numpy") else rows)
        first = items[0]
        is_array = isinstance(first, np.ndarray | list | tuple)
        is_picture = not is_array or (getattr(first, "dtype", None) == np.uint8 and np.ndim(first) > 1)
        return np.stack(list(self._of_pictures(items) if is_picture else self._of_tensors(items)))

    @cached_property
    def for_pictures(self) -> Model:
        """The cut model, with the whole model's preprocessing, which may come from its family or metadata."""
        whole = open_model(self._found, self._registry, Budget.for_one())
        if self.file == whole.file.path:
            return whole
        fed = {key: value for key, value in card_values(whole.facts).items() if key in _FEEDING_KEYS}
        engine = {
            "backend": whole.backend.name,
            **self._options.model_dump(include={"device", "precision", "threads", "values", "backend_options"}),
        }
        return load_model(
            str(self.file), check_options(fed | engine | {"family": "embedding"}), self._registry, Budget.for_one()
        )

    def _of_pictures(self, pictures: Iterable[Any]) -> Iterable[Array]:
        for each in pictures:
            with as_picture(each) as picture:
                yield self.for_pictures.outputs_for(picture)[0].ravel()

    def _of_tensors(self, rows: Iterable[Any]) -> Iterable[Array]:
        spec = self._runner.input
        for row in map(np.asarray, rows):
            if row.shape not in (spec.shape[1:], (np.prod(spec.shape[1:]),)):
                raise InputError(
                    f"the model takes rows of {format_shapes(spec.shape[1:])}, and this is {format_shapes(row.shape)}; "
                    "give rows of that shape, or pictures as paths, Pillow images or arrays of uint8"
                )
            tensor = np.repeat(as_stored(row, spec).reshape(1, *spec.shape[1:]), spec.shape[0], axis=0)
            yield self._runner.copied_outputs(tensor)[0].ravel()

    @cached_property
    def _runner(self) -> Runner:
        def one_row(spec: TensorSpec) -> Shape:
            if len(spec.shape) == 4 and OPEN in spec.shape[1:]:
                return fix_shape(spec, Facts([Metadata(OPTION, self._options.stated()), self._found.location.card]))
            return tuple(1 if each == OPEN else each for each in spec.shape)

        failures = []
        found = find_model(str(self.file), self._options, self._registry, Path())
        with refusals_naming(self._found.reference):
            for each in candidates(found.files, self._options, self._registry):
                try:
                    backend = open_backend(each.engine, each.info.file, self._options, Budget.for_one(), one_row)
                except ModelError as error:
                    failures.append(error)
                else:
                    return Runner(backend, each.info, {})
            raise most_telling(failures)
