"""The JSON that some cameras and apps keep in a photo's EXIF `UserComment`."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any

from PIL import ExifTags, Image

_CODES = (b"ASCII\0\0\0", b"UNICODE\0", bytes(8))


def comment_tags(image: Image.Image) -> dict[str, Any]:
    """Empty unless the comment is a JSON object."""
    try:
        exif, tag = image.getexif(), ExifTags.Base.UserComment
        comment = exif.get_ifd(ExifTags.IFD.Exif).get(tag) or exif.get(tag)
    except Exception:  # Pillow raises many kinds of error for damaged EXIF.
        return {}
    if isinstance(comment, str):  # Stored with the type for text, which Pillow reads as Latin-1.
        comment = comment.encode("latin-1", "replace")
    if not isinstance(comment, bytes):
        return {}
    body = comment[8:] if comment.startswith(_CODES) else comment
    # Writers disagree on Unicode's byte order, and put UTF-8 under every code. Only the right reading parses.
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "cp1252"):
        with suppress(ValueError, RecursionError):
            even = body[: len(body) // 2 * 2] if "16" in encoding else body
            if isinstance(tags := json.loads(even.decode(encoding).strip("\ufeff\0 ")), dict):
                return tags
    return {}
