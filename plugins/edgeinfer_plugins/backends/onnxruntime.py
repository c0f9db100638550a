"""ONNX Runtime: the CPU, and CUDA and TensorRT where its GPU build is installed."""

from __future__ import annotations

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from edgeinfer.api import (
    OPEN,
    Array,
    Backend,
    DeviceUnavailableError,
    EngineInfo,
    EngineSetup,
    ModelError,
    ModelFile,
    PluginOptions,
    Session,
    TensorSpec,
    import_engine,
)
from edgeinfer_plugins.backends import nvidia
from edgeinfer_plugins.formats.onnx_outputs import runnable

log = logging.getLogger(__name__)

_PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
_NUMPY_NAMES = {"float": "float32", "double": "float64"}
_ERRORS_ONLY = 3


class OnnxRuntime(Backend):
    name = "onnxruntime"
    formats = ("onnx",)
    devices = ("cpu", "cuda", "tensorrt", "gpu")
    priority = 30
    distributions = ("onnxruntime", "onnxruntime-gpu")
    compiles_for = ("tensorrt",)

    def __init__(self, file: ModelFile, setup: EngineSetup, options: PluginOptions) -> None:
        self._ort = _import()
        self._file, self._setup = file, setup
        if setup.device == "auto":
            self._session = self._open_best()
        else:
            self._session = self._open(setup.device.replace("gpu", "cuda"))
        declared = list(map(_spec, self._session.get_inputs()))
        # TensorRT would build an engine for each size.
        is_flexible = not self.device.startswith("tensorrt")
        self.any_batch = is_flexible and all(spec.shape[:1] == (OPEN,) for spec in declared)
        self.any_size = is_flexible and any(OPEN in (setup.open_shape or setup.fix_shape)(spec) for spec in declared)
        self.inputs = tuple(replace(spec, shape=setup.fix_shape(spec)) for spec in declared)
        self.outputs = tuple(map(_spec, self._session.get_outputs()))

    @classmethod
    def probe(cls) -> EngineInfo:
        ort = _import()
        # A build lists its providers whether or not they can load, so each is tried on a sample of its own.
        sample = ModelFile(Path(ort.__file__).with_name("datasets") / "mul_1.onnx", "onnx")
        unusable = {}
        for device in _built_for(ort):
            try:
                if device != "cpu" and sample.path.exists():
                    cls(sample, EngineSetup(lambda spec: spec.shape, device), PluginOptions())
            except DeviceUnavailableError as error:
                unusable[device] = str(error)
        usable = tuple(each for each in _built_for(ort) if each not in unusable)
        return EngineInfo(ort.__version__, usable, unusable, {"tensorrt": ("f16",)})

    @classmethod
    def compiler_version(cls) -> str:
        return nvidia.tensorrt_version()

    def open_session(self) -> Session:
        # ONNX Runtime takes concurrent calls, so the workers share one copy of the weights.
        names = [spec.name for spec in self.inputs]

        def run(inputs: Sequence[Array]) -> list[Array]:
            return list(self._session.run(None, dict(zip(names, inputs, strict=True))))

        return run

    def _open_best(self) -> Any:
        if "cuda" in _built_for(self._ort):
            try:
                return self._open("cuda")
            except DeviceUnavailableError as error:
                log.warning("using the CPU, because %s", error)
        return self._open("cpu")

    def _open(self, device: str) -> Any:
        kind, _, index = device.partition(":")
        if kind not in _built_for(self._ort):
            raise DeviceUnavailableError(
                f"{device} needs ONNX Runtime's GPU build. Install onnxruntime-gpu in place of onnxruntime, "
                "or use device cpu"
            )
        half = kind == "tensorrt" and self._setup.precision == "f16"
        providers: list[Any] = [_PROVIDERS["cpu"]]
        if kind != "cpu":
            # TF32, the default on recent cards, is not the f32 that we report.
            providers.insert(0, (_PROVIDERS["cuda"], {"device_id": index or 0, "use_tf32": 0}))
            if hasattr(self._ort, "preload_dlls"):  # Finds CUDA and cuDNN where pip installed them.
                self._ort.preload_dlls()
        if kind == "tensorrt":
            settings: dict[str, Any] = {"device_id": index or 0, "trt_fp16_enable": half}
            if self._setup.cache:
                settings |= {"trt_engine_cache_enable": True, "trt_engine_cache_path": str(self._setup.cache)}
            providers.insert(0, (_PROVIDERS[kind], settings))
        try:
            session = self._create(providers)
        except Exception as error:  # Its errors share no base class.
            if kind == "cpu":
                raise ModelError(_explain(error)) from None
            self._open("cpu")  # Raises the better error if the fault lies in the file.
            raise _unavailable(device, _reason(error)) from None
        # A provider whose libraries are missing is only logged, and left out.
        if session.get_providers()[0] != _PROVIDERS[kind]:
            raise _unavailable(device, "its libraries failed to load")
        self.device, self.precision = device, "f16" if half else self._file.precision
        return session

    def _create(self, providers: list[Any]) -> Any:
        settings = self._ort.SessionOptions()
        # The calling threads work too, and the sessions share one pool of helpers.
        settings.intra_op_num_threads = (self._setup.threads - 1) * self._setup.sessions + 1
        settings.inter_op_num_threads = 1
        settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # Without this, 8-bit products overflow on x86 processors that lack VNNI.
        settings.add_session_config_entry("session.x64quantprecision", "1")
        # A memory pattern allocates a second block of memory, and makes later runs no faster.
        settings.enable_mem_pattern = False
        settings.log_severity_level = _ERRORS_ONLY
        # Weights in files of their own are otherwise mapped, and would change if a new model were copied over them.
        weights = {str(path.relative_to(self._file.path.parent)): path.read_bytes() for path in self._file.companions}
        if weights and (add := getattr(settings, "add_external_initializers_from_files_in_memory", None)):
            add(list(weights), list(weights.values()), list(map(len, weights.values())))
        session = self._ort.InferenceSession(runnable(self._file), settings, providers, enable_fallback=0)
        session.disable_fallback()  # Older releases ignore the keyword.
        return session


