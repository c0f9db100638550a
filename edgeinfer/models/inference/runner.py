"""A backend's tensors as real numbers, with a session for each caller."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from edgeinfer.api import Array, Backend, EdgeInferError, ModelError, Quantization, Session, TensorSpec, describe
from edgeinfer.models.inference.engines import closed_on_error
from edgeinfer.models.inference.extra_inputs import ExtraInputs
from edgeinfer.models.metadata.options import ExtraInput
from edgeinfer.models.store.files import StoredModel

log = logging.getLogger(__name__)


class Runner:
    """Safe to call from several threads. Dequantisation is written here, once for all engines."""

    def __init__(
        self,
        backend: Backend,
        info: StoredModel,
        extra_inputs: Mapping[str, ExtraInput],
        constants: Mapping[str, float] = MappingProxyType({}),
    ) -> None:
        """The runner owns the backend, and closes it on `close` or when it is garbage-collected."""
        self._close_backend = weakref.finalize(self, _close, backend)
        self._close_backend.atexit = False  # Other threads may still be in the engine then.
        self._lock = threading.Lock()
        self._idle: list[Session] = []
        self._running, self.is_closed = 0, False
        inputs = _with_scales(backend.inputs, info.input_quantization)
        self.constants = {
            spec.name: as_stored(np.full(spec.shape, constants[spec.name]), spec)
            for spec in inputs
            if spec.name in constants
        }
        """By name: the inputs that are the same for every picture."""
        self._constants_at = [(n, self.constants[spec.name]) for n, spec in enumerate(inputs) if spec.name in constants]
        inputs = [spec for spec in inputs if spec.name not in constants]
        with closed_on_error(self):
            self._extras_at = _place_of_extras(inputs, extra_inputs)
        self._extras_spec = None if self._extras_at is None else inputs.pop(self._extras_at)
        self._example = ExtraInputs(extra_inputs, {}).example()
        self.backend = backend
        self.input = inputs[0]
        self._outputs = _with_scales(backend.outputs, info.output_quantization)

    def close(self) -> None:
        """A run that is under way finishes first, and closes the backend then."""
        with self._lock:
            self.is_closed = True
            if self._running:
                return
            self._idle.clear()
        self._close_backend()

    @contextmanager
    def outputs(self, tensor: Array, extras: Array | None = None) -> Iterator[list[Array]]:
        """float32 outputs for one picture. They may be the engine's own memory, valid only inside this block."""
        with self._run(tensor, extras) as outputs:
            # A model that was exported for a larger batch has the picture in its first place.
            yield [each[:1] if each.shape[:1] == tensor.shape[:1] else each for each in outputs]

    @contextmanager
    def batch_outputs(self, tensor: Array, count: int, extras: Array | None = None) -> Iterator[list[list[Array]]]:
        """Like `outputs`, for each of the first `count` pictures."""
        with self._run(tensor[:count] if self.backend.any_batch else tensor, extras) as outputs:
            yield [[each[slot : slot + 1] for each in outputs] for slot in range(count)]

    @contextmanager
    def _run(self, tensor: Array, extras: Array | None) -> Iterator[list[Array]]:
        inputs = [tensor]
        if self._extras_at is not None and self._extras_spec:
            row = as_stored(self._example if extras is None else extras, self._extras_spec)
            inputs.insert(self._extras_at, np.tile(row, (len(tensor), 1)))
        for place, constant in self._constants_at:
            inputs.insert(place, constant.repeat(len(tensor), axis=0) if self.backend.any_batch else constant)
        with self._lock:
            if self.is_closed:
                raise ModelError("the model has been closed; load it again")
            session = self._idle.pop() if self._idle else self.backend.open_session()
            self._running += 1
        try:
            yield [self._real(*pair) for pair in zip(_call(session, inputs), self._outputs, strict=True)]
        finally:
            with self._lock:
                self._idle.append(session)
                self._running -= 1
            if self.is_closed:
                self.close()

    def copied_outputs(self, tensor: Array, extras: Array | None = None) -> list[Array]:
        with self.outputs(tensor, extras) as outputs:
            return [output.copy() for output in outputs]

    def _real(self, output: Array, spec: TensorSpec) -> Array:
        if not (isinstance(output, np.ndarray) and output.dtype.kind in "biuf"):
            raise ModelError(f"its output {spec.name} is not a tensor of numbers; export it with plain tensors")
        if spec.quantization is None:
            return output.astype(np.float32, copy=False)
        real = output.astype(np.float32)  # Widened first: in int8, 127 - (-128) is -1.
        real -= spec.quantization.zero_point
        real *= spec.quantization.scale
        return real


def _close(backend: Backend) -> None:
    try:
        backend.close()
    except Exception as error:
        log.warning("the backend %s failed to close: %s", backend.name, describe(error))


def _call(session: Session, inputs: Sequence[Array]) -> list[Array]:
    try:
        return session(inputs)
    except EdgeInferError:
        raise
    except Exception as error:
        raise ModelError(f"the engine failed to run it ({describe(error)[:300]})") from error


def _place_of_extras(inputs: Sequence[TensorSpec], declared: Mapping[str, ExtraInput]) -> int | None:
    """The index of the extra-inputs tensor. Converters reorder inputs, so it is found by its shape."""
    places = [n for n, spec in enumerate(inputs) if spec.shape[1:] == (len(declared),)]
    if declared and (len(inputs), len(places)) != (2, 1):
        raise ModelError(f"extra_inputs calls for a second input [1,{len(declared)}], which it lacks; correct the key")
    if not declared and len(inputs) != 1:
        names = ", ".join(spec.name for spec in inputs)
        raise ModelError(f"it has the inputs {names}, and can only be given a picture; export it with one")
    return places[0] if declared else None


def as_stored(values: Array, spec: TensorSpec) -> Array:
    if spec.quantization:
        limits = np.iinfo(spec.dtype)
        values = np.rint(values / spec.quantization.scale + spec.quantization.zero_point).clip(limits.min, limits.max)
    return values.astype(spec.dtype)


def _with_scales(specs: Sequence[TensorSpec], in_file: Sequence[Quantization | None]) -> list[TensorSpec]:
    if len(in_file) != len(specs):
        return list(specs)
    return [
        replace(spec, quantization=scales) if spec.dtype.kind in "iu" and not spec.quantization else spec
        for spec, scales in zip(specs, in_file, strict=True)
    ]
