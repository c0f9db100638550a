"""Telling pictures from videos from other files, and listing them in the order that people expect."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from edgeinfer.vision.pictures import SIGNATURE_BYTES, picture_format

MediaKind = Literal["picture", "video"]

PICTURE_SUFFIXES = frozenset(
    ".jpg .jpeg .jpe .jfif .mpo .png .webp .bmp .tif .tiff .gif .avif .heic .heif .ppm .pgm .pbm .pnm".split()
)
VIDEO_SUFFIXES = frozenset(
    ".mp4 .m4v .mov .3gp .mkv .webm .avi .ts .mts .m2ts .mpg .mpeg .flv .wmv .asf .ogv .dav .y4m "
    ".h264 .264 .h265 .265 .hevc .mjpeg .mjpg".split()
)
# These begin like a picture or a video but are neither: camera raw files, sound, and unfinished copies.
_OTHER_SUFFIXES = frozenset(
    ".dng .cr2 .cr3 .nef .arw .pef .srw .thm .lrv .m4a .m4b .mka .tmp .part .partial .crdownload".split()
)
_VIDEO_SIGNATURE = re.compile(rb"....(ftyp|moov|mdat)|RIFF....AVI |\x1a\x45\xdf\xa3", re.DOTALL)
_HOUSEKEEPING = frozenset({"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"})


def media_kind(path: str | Path) -> MediaKind | None:
    """By content, or else by extension, so that a damaged picture is still reported as one."""
    suffix = _suffix(path)
    if suffix in (".mjpeg", ".mjpg"):
        return "video"
    try:
        with Path(path).open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
    except OSError:
        start = b""
    if picture_format(start):
        return "picture"
    if _VIDEO_SIGNATURE.match(start) or suffix in VIDEO_SUFFIXES:
        return "video"
    return "picture" if suffix in PICTURE_SUFFIXES else None


def is_media(path: str) -> bool:
    """Whether a file met in a folder is meant as input. Only one with an odd extension is opened."""
    suffix = _suffix(path)
    if suffix in PICTURE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return True
    return suffix not in _OTHER_SUFFIXES and Path(path).is_file() and media_kind(path) is not None


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in _HOUSEKEEPING


def walk(folder: str, _above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Every file below `folder` that isn't hidden, in natural order. Raises `OSError`."""
    real = Path(folder).resolve()
    if real in _above:  # A link that leads back up.
        return
    with os.scandir(folder) as entries:
        found = [(entry.name, entry.is_dir()) for entry in entries if not (is_hidden(entry.name) or _is_special(entry))]
    for name, is_folder in sorted(found, key=lambda entry: natural_key(entry[0])):
        path = f"{folder.rstrip('/')}/{name}".removeprefix("./")
        if is_folder:
            yield from walk(path, _above | {real})
        else:
            yield path


def natural_key(name: str) -> str:
    """Sorts `img2` before `img10`, whatever the case."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name.casefold()) + "\0" + name


def _is_special(entry: os.DirEntry[str]) -> bool:
    """Opening a pipe or a device may block for ever. A broken link is kept, so that it is reported."""
    return not (entry.is_file() or entry.is_dir()) and Path(entry.path).exists()


def _suffix(path: str | Path) -> str:
    # Not through pathlib, which interns every name that it sees.
    return "." + os.fspath(path).rpartition("/")[2].rpartition(".")[2].lower()
