"""From a Pillow image to what a viewer shows: upright, in 8-bit RGB, and on white."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from edgeinfer.api import Array
from edgeinfer.vision.bit_depth import grey_scale, pnm_maximum
from edgeinfer.vision.stretching import Band
from edgeinfer.vision.strips import STRIP_PIXELS, has_room_for, set_aside, strips_of

_EXIF_ORIENTATION = 0x0112


class _Turn(NamedTuple):
    """Pillow's way to the upright picture, and the same for an array."""

    method: Image.Transpose
    flips_rows: bool = False
    flips_columns: bool = False
    transposes: bool = False


TURNS = {
    2: _Turn(Image.Transpose.FLIP_LEFT_RIGHT, flips_columns=True),
    3: _Turn(Image.Transpose.ROTATE_180, flips_rows=True, flips_columns=True),
    4: _Turn(Image.Transpose.FLIP_TOP_BOTTOM, flips_rows=True),
    5: _Turn(Image.Transpose.TRANSPOSE, transposes=True),
    6: _Turn(Image.Transpose.ROTATE_270, flips_columns=True, transposes=True),
    7: _Turn(Image.Transpose.TRANSVERSE, flips_rows=True, flips_columns=True, transposes=True),
    8: _Turn(Image.Transpose.ROTATE_90, flips_rows=True, transposes=True),
}
_MOST_PIXELS_AT_ONCE = 13_000_000


def from_pillow(
    image: Image.Image, value_range: Band | None = None, reduction: int = 1, *, may_close: bool = False
) -> Array:
    """uint8 [height, width, 3], from a picture that is already open. It is converted in strips, to save memory."""
    maximum = pnm_maximum(image)
    image.load()  # Pillow turns a TIFF as it loads it.
    turn = TURNS.get(orientation(image))
    convert: Callable[[Image.Image], Image.Image] = _flatten
    if image.mode.startswith(("I", "F")):
        convert = partial(_deep_grey, grey_scale(image, maximum, value_range))
    width, height = (-(-side // reduction) for side in image.size)
    strips: Iterable[Array] = (
        np.asarray(each.reduce(reduction) if reduction > 1 else each)
        for each in map(convert, strips_of(image, reduction))
    )
    if reduction == 1 and width * height <= _MOST_PIXELS_AT_ONCE:  # Pillow turns it faster.
        return np.asarray(convert(image if turn is None else image.transpose(turn.method)))
    if may_close and not has_room_for(size := width * height * 3):
        with set_aside((strip.tobytes() for strip in strips), size) as file:
            image.close()  # Pillow's copy and ours wouldn't both fit.
            blocks = iter(partial(file.read, max(STRIP_PIXELS // width, 1) * width * 3), b"")
            strips = (np.frombuffer(each, np.uint8).reshape(-1, width, 3) for each in blocks)
            return _joined(strips, width, height, turn)
    return _joined(strips, width, height, turn)


def _joined(strips: Iterable[Array], width: int, height: int, turn: _Turn | None) -> Array:
    flips_rows, flips_columns, transposes = turn[1:] if turn else (False, False, False)
    upright = np.empty((width, height, 3) if transposes else (height, width, 3), np.uint8)
    # NumPy moves whole pixels several times faster than their bytes.
    stored = upright.view("V3")[:: -1 if flips_rows else 1, :: -1 if flips_columns else 1, 0]
    stored, top = stored.T if transposes else stored, 0
    for strip in strips:
        stored[top : top + len(strip)] = strip.view("V3")[..., 0]
        top += len(strip)
    return upright


def orientation(image: Image.Image) -> Any:
    try:
        return image.getexif().get(_EXIF_ORIENTATION, 1)
    except Exception:  # Viewers show a picture with unreadable EXIF as it is stored.
        return 1


def _flatten(image: Image.Image) -> Image.Image:
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _through_profile(image, profile)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _deep_grey(scale: Callable[[Array], Array], image: Image.Image) -> Image.Image:
    return Image.fromarray(scale(np.asarray(image))).convert("RGB")


def _through_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """CMYK values are amounts of ink, and only their profile says which colours those make."""
    from PIL import ImageCms

    try:
        screen = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image
