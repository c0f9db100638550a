"""Working out how a model is fed, from its input tensor and the facts known of it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from edgeinfer.api import OPEN, Array, ModelError, Shape, TensorSpec, format_shapes, how_to_set
from edgeinfer.models.metadata.facts import Facts
from edgeinfer.models.metadata.options import MAX_INPUT_SIDE, Normalization, named_normalization, normalizations
from edgeinfer.vision.tensorize import Feed, Layout, following_axes, input_size

TENSOR = "the model's input"

_CHANNELS = (1, 3)
_PHOTO_SIDE = 128  # Models of thumbnails, such as CIFAR's, are shown the whole picture.


def fix_shape(spec: TensorSpec, facts: Facts) -> Shape:
    """The shape in which this input will be fed."""
    if len(spec.shape) == 2 and facts.get("extra_inputs"):
        return tuple(
            ours if own == OPEN else own for own, ours in zip(spec.shape, (1, len(facts["extra_inputs"])), strict=True)
        )
    if spec.name in facts.get("constant_inputs", ()):  # One of three dimensions is a mask of the picture.
        whole = (1, *facts.get("input_size", (1, 1))[::-1]) if len(spec.shape) == 3 else (1,) * len(spec.shape)
        return tuple(ours if own == OPEN else own for own, ours in zip(spec.shape, whole, strict=True))
    layout = read_layout(spec, facts)
    if OPEN not in spec.shape:
        return spec.shape
    size = facts.get("input_size") or input_size(spec, layout)
    if OPEN in size:
        raise ModelError(
            "it takes pictures of any size and doesn't say which it was trained on. "
            + how_to_set("input_size", "WIDTHxHEIGHT")
        )
    channels = 1 if facts.get("color") == "grey" else 3
    wanted = (1, channels, *size[::-1]) if layout == "nchw" else (1, *size[::-1], channels)
    return tuple(ours if own == OPEN else own for own, ours in zip(spec.shape, wanted, strict=True))


def open_shape(spec: TensorSpec, facts: Facts) -> Shape:
    """As `fix_shape`, but open in the sides that follow each picture, if the file leaves them all open."""
    shape = fix_shape(spec, facts)
    if len(shape) != 4 or shape[0] != 1:
        return shape
    sides = following_axes(facts["layout"], facts.get("resize"))
    is_open = all(spec.shape[axis] == OPEN for axis in sides)
    return tuple(OPEN if is_open and axis in sides else length for axis, length in enumerate(shape))


def read_layout(spec: TensorSpec, facts: Facts) -> Layout:
    shown = format_shapes(spec.shape)
    if len(spec.shape) != 4 or max(spec.shape) > MAX_INPUT_SIDE:
        raise ModelError(f"its input is {shown}, and a picture is [1,3,H,W] or [1,H,W,3]; use a vision model")
    channels: dict[Layout, int] = {"nchw": spec.shape[1], "nhwc": spec.shape[3]}
    possible = [layout for layout, count in channels.items() if count in _CHANNELS]
    possible = possible or [layout for layout, count in channels.items() if count == OPEN]
    if not possible:
        raise ModelError(f"its input is {shown}, and a picture has 1 or 3 channels; use a model for pictures")
    if "layout" in facts and facts["layout"] not in possible:
        raise ModelError(f"layout says {facts['layout']}, but its input is {shown}; set it to {possible[0]}")
    if "layout" not in facts and len(possible) > 1:
        raise ModelError(f"its input {shown} may be nchw or nhwc. {how_to_set('layout', 'nchw')}")
    facts.add(TENSOR, {"layout": possible[0]})
    layout: Layout = facts["layout"]
    return layout


def read_input(spec: TensorSpec, facts: Facts) -> None:
    """Adds what the input's final shape shows, and refuses what contradicts it."""
    layout = read_layout(spec, facts)
    size = input_size(spec, layout)
    if facts.get("input_size") != size:
        if facts.is_users("input_size"):
            raise ModelError(f"input_size says {facts['input_size']}, but it takes only {size}; remove the key")
        facts.overrule(TENSOR, input_size=size)
    grey = spec.shape[1 if layout == "nchw" else 3] == 1
    if facts.is_users("color") and grey != (facts["color"] == "grey"):
        raise ModelError(f"color says {facts['color']}, but its input is {format_shapes(spec.shape)}; correct it")
    if not grey and facts.get("color") == "grey":
        shown = format_shapes(spec.shape)
        raise ModelError(f"{facts.origin('color')} says grey, but its input is {shown}. {how_to_set('color', 'rgb')}")
    if grey:
        facts.overrule(TENSOR, color="grey")


