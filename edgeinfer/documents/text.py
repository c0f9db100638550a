"""Reading a text file the same way, whichever editor saved it."""

from __future__ import annotations

import codecs
import logging
import re
from pathlib import Path

from edgeinfer.api import ConfigError

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 4 << 20


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        if path.is_file() and path.stat().st_size > limit:
            raise _too_large(path, limit)
        with path.open("rb") as file:
            # A pipe or a device has no size to go by.
            data = file.read() if path.is_file() else file.read(min(limit, MAX_TEXT_BYTES) + 1)
    except OSError as error:
        raise ConfigError(f"{path}: can't be read: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise _too_large(path, limit)
    return decode_text(data, str(path))


def decode_text(data: bytes, name: str) -> str:
    """The text with `\\n` line ends and no byte order mark."""
    try:
        text = data.decode(_encoding(data))
    except UnicodeDecodeError:
        text = _decode_legacy(data, name)
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise ConfigError(f"{name}: this is not a text file; check the path")
    return re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def _encoding(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if data[1:4:2] == b"\0\0":
        return "utf-16-le"
    return "utf-16-be" if data[0:3:2] == b"\0\0" else "utf-8"


def _decode_legacy(data: bytes, name: str) -> str:
    if b"\0" not in data:
        try:
            text = data.decode("cp1252")
        except UnicodeDecodeError:
            pass
        else:
            log.warning("%s is not UTF-8 and is read as Windows-1252; save it as UTF-8 if it isn't that", name)
            return text
    raise ConfigError(f"{name}: this is not UTF-8 or UTF-16 text; check the path, or save it as UTF-8")


def _too_large(path: Path, limit: int) -> ConfigError:
    return ConfigError(f"{path}: the file is larger than the limit of {limit >> 20} MiB; check the path")
