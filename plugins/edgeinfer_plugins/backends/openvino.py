"""OpenVINO: the CPU, and Intel's GPUs and NPUs. It reads IR, ONNX and TFLite files."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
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
    how_to_install,
    import_engine,
)
from edgeinfer_plugins.formats.onnx_outputs import runnable

_CAPABILITIES = {"f32": "FP32", "f16": "FP16", "bf16": "BF16"}


class OpenVino(Backend):
    name = "openvino"
    formats = ("openvino", "onnx", "tflite")
    devices = ("cpu", "gpu", "npu")
    priority = 10
    distributions = ("openvino",)

    def __init__(self, file: ModelFile, setup: EngineSetup, options: PluginOptions) -> None:
        self._ov = _import()
        core = self._ov.Core()
        core.set_property({"ENABLE_MMAP": False})  # Otherwise overwriting the file would change the running model.
        self.device = "cpu" if setup.device == "auto" else setup.device
        target = _find(core, self.device)
        arithmetic = _arithmetic(core, target, setup.precision)
        try:
            model = core.read_model(runnable(file))
            self.inputs = tuple(replace(spec, shape=setup.fix_shape(spec)) for spec in map(_spec, model.inputs))
            if any(port.partial_shape.is_dynamic for port in model.inputs):  # Fixed shapes run faster.
                # An NPU takes no open shape, and a GPU compiles kernels for each size.
                shape_of = setup.open_shape if setup.open_shape and target == "CPU" else setup.fix_shape
                shapes = [list(shape_of(_spec(port))) for port in model.inputs]
                self.any_size = any(OPEN in shape for shape in shapes)
                model.reshape(dict(enumerate(shapes)))
            settings = _settings(target, arithmetic, setup)
            overflows = target == "CPU" and (file.format, file.precision) == ("tflite", "int8") and _integers_overflow()
            if overflows:
                settings["LP_TRANSFORMS_MODE"] = "NO"  # It rounds as the file says, and multiplies in float.
            if overflows or (target == "CPU" and file.precision != "int8"):
                _unpack_weights(model)
            self._compiled = core.compile_model(model, target, settings)
        except RuntimeError as error:
            raise ModelError(_explain(error, file)) from None
        self.outputs = tuple(map(_spec, self._compiled.outputs))
        used = arithmetic
        with suppress(RuntimeError):  # Not every device says.
            used = self._compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        # In a quantised model the setting governs only the layers that were left in float.
        self.precision = "int8" if file.precision == "int8" else used

    @classmethod
    def probe(cls) -> EngineInfo:
        ov = _import()
        core = ov.Core()
        lower = {name.lower().replace(".", ":"): _precisions(core, name)[1:] for name in core.available_devices}
        return EngineInfo(ov.__version__.partition("-")[0], tuple(lower), lower_precisions=lower)

    def open_session(self) -> Session:
        request = self._compiled.create_infer_request()

        def run(inputs: Sequence[Array]) -> list[Array]:
            request.infer(list(inputs), share_inputs=True, share_outputs=True)
            return [tensor.data for tensor in request.output_tensors]

        return run


def _import() -> Any:
    return import_engine("openvino", install=how_to_install("openvino"))


def _find(core: Any, device: str) -> str:
    target = device.upper().replace(":", ".")
    if target == "CPU":  # Listing the devices would load every driver.
        return target
    found = core.available_devices
    if not {target, f"{target}.0", target.removesuffix(".0")} & set(found):
        raise DeviceUnavailableError(
            f"OpenVINO finds no {device}, only {', '.join(found).lower()}. Install Intel's driver for it and "
            "join the render group, or use device cpu"
        )
    return target


def _precisions(core: Any, target: str) -> tuple[str, ...]:
    able = core.get_property(target, "OPTIMIZATION_CAPABILITIES")
    return tuple(name for name, capability in _CAPABILITIES.items() if capability in able)


def _arithmetic(core: Any, target: str, wanted: str) -> str:
    """The precision to compute in. OpenVINO's default is half precision where possible, so results vary by machine."""
    usable = _precisions(core, target)
    if wanted in ("auto", "int8"):
        return usable[0]
    if wanted not in usable:
        raise ModelError(f"this {target} can't compute in {wanted}; set precision to {' or '.join(usable)}")
    return wanted


def _integers_overflow() -> bool:
    """x86 processors without VNNI add two products in 16 bits. TFLite's weights overflow that, and objects are lost."""
    with suppress(OSError):
        processor = Path("/proc/cpuinfo").read_bytes()
        return b" sse2" in processor and b"_vnni" not in processor
    return False


def _unpack_weights(model: Any) -> None:
    """For a model that multiplies in float, but stores its weights as integers.

    OpenVINO 2026.5 computes such a model less exactly than in float, and with several streams often gives nonsense.
    Its own constant folding leaves the weights of a TFLite file packed.
    """
    from openvino import opset13

    for convert in (op for op in model.get_ops() if op.get_type_name() == "Convert"):
        stored, given = convert.input_value(0).get_node(), convert.output(0)
        is_packed = stored.get_type_name() == "Constant" and stored.get_element_type().to_string() in ("i8", "u8")
        if is_packed and given.get_element_type().is_real():
            given.replace(opset13.constant(stored.data.astype(given.get_element_type().to_dtype())).output(0))


def _settings(target: str, arithmetic: str, setup: EngineSetup) -> dict[str, Any]:
    settings: dict[str, Any] = {"INFERENCE_PRECISION_HINT": arithmetic}
    if target != "CPU":
        # A GPU would otherwise gather batches, and wait a second for each that a few cameras can't fill.
        hint = "LATENCY" if setup.sessions == 1 else "THROUGHPUT"
        return settings | {"PERFORMANCE_HINT": hint, "ALLOW_AUTO_BATCHING": False}
    return settings | {
        "NUM_STREAMS": str(setup.sessions),
        "INFERENCE_NUM_THREADS": setup.sessions * setup.threads,
        "ENABLE_CPU_PINNING": False,
        "ENABLE_HYPER_THREADING": True,
    }


def _spec(port: Any) -> TensorSpec:
    dimensions = port.partial_shape if port.partial_shape.rank.is_static else ()
    shape = tuple(each.get_length() if each.is_static else OPEN for each in dimensions)
    return TensorSpec(min(port.names, default=""), shape, np.dtype(port.element_type.to_dtype()))


def _explain(error: RuntimeError, file: ModelFile) -> str:
    lines = [line for line in str(error).splitlines() if line.strip()]
    reason = " ".join(line for line in lines if not line.startswith(("Exception from", "Check '", "FrontEnd API")))
    other = {"tflite": "Use backend tflite", "onnx": "Use backend onnxruntime"}
    fix = other.get(file.format, "Upgrade openvino, or convert the model again")
    return f"OpenVINO can't load it ({(reason or ' '.join(lines))[:300].rstrip('.')}). {fix}"
