"""What plugins are written against: frames, results, errors, the contracts and their hooks."""

from edgeinfer.api.addresses import address_credentials, public_address, split_address
from edgeinfer.api.backend import Backend, EngineInfo, EngineSetup, Session, import_engine
from edgeinfer.api.cadence import Cadence
from edgeinfer.api.decoder import Decoder, Head, HeadRewrites, WarmUp
from edgeinfer.api.errors import (
    ConfigError,
    DeliveryError,
    DeviceUnavailableError,
    EdgeInferError,
    EngineUnavailableError,
    InputError,
    LoginError,
    ModelError,
    RefusedError,
    RejectedError,
    SinkClosedError,
    UnavailableError,
    describe,
    how_to_install,
    how_to_set,
    suggest,
)
from edgeinfer.api.format import Format, Metadata, ModelFile, ModelInfo
from edgeinfer.api.frames import Capture, Damage, Frame, Picture
from edgeinfer.api.geometry import Point, Polygon
from edgeinfer.api.hooks import hookimpl
from edgeinfer.api.node import Input, Memory, Node
from edgeinfer.api.packets import Packet, PacketStream
from edgeinfer.api.plugin import (
    ClassNames,
    ExistingFile,
    Fraction,
    LocalPath,
    OneOrMore,
    PerSource,
    Plugin,
    PluginOptions,
    Seconds,
    base_folder,
)
from edgeinfer.api.results.anomaly import Anomaly
from edgeinfer.api.results.canvas import Canvas, Color, class_color
from edgeinfer.api.results.classes import Classes, ClassScore
from edgeinfer.api.results.columns import Column, Corners, Points
from edgeinfer.api.results.detections import Detection, Detections, Tracking
from edgeinfer.api.results.embedding import Embedding
from edgeinfer.api.results.keypoints import Keypoints
from edgeinfer.api.results.masks import Mask, Masks
from edgeinfer.api.results.result import (
    ANY,
    FRAME,
    Event,
    Gate,
    Json,
    Measure,
    Outline,
    Reading,
    Result,
    TableRow,
    Vote,
)
from edgeinfer.api.results.selection import Postprocessing, Selection
from edgeinfer.api.results.text import Text
from edgeinfer.api.results.transform import Transform
from edgeinfer.api.sink import Message, Observation, Sink, SinkContext
from edgeinfer.api.source import Captures, Source
from edgeinfer.api.stillness import Stillness
from edgeinfer.api.tensors import OPEN, Array, Quantization, Shape, Size, TensorSpec, format_shapes

__all__ = [
    "ANY",
    "FRAME",
    "OPEN",
    "Anomaly",
    "Array",
    "Backend",
    "Cadence",
    "Canvas",
    "Capture",
    "Captures",
    "ClassNames",
    "ClassScore",
    "Classes",
    "Color",
    "Column",
    "ConfigError",
    "Corners",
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
    "Event",
    "ExistingFile",
    "Format",
    "Fraction",
    "Frame",
    "Gate",
    "Head",
    "HeadRewrites",
    "Input",
    "InputError",
    "Json",
    "Keypoints",
    "LocalPath",
    "LoginError",
    "Mask",
    "Masks",
    "Measure",
    "Memory",
    "Message",
    "Metadata",
    "ModelError",
    "ModelFile",
    "ModelInfo",
    "Node",
    "Observation",
    "OneOrMore",
    "Outline",
    "Packet",
    "PacketStream",
    "PerSource",
    "Picture",
    "Plugin",
    "PluginOptions",
    "Point",
    "Points",
    "Polygon",
    "Postprocessing",
    "Quantization",
    "Reading",
    "RefusedError",
    "RejectedError",
    "Result",
    "Seconds",
    "Selection",
    "Session",
    "Shape",
    "Sink",
    "SinkClosedError",
    "SinkContext",
    "Size",
    "Source",
    "Stillness",
    "TableRow",
    "TensorSpec",
    "Text",
    "Tracking",
    "Transform",
    "UnavailableError",
    "Vote",
    "WarmUp",
    "address_credentials",
    "base_folder",
    "class_color",
    "describe",
    "format_shapes",
    "hookimpl",
    "how_to_install",
    "how_to_set",
    "import_engine",
    "public_address",
    "split_address",
    "suggest",
]
