"""What plugins are written against: frames, results, errors, the five contracts and their hooks."""

from edgeinfer.api.backend import Backend, EngineInfo, EngineSetup, ModelFile, Session, import_engine
from edgeinfer.api.decoder import Decoder, Head, WarmUp
from edgeinfer.api.errors import (
    ConfigError,
    DeliveryError,
    DeviceUnavailableError,
    EdgeInferError,
    EngineUnavailableError,
    InputError,
    ModelError,
    RefusedError,
    RejectedError,
    SinkClosedError,
    UnavailableError,
    describe,
    how_to_set,
    suggest,
)
from edgeinfer.api.frames import Capture, Damage, Frame, Picture
from edgeinfer.api.geometry import Point, Polygon
from edgeinfer.api.hooks import hookimpl
from edgeinfer.api.node import Node
from edgeinfer.api.plugin import (
    ExistingFile,
    Fraction,
    LocalPath,
    OneOrMore,
    Plugin,
    PluginOptions,
    Seconds,
    base_folder,
)
from edgeinfer.api.results import FRAME, Classes, ClassScore, Detection, Detections, Embedding, Gate, Json, Result
from edgeinfer.api.secrets import mask_addresses, public_address
from edgeinfer.api.sink import Message, Sink, SinkContext
from edgeinfer.api.source import Captures, Source
from edgeinfer.api.tensors import OPEN, Array, Quantization, Shape, Size, TensorSpec, format_shapes

__all__ = [
    "FRAME",
    "OPEN",
    "Array",
    "Backend",
    "Capture",
    "Captures",
    "ClassScore",
    "Classes",
    "ConfigError",
    "Damage",
    "Decoder",
    "DeliveryError",
    "Detection",
    "Detections",
    "DeviceUnavailableError",
    "EdgeInferError",
    "Embedding",
    "EngineInfo",
    "EngineSetup",
    "EngineUnavailableError",
    "ExistingFile",
    "Fraction",
    "Frame",
    "Gate",
    "Head",
    "InputError",
    "Json",
    "LocalPath",
    "Message",
    "ModelError",
    "ModelFile",
    "Node",
    "OneOrMore",
    "Picture",
    "Plugin",
    "PluginOptions",
    "Point",
    "Polygon",
    "Quantization",
    "RefusedError",
    "RejectedError",
    "Result",
    "Seconds",
    "Session",
    "Shape",
    "Sink",
    "SinkClosedError",
    "SinkContext",
    "Size",
    "Source",
    "TensorSpec",
    "UnavailableError",
    "WarmUp",
    "base_folder",
    "describe",
    "format_shapes",
    "hookimpl",
    "how_to_set",
    "import_engine",
    "mask_addresses",
    "public_address",
    "suggest",
]
