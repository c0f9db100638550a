"""Text that is read the same way whichever editor saved it, and that can always be written."""

from __future__ import annotations

import logging
import os
import re
import stat
from pathlib import Path

from edgeinfer.api import ConfigError
from edgeinfer.api.charsets import WINDOWS_1252, match_charset

log = logging.getLogger(__name__)

MAX_TEXT_BYTES = 4 << 20


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            if status.st_size > limit:
                raise _too_large(path, limit)
            # A pipe or a device has no size to go by.
            data = file.read() if stat.S_ISREG(status.st_mode) else file.read(min(limit, MAX_TEXT_BYTES) + 1)
    except OSError as error:
        raise ConfigError(f"{path}: can't be read: {error.strerror}; check the path") from None
    if len(data) > limit:
        raise _too_large(path, limit)
    return decode_text(data, str(path))


def decode_text(data: bytes, name: str) -> str:
    """The text with `\\n` line ends and no byte order mark."""
    match = match_charset(data)
    if match is None or (match.encoding == WINDOWS_1252 and b"\0" in data):
        raise ConfigError(f"{name}: this is not UTF-8 or UTF-16 text; check the path, or save it as UTF-8")
    if match.encoding == WINDOWS_1252:
        log.warning("%s is not UTF-8 and is read as Windows-1252; save it as UTF-8 if it isn't that", name)
    text = str(match).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise ConfigError(f"{name}: this is not a text file; check the path")
    return re.sub(r"\r\r\n|\r\n?", "\n", text) if "\r" in text else text


def utf8_safe(text: str) -> str:
    """A lone surrogate, as in a file name that isn't UTF-8, becomes an escape such as `\\udcff`."""
    return text.encode(errors="backslashreplace").decode()


def _too_large(path: Path, limit: int) -> ConfigError:
    return ConfigError(f"{path}: the file is larger than the limit of {limit >> 20} MiB; check the path")
