"""From pictures of more than 8 bits to 8, which Pillow would clip if they are grey and truncate if they are not."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from PIL import Image

from edgeinfer.api import Array, InputError
from edgeinfer.vision.stretching import NARROW, QUARTER, WHITE, Band, choose_band, histogram, percentiles, to_levels
from edgeinfer.vision.strips import set_aside, strips_of

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_FIX = "save it as 8-bit or 16-bit, or give its source a `value_range`"


def pnm_maximum(image: Any) -> int:
    """The file's value for white, which Pillow scales to 65535. It is forgotten once the picture is loaded."""
    tiles = image.tile if image.format == "PPM" else ()
    return int(tiles[0][3][-1]) if tiles and tiles[0][0] != "raw" and image.mode != "1" else WHITE


def grey_scale(image: Image.Image, maximum: int, value_range: Band | None) -> Callable[[Array], Array]:
    """The function from the values of a loaded picture, in mode I, I;16 or F, to uint8."""
    tags = getattr(image, "tag_v2", {})
    is_negative = tags.get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO
    is_signed = bool(tags) and image.mode == "I"
    if value_range and (is_signed or image.mode == "F"):
        return lambda values: to_levels(values, value_range[::-1] if is_negative else value_range)
    if is_signed:
        raise InputError(f"its values are signed or of 32 bits, so its white is unknown; {_FIX}")
    white, counts = 1 if image.mode == "F" else WHITE, np.zeros(WHITE + 1, np.int64)
    for values in map(np.asarray, strips_of(image)):
        if not (values.min() >= 0 and values.max() <= white):
            raise InputError(f"its values lie outside 0 to {white}, so its white is unknown; {_FIX}")
        if image.mode != "F":
            counts += histogram(values)
    if image.mode == "F":
        return lambda values: to_levels(values, (1, 0) if is_negative else (0, 1))
    every = np.arange(WHITE + 1)
    stored, clear = np.rint(every * (maximum / WHITE)).astype(int), every == image.info.get("transparency", -1)
    if band := choose_band(np.bincount(stored, counts * ~clear), value_range, maximum):
        table = to_levels(stored, band)
    else:
        table = to_levels(every, (0, WHITE))
    table = np.where(clear, np.uint8(255), 255 - table if is_negative else table)
    return lambda values: table[values]


def is_deep_colour(image: Any) -> bool:
    """Whether a picture that isn't loaded yet has 16 bits for each colour, or for grey with transparency."""
    if image.mode not in ("RGB", "RGBA") or image.format not in ("PNG", "TIFF", "PPM") or not image.tile:
        return False
    if image.format == "PPM":
        return image.tile[0][0] == "ppm" and pnm_maximum(image) > 255
    return bool(re.fullmatch(r"(RGB[AX]?|LA);16[BLN]", _raw_mode(image.tile[0])))


def with_colours_stretched(image: Any, reopen: Callable[[], Any], value_range: Band | None) -> Any:
    """The picture, or another in its place. All colours are stretched alike, so that hues are kept.

    Pillow keeps one byte of each value, and which one depends on the byte order that it is told.
    """
    maximum = pnm_maximum(image)
    _choose_bytes(image, upper=True)
    if image.format != "PPM" and not (value_range or _may_be_narrow(image)):
        return image
    size = image.width * image.height * len(image.mode)
    with set_aside((strip.tobytes() for strip in strips_of(image)), size) as upper_bytes:
        image.close()
        channels = _choose_bytes(image := reopen(), upper=False)
        image.load()

        def values_and_alpha() -> Iterator[tuple[Array, Array]]:
            upper_bytes.seek(0)
            for lower in map(np.asarray, strips_of(image)):
                upper = np.frombuffer(upper_bytes.read(lower.size), np.uint8).reshape(lower.shape)
                yield upper[..., :3].astype(np.uint16) << 8 | lower[..., channels], upper[..., 3:]

        counts = (histogram(values) for values, _ in values_and_alpha())
        if not (band := choose_band(np.asarray(sum(counts)), value_range, maximum)):
            image.close()
            return reopen()
        table, top = to_levels(np.arange(WHITE + 1), band), 0
        for values, alpha in values_and_alpha():
            image.paste(Image.fromarray(np.dstack([table[values], alpha])), (0, top))
            top += len(values)
    image.info.pop("transparency", None)  # It names a colour as it was stored.
    return image


def _may_be_narrow(image: Image.Image) -> bool:
    """Going by the upper bytes, which spares an ordinary picture a second decoding."""
    counts = np.reshape(image.histogram(), (-1, 256))[:3].sum(axis=0)
    (low, high), (inner_low, inner_high) = percentiles(counts), percentiles(counts[1:-1])
    return min(high - low, inner_high - inner_low) <= NARROW >> 8 or not counts[QUARTER >> 8 : -1].any()


def _choose_bytes(image: Any, *, upper: bool) -> list[int]:
    """Before it is loaded. Returns the channels in which the bytes of red, green and blue will be."""
    if image.format == "PPM":
        image.tile = [image.tile[0]._replace(codec_name="raw", args="RGB;16B")]
    mode, channels = _raw_mode(image.tile[0]), [0, 1, 2]
    if upper:
        return channels
    if mode == "LA;16B":
        mode, channels = "RGBA", [1, 1, 1]
    else:
        is_little = mode[-1] == "L" or (mode[-1] == "N" and sys.byteorder == "little")
        mode = mode[:-1] + ("B" if is_little else "L")
    image.tile = [
        tile._replace(args=mode if isinstance(tile.args, str) else (mode, *tile.args[1:])) for tile in image.tile
    ]
    return channels


def _raw_mode(tile: Any) -> str:
    return str(tile.args if isinstance(tile.args, str) else tile.args[0])
