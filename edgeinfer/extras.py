"""Naming the extra that a command or a module lacks, before any import fails."""

from __future__ import annotations

from importlib.util import find_spec

_MODULES = {
    "contracts": ("pytest", "onnx"),
    "optimize": ("onnx",),
    "sklearn": ("sklearn", "skl2onnx", "onnx"),
    "train": ("torch", "torchvision", "timm", "onnx", "onnxscript", "matplotlib", "safetensors"),
}


def require_extra(extra: str) -> None:
    from edgeinfer.api.errors import EdgeInferError, how_to_install

    if missing := [module for module in _MODULES[extra] if find_spec(module) is None]:
        raise EdgeInferError(f"{missing[0]} is not installed. Install it: {how_to_install(extra)}")
