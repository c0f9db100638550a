"""LiteRT or tflite-runtime: the CPU through XNNPACK, and external delegates such as the Edge TPU's."""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import numpy as np
from pydantic import Field

from edgeinfer.api import (
    Array,
    Backend,
    DeviceUnavailableError,
    EngineInfo,
    EngineSetup,
    ModelError,
    ModelFile,
    PluginOptions,
    Quantization,
    Session,
    TensorSpec,
    how_to_install,
    import_engine,
)

_EDGE_TPU_LIBRARY = "libedgetpu.so.1"
_EDGE_TPU_OP = "edgetpu-custom-op"
_TRIAL_SECONDS = 60
_TRIAL = """
import importlib, json, sys
module, library, options, model = sys.argv[1:]
lite = importlib.import_module(module)
try:
    delegate = lite.load_delegate(library, json.loads(options))
    if model:
        lite.Interpreter(model, experimental_delegates=[delegate]).allocate_tensors()
except Exception as error:
    print(" ".join(str(error).split()))
    sys.exit(1)
"""


class TfLiteOptions(PluginOptions):
    delegate: str | None = Field(
        default=None, description="The shared library of an external TFLite delegate, by name or absolute path."
    )
    delegate_options: dict[str, str] = Field(
        default={}, description="Settings that are passed unchanged to the delegate."
    )


class TfLite(Backend):
    name = "tflite"
    Options = TfLiteOptions
    formats = ("tflite",)
    devices = ("cpu", "edgetpu", "delegate")
    priority = 20
    distributions = ("ai-edge-litert", "tflite-runtime")
    _in_use: ClassVar[WeakValueDictionary[tuple[str, str], Any]] = WeakValueDictionary()
    """Loaded delegates. Only one process can open an Edge TPU, so a second trial in a child process would fail."""

    def __init__(self, file: ModelFile, setup: EngineSetup, options: TfLiteOptions) -> None:
        self._lite = _import()
        self._file, self._setup = file, setup
        self.device = _choose_device(file, setup.device, options)
        self.precision = file.precision
        self._delegates = [] if self.device == "cpu" else [self._load_delegate(options)]
        self._first = self._interpreter()
        self._first_lock = threading.Lock()
        self._first_taken = False
        self.inputs = tuple(_spec(each, "shape") for each in self._first.get_input_details())
        self.outputs = tuple(_spec(each, "shape") for each in self._first.get_output_details())

    @classmethod
    def probe(cls) -> EngineInfo:
        lite = _import()
        devices = ("cpu",) if _trial(lite, _EDGE_TPU_LIBRARY, {}, "") else ("cpu", "edgetpu")
        return EngineInfo(_runtime(lite)[1], devices)

    def open_session(self) -> Session:
        # An interpreter serves one call at a time. An accelerator is one device, so its sessions take turns.
        if self._delegates or not self._first_taken:
            interpreter, lock = self._first, self._first_lock
            self._first_taken = True
        else:
            interpreter, lock = self._interpreter(), threading.Lock()
        feeds = [each["index"] for each in interpreter.get_input_details()]
        fetches = [each["index"] for each in interpreter.get_output_details()]

        def run(inputs: Sequence[Array]) -> list[Array]:
            with lock:
                for index, array in zip(feeds, inputs, strict=True):
                    interpreter.set_tensor(index, array)
                interpreter.invoke()
                return [interpreter.get_tensor(index) for index in fetches]

        return run

    def _interpreter(self) -> Any:
        try:
            # Pass the bytes: a path would be memory-mapped, and replacing the file would crash the daemon.
            interpreter = self._lite.Interpreter(
                model_content=self._file.path.read_bytes(),
                num_threads=self._setup.threads,
                experimental_delegates=self._delegates,
            )
            for each in interpreter.get_input_details():
                shape = self._setup.fix_shape(_spec(each, "shape_signature"))
                if shape != tuple(each["shape"]):
                    interpreter.resize_tensor_input(each["index"], shape)
            interpreter.allocate_tensors()
        except (RuntimeError, ValueError) as error:
            reason = " ".join(str(error).split())[:300].rstrip(".")
            raise ModelError(
                f"TFLite can't load it ({reason}). Upgrade ai-edge-litert, or export it with built-in ops only"
            ) from None
        return interpreter

    def _load_delegate(self, options: TfLiteOptions) -> Any:
        library = options.delegate or _EDGE_TPU_LIBRARY
        kind, _, index = self.device.partition(":")
        settings = ({"device": f":{index}"} if index else {}) | options.delegate_options
        key = library, json.dumps(settings, sort_keys=True)
        if delegate := self._in_use.get(key):
            return delegate
        if trouble := _trial(self._lite, library, settings, str(self._file.path)):
            if kind == "edgetpu":
                raise DeviceUnavailableError(
                    f"it is compiled for an Edge TPU, and none can be used ({trouble}). Plug one in and install "
                    f"a libedgetpu of the same TensorFlow version as {' '.join(_runtime(self._lite))}. Google's builds "
                    "are too old; newer ones are at https://github.com/feranick/libedgetpu/releases. "
                    "Or use the model's uncompiled file"
                )
            raise DeviceUnavailableError(
                f"the delegate {library} can't be used ({trouble}). Check its path and its device, and that "
                "it was built for this runtime"
            )
        self._in_use[key] = delegate = self._lite.load_delegate(library, settings)
        return delegate


def _import() -> Any:
    return import_engine("ai_edge_litert.interpreter", "tflite_runtime.interpreter", install=how_to_install("tflite"))


def _runtime(lite: Any) -> tuple[str, str]:
    """Its package's name and version."""
    package = lite.__name__.partition(".")[0]
    return package, getattr(sys.modules[package], "__version__", "")


def _choose_device(file: ModelFile, wanted: str, options: TfLiteOptions) -> str:
    compiled = _EDGE_TPU_OP in file.custom_ops
    needed = "edgetpu" if compiled else "delegate" if options.delegate else "cpu"
    kind = wanted.partition(":")[0]
    if kind in ("auto", needed):
        return needed if kind == "auto" else wanted
    if compiled:
        raise ModelError("it is compiled for an Edge TPU and runs on nothing else; use the uncompiled file")
    if kind == "edgetpu":
        raise ModelError("it would run on the CPU, as it isn't compiled for an Edge TPU; run edgetpu_compiler on it")
    raise ModelError("device delegate and `backend_options: {delegate: LIBRARY}` go together; set both or neither")


def _trial(lite: Any, library: str, options: dict[str, str], model: str) -> str | None:
    """Returns why a delegate fails, or None. It runs in a child process, because a mismatched delegate can segfault."""
    command = [sys.executable, "-c", _TRIAL, lite.__name__, library, json.dumps(options), model]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=_TRIAL_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it hung for {_TRIAL_SECONDS} s"
    if done.returncode < 0:
        return f"it crashed with signal {-done.returncode}"
    return (done.stdout.strip() or "it failed to start") if done.returncode else None


def _spec(details: dict[str, Any], shape_key: str) -> TensorSpec:
    spec = TensorSpec(details["name"], tuple(details[shape_key].tolist()), np.dtype(details["dtype"]))
    scales, zero_points = (details["quantization_parameters"][key] for key in ("scales", "zero_points"))
    if len(scales) > 1:
        raise ModelError(f"{spec.name} is quantised per channel; export it with one scale for each input and output")
    if len(scales) and scales[0] and spec.dtype.kind in "iu":
        return replace(spec, quantization=Quantization(float(scales[0]), int(zero_points[0])))
    return spec