def _import() -> Any:
    return import_engine("onnxruntime", install="pip install --force-reinstall onnxruntime")


def _built_for(ort: Any) -> list[str]:
    return [device for device, provider in _PROVIDERS.items() if provider in ort.get_available_providers()]


def _spec(tensor: Any) -> TensorSpec:
    found = re.fullmatch(r"tensor\((\w+)\)", tensor.type)
    try:
        dtype = np.dtype(_NUMPY_NAMES.get(found[1], found[1]) if found else tensor.type)
    except TypeError:
        raise ModelError(f"{tensor.name} is a {tensor.type}; export the model with plain tensors") from None
    return TensorSpec(tensor.name, tuple(n if isinstance(n, int) and n > 0 else OPEN for n in tensor.shape), dtype)


def _unavailable(device: str, reason: str) -> DeviceUnavailableError:
    fix = nvidia.likely_fix(getattr(_import(), "cuda_version", None) or "")
    return DeviceUnavailableError(f"{device} can't be used: {reason}. {fix}, or use device cpu")


def _explain(error: Exception) -> str:
    reason = _reason(error)
    if re.search(r"IR version|[Oo]pset", reason):
        return f"it is newer than this ONNX Runtime ({reason}). Upgrade onnxruntime, or export with an older opset"
    if re.search("bad_alloc|Failed to allocate memory", reason):
        return "there is not enough memory to load it; use fewer or smaller models, or allow more memory"
    return f"ONNX Runtime can't load it ({reason}). Export it again, or try another backend"


def _reason(error: Exception) -> str:
    """The error's text, without C++ file names and signatures."""
    text = " ".join(str(error).split()).rpartition(" failed:")[2]
    return re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ :|\S+\.(?:cc|h):\d+ .*?\)(?: \[with .*?\])?", "", text).strip(
        " ."
    )[:400]
