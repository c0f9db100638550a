"""A wrapper for ncnn's `Net` that takes NumPy arrays and raises exceptions."""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from edgeinfer.api import Array, EngineUnavailableError, ModelError, how_to_install, import_engine

# Earlier releases hold the GIL while they run, and don't check a layer's settings.
_OLDEST = "1.0.20261020"
_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def import_ncnn() -> Any:
    with _little_spinning():
        ncnn = import_engine("ncnn", install=how_to_install("ncnn"))
    if (version := getattr(ncnn, "__version__", "")) < _OLDEST:
        raise EngineUnavailableError(f"ncnn {version} is older than {_OLDEST}. Upgrade it: {how_to_install('ncnn')}")
    return ncnn


@contextmanager
def _little_spinning() -> Iterator[None]:
    """ncnn's OpenMP threads would spin for milliseconds after each layer, on the core that a busy box needs.

    Its copy of libgomp reads the setting as it is loaded. A user's own setting stands.
    """
    is_ours = "ncnn" not in sys.modules and not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if is_ours:
        os.environ["GOMP_SPINCOUNT"] = "1000"
    try:
        yield
    finally:
        if is_ours:
            os.environ.pop("GOMP_SPINCOUNT", None)


class Network:
    """Safe to run from several threads. Its arrays are float32, and have no batch axis."""

    def __init__(self, graph: str, weights: Path, *, threads: int, half: bool) -> None:
        self._ncnn = import_ncnn()
        self._net = self._ncnn.Net()
        options = self._net.opt  # Set before loading, since each layer copies the options.
        options.num_threads = threads
        options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = half
        if self._net.load_param_mem(graph):
            raise ModelError("ncnn can't read its layers; upgrade ncnn, or convert the model again")
        with weights.open("rb") as file:
            self._load_weights(file)

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> list[Array]:
        """Any blobs may be given and asked for. Only the layers between them run."""
        with self._net.create_extractor() as extractor:
            for name, array in inputs.items():
                # A Mat only borrows an array's memory and ignores its strides, and layers work in place.
                contiguous = np.ascontiguousarray(array, np.float32)
                extractor.input(name, self._ncnn.Mat(contiguous).clone())
            return [_extract(extractor, name) for name in outputs]

    def _load_weights(self, file: BufferedReader) -> None:
        """Each layer reads its weights in turn, so a matching file ends exactly where the last layer's weights do."""
        missing = 0

        def read(_: object, target: object, size: int) -> int:
            nonlocal missing
            count = file.readinto((ctypes.c_char * size).from_address(_address_in(target, None)))
            missing += size - count
            return count

        failed = self._net.load_model(type("Reader", (self._ncnn.DataReader,), {"read": read})())
        if failed or missing or file.read(1):
            fault = "is cut short, or is" if missing else "is damaged, or is" if failed else "is too long, so it is"
            raise ModelError(f"its .bin file {fault} that of another model; copy both files again, from one export")


def _extract(extractor: Any, name: str) -> Array:
    status, blob = extractor.extract(name)
    if status or blob.empty():
        raise ModelError(f"ncnn failed to compute the blob {name}")
    return np.ascontiguousarray(blob.numpy())