def plan_feed(spec: TensorSpec, facts: Facts, *, is_open: bool = False) -> Feed:
    for key, example in (("resize", "letterbox"), ("color", "rgb")):
        if key not in facts:
            raise ModelError(f"family {facts['family']} has no usual {key}. {how_to_set(key, example)}")
    gain, offset = _scaling(spec, facts)
    as_torchvision = facts["normalize"] == normalizations()["imagenet"] and min(facts["input_size"]) >= _PHOTO_SIDE
    if as_torchvision and facts["resize"] == "center-crop":
        facts.add("torchvision's convention", {"crop_fraction": 224 / 256})
    channels = 1 if facts["color"] == "grey" else 3
    if not {len(gain), len(offset)} <= {1, channels}:
        raise ModelError(f"normalize has several values, but the model has {channels} channels; give 1 or {channels}")
    gains, offsets = (tuple(np.broadcast_to(each, channels).tolist()) for each in (gain, offset))
    crop_fraction = facts.get("crop_fraction", 1)
    return Feed(spec, facts["layout"], facts["color"], facts["resize"], gains, offsets, crop_fraction, is_open)


def replanned(feed: Feed, facts: Facts) -> Feed:
    """With the colour, fitting and scaling that the facts have now."""
    new = plan_feed(feed.spec, facts)
    return replace(feed, color=new.color, resize=new.resize, gain=new.gain, offset=new.offset)


def _scaling(spec: TensorSpec, facts: Facts) -> tuple[Array, Array]:
    """The gain and offset from a pixel to what the tensor stores, with any quantisation folded in."""
    if spec.dtype.kind not in "iuf":
        raise ModelError(f"its input is of type {spec.dtype}; export it with a float or 8-bit input")
    raw = normalizations()["raw"]
    if spec.dtype == np.uint8 and not facts.is_users("normalize"):
        # Such a model takes pixels as they are, whatever its scale and its metadata say.
        facts.overrule("the uint8 input", normalize=raw)
    if "normalize" not in facts:
        facts.add("the input's quantisation", {"normalize": _spanning_normalization(spec)})
    if "normalize" not in facts:
        raise ModelError(
            "it doesn't say how its pixels are scaled, and a wrong guess would give plausible nonsense. "
            f"{how_to_set('normalize', 'NAME')} NAME is imagenet (torchvision and timm), signed (-1 to 1), "
            "unit (0 to 1) or raw (0 to 255)"
        )
    wanted = Normalization.model_validate(named_normalization(facts["normalize"]))
    facts.overrule(facts.origin("normalize"), normalize=wanted)
    if len({len(wanted.mean), len(wanted.std)} - {1}) > 1:
        raise ModelError("normalize has different numbers of means and stds; give one for each channel")
    if max(wanted.std) < 1 and max(map(abs, wanted.mean)) <= 1:
        mean, std = ([round(each * 255, 3) for each in values] for values in (wanted.mean, wanted.std))
        raise ModelError(
            f"normalize applies to pixels from 0 to 255, and these are for 0 to 1; write {{mean: {mean}, std: {std}}}"
        )
    gain = 1 / np.array(wanted.std)
    offset = -np.array(wanted.mean) * gain
    if spec.dtype.kind == "f" or (wanted == raw and spec.dtype == np.uint8):
        return gain, offset
    # Raw pixels would only saturate an input whose range is that of another scaling, so they are spread over it.
    if spec.quantization and not (wanted == raw and spec.dtype == np.int8 and _spanning_normalization(spec)):
        scale, zero_point = spec.quantization
        return gain / scale, offset / scale + zero_point
    if wanted != raw:
        raise ModelError(
            f"its input is {spec.dtype} with no scale, so it can only take pixels as they are. "
            + how_to_set("normalize", "raw")
        )
    return gain, offset - (128 if spec.dtype == np.int8 else 0)


def _spanning_normalization(spec: TensorSpec) -> str | None:
    """An integer input's range was calibrated on scaled pictures, so it can show which scaling that was."""
    if spec.quantization is None:
        return None
    limits = np.iinfo(spec.dtype)
    span = (np.array([limits.min, limits.max]) - spec.quantization.zero_point) * spec.quantization.scale
    for name, each in normalizations().items():
        ends = (np.array([[0], [255]]) - each.mean) / each.std
        if np.abs(span - (ends.min(), ends.max())).max() < 0.01 * np.ptp(ends):
            return name
    return None
