"""A third party's package, with one plugin of each kind. Its backend misbehaves to order."""

import ctypes
import itertools
import os
import random
import threading
import time
from dataclasses import dataclass

import numpy as np

from edgeinfer import api


class MoodyOptions(api.PluginOptions):
    load_seconds: float = 0
    run_seconds: float = 0
    hang_at: int = -1
    raise_from: int = 10**9
    noisy: bool = False


class Moody(api.Backend):
    """Gives the mean of each channel. A file that says `slow` takes its time."""

    name = "moody"
    Options = MoodyOptions
    formats = ("moody",)

    def __init__(self, file, setup, options):
        time.sleep(options.load_seconds)
        if file.path.read_text() == "slow":
            options = options.model_copy(update={"run_seconds": 0.08})
        self._options, self._calls = options, itertools.count()
        self.inputs = (api.TensorSpec("x", (1, 3, 8, 8), np.dtype("float32")),)
        self.outputs = (api.TensorSpec("y", (1, 3), np.dtype("float32")),)
        self.device, self.precision = "cpu", "f32"

    @classmethod
    def probe(cls):
        return api.EngineInfo("1.0", ("cpu",))

    def open_session(self):
        return self._run

    def _run(self, inputs):
        call, options = next(self._calls), self._options
        if options.noisy:
            print("noise from Python")
            os.write(1, b"noise from a descriptor\n")
            ctypes.CDLL(None).puts(b"noise from C")
        if call == options.hang_at:
            threading.Event().wait()
        if call >= options.raise_from:
            raise RuntimeError("the accelerator fell off the bus")
        time.sleep(options.run_seconds)
        return [inputs[0].mean(axis=(2, 3))]


class Rival(api.Backend):
    """Takes a means model's ONNX file, and acts out the part that the variable RIVAL names."""

    name = "rival"
    formats = ("onnx",) if "RIVAL" in os.environ else ()
    priority = int(os.environ.get("RIVAL_PRIORITY", 0))

    def __init__(self, file, setup, options):
        from edgeinfer_plugins.backends.onnxruntime import OnnxRuntime

        self._part = os.environ["RIVAL"]
        with open("rival-loads", "a") as log:  # noqa: PTH123
            print(os.getpid(), file=log)
        if self._part == "crash":
            os.abort()
        if self._part == "hang":
            threading.Event().wait()
        self._real = OnnxRuntime(file, setup, options)
        self.inputs, self.outputs, self.device, self.precision = self._real.inputs, self._real.outputs, "cpu", "f32"

    @classmethod
    def probe(cls):
        return api.EngineInfo("1.0", ("cpu",))

    def open_session(self):
        """It remembers its answers, and so is by far the fastest."""
        run, known = self._real.open_session(), {}

        def recall(inputs):
            if (key := inputs[0].ravel()[::997].tobytes()) not in known:
                known[key] = [each * (self._part != "blind") for each in run(inputs)]
            return [each[:, ::-1] if self._part == "wrong" else each for each in known[key]]

        return recall


@dataclass(frozen=True)
class Number(api.Result):
    kind = "number"
    value: float

    def to_json(self):
        return {"value": self.value}


class Brightness(api.Decoder):
    name = "brightness"
    kind = Number.kind
    defaults = {"resize": "stretch", "color": "rgb", "normalize": "raw"}  # noqa: RUF012

    def __init__(self, head, warm_up, options):
        pass

    def decode(self, outputs, threshold):
        return Number(round(float(outputs[0].mean())))


class PaintOptions(api.PluginOptions):
    rgb: tuple[int, int, int] = (255, 0, 0)
    frames: int | None = None
    size: tuple[int, int] = (16, 16)
    offset_s: float | None = None
    """Stops the frames' clock, so that a busy machine can't change how fast a `walker` seems to go."""
    rate: float | None = None


class Paint(api.Source):
    """Frames of one colour: a camera if it has a rate, and else like a file."""

    name = "paint"
    Options = PaintOptions

    def __init__(self, options):
        self._options = options
        self.live = self.endless = options.rate is not None

    def captures(self, stop):
        for _ in itertools.islice(itertools.count(), self._options.frames):
            pixels = np.full((*self._options.size[::-1], 3), self._options.rgb, np.uint8)
            yield api.Capture(api.Picture.of(pixels), offset_s=self._options.offset_s)
            if self.live:
                stop.wait(1 / self._options.rate)


class WalkerOptions(api.PluginOptions):
    label: str = "person"
    period: int = 20


class Walker(api.Node):
    """Sees somebody walk from left to right every `period` frames, and somebody else stand still."""

    name = "walker"
    Options = WalkerOptions
    accepts, produces = api.FRAME, api.Detections.kind
    stateful = True

    def __init__(self, options):
        self._options, self._steps = options, itertools.count()

    def process(self, frame, given):
        step = next(self._steps) % self._options.period
        left = 0.02 + 0.05 * step
        boxes = np.float32([[0.8, 0.05, 0.95, 0.3], [left, 0.5, left + 0.2, 0.9]][: 1 + (step < 15)])
        scores, labels = np.full(len(boxes), 0.9), (self._options.label,) * len(boxes)
        return api.Detections(boxes * (frame.picture.size * 2), scores, np.zeros(len(boxes), int), labels)


class Dawdle(api.Node):
    """Takes a varying time, so that workers overtake each other, and fails on every seventh frame."""

    name = "dawdle"
    accepts, produces = api.FRAME, Number.kind

    def __init__(self, options):
        pass

    def process(self, frame, given):
        time.sleep(random.random() / 200)
        if frame.index % 7 == 3:
            raise ValueError("unlucky")
        return Number(frame.index)


class Previous(api.Node):
    """Gives the number that it was given last."""

    name = "previous"
    accepts = produces = Number.kind
    stateful = True

    def __init__(self, options):
        self._last = Number(-1)

    def process(self, frame, given):
        answer, self._last = self._last, given
        return answer


class Tally(api.Node):
    name = "tally"
    accepts, produces = api.FRAME, Number.kind
    stateful = True

    def __init__(self, options):
        self._count = itertools.count()

    def process(self, frame, given):
        return Number(next(self._count))


class FlakyOptions(api.PluginOptions):
    path: api.LocalPath


class Flaky(api.Sink):
    """Appends to a file, and has a bug that shows until that file exists."""

    name = "flaky"
    Options = FlakyOptions

    def __init__(self, options, context):
        self._path = options.path

    def connect(self):
        if not self._path.exists():
            raise ZeroDivisionError("a bug in the plugin")

    def deliver(self, batch):
        with self._path.open("ab") as file:
            file.writelines(message.payload + b"\n" for message in batch)


@api.hookimpl
def edgeinfer_backends():
    return [Moody, Rival]


@api.hookimpl
def edgeinfer_decoders():
    return [Brightness]


@api.hookimpl
def edgeinfer_sources():
    return [Paint]


@api.hookimpl
def edgeinfer_nodes():
    return [Dawdle, Previous, Tally, Walker]


@api.hookimpl
def edgeinfer_sinks():
    return [Flaky]
