"""From a Pillow image to what a viewer shows: upright, in 8-bit RGB, and on white."""

from __future__ import annotations

import io
from typing import Any

import numpy as np
from PIL import Image

from edgeinfer.api import Array, InputError

_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_EXIF_ORIENTATION = 0x0112
TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def from_pillow(image: Image.Image) -> Array:
    """uint8 [height, width, 3], from a picture that is already open."""
    return _flatten(_upright(image))


def _upright(image: Image.Image) -> Image.Image:
    """Pillow's `exif_transpose` also rewrites the EXIF block, which fails on those of some cameras."""
    image.load()  # Pillow turns a TIFF as it loads it.
    return image.transpose(TURNS[turn]) if (turn := orientation(image)) in TURNS else image


def orientation(image: Image.Image) -> Any:
    try:
        return image.getexif().get(_EXIF_ORIENTATION, 1)
    except Exception:  # Viewers show a picture with unreadable EXIF as it is stored.
        return 1


def _flatten(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        return np.repeat(_deep_grey(image)[..., None], 3, axis=2)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        image = _through_profile(image, profile)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _deep_grey(image: Image.Image) -> Array:
    """Pillow's own conversion clips these to 255 where it should scale them."""
    levels, tags = np.asarray(image), getattr(image, "tag_v2", {})
    if tags and image.mode == "I":
        raise InputError("its values are signed or of 32 bits, so its white is unknown; save it as 8-bit or 16-bit")
    white = 1.0 if levels.dtype.kind == "f" else 65535.0
    if not (levels.min() >= 0 and levels.max() <= white):
        raise InputError(f"its values lie outside 0 to {white:g}, so its white is unknown; save it as 8-bit")
    if tags.get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:
        levels = white - levels
    levels = np.where(levels == image.info.get("transparency", -1), white, levels)
    scaled: Array = np.rint(levels * np.float32(255 / white)).astype(np.uint8)
    return scaled


def _through_profile(image: Image.Image, profile: bytes) -> Image.Image:
    """CMYK values are amounts of ink, and only their profile says which colours those make."""
    from PIL import ImageCms

    try:
        screen = ImageCms.createProfile("sRGB")
        return ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB") or image
    except ImageCms.PyCMSError:
        return image
