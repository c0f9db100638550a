"""Telling pictures from videos from other files, and listing them in the order that people expect."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from edgeinfer.api import InputError, describe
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


def find_media(path: str | Path) -> Iterator[str]:
    """The pictures and videos in a folder and below it, or that a glob matches, in natural order.

    Hidden files are left out. A path that exists is never read as a glob, and one file is given whatever it holds.
    A path that names nothing gives nothing. Raises `InputError` if a folder can't be listed.
    """
    path = os.fspath(path)
    try:
        if not os.path.lexists(path):
            yield from filter(is_media, _expand(path))
        elif Path(path).is_dir():
            yield from filter(is_media, walk(path))
        else:
            yield path
    except OSError as error:
        raise InputError(f"a folder can't be listed: {describe(error)}") from None


def media_kind(path: str | Path, *, trust_extension: bool = False) -> MediaKind | None:
    """`picture`, `video` or None: by content, or else by extension, so that a damaged picture is reported as one.

    With `trust_extension`, a file is opened only if its extension is not a picture's or a video's.
    """
    suffix = _suffix(path)
    named: MediaKind | None = "picture" if suffix in PICTURE_SUFFIXES else "video" if suffix in VIDEO_SUFFIXES else None
    if (named and trust_extension) or suffix in (".mjpeg", ".mjpg"):
        return named
    try:
        with Path(path).open("rb") as file:
            start = file.read(SIGNATURE_BYTES)
    except OSError:
        start = b""
    if picture_format(start):
        return "picture"
    return "video" if _VIDEO_SIGNATURE.match(start) else named


def is_hidden(name: str) -> bool:
    """Whether a search passes over a file or folder of this name."""
    return name.startswith(".") or name in _HOUSEKEEPING


def walk(folder: str, _above: frozenset[Path] = frozenset()) -> Iterator[str]:
    """Every file below `folder` that isn't hidden, in natural order. Raises `OSError`."""
    real = Path(folder).resolve()
    if real in _above:  # A link that leads back up.
        return
    names, folders = [], set()
    with os.scandir(folder) as entries:
        for entry in (each for each in entries if not (is_hidden(each.name) or _is_special(each))):
            names.append(entry.name)
            if entry.is_dir():
                folders.add(entry.name)
    names.sort(key=natural_key)
    for name in names:
        path = f"{folder.rstrip('/')}/{name}".removeprefix("./")
        if name in folders:
            yield from walk(path, _above | {real})
        else:
            yield path


def natural_key(name: str) -> str:
    """Sorts `img2` before `img10`, whatever the case."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), name.casefold()) + "\0" + name


def _expand(pattern: str) -> Iterator[str]:
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207 (pathlib takes no absolute patterns)
    for match in sorted((match for match in matches if not is_hidden(Path(match).name)), key=natural_key):
        if not Path(match).is_dir():
            if Path(match).is_file() or not Path(match).exists():  # As in a folder: no pipe or device.
                yield match
        elif "**" not in pattern:  # ** has listed what is inside already.
            yield from walk(match)


def is_media(path: str) -> bool:
    """Whether a file met in a folder is meant as input. Only one with an odd extension is opened."""
    suffix = _suffix(path)
    if suffix in PICTURE_SUFFIXES or suffix in VIDEO_SUFFIXES:
        return True
    return suffix not in _OTHER_SUFFIXES and Path(path).is_file() and media_kind(path) is not None


def _is_special(entry: os.DirEntry[str]) -> bool:
    """Opening a pipe or a device may block for ever. A broken link is kept, so that it is reported."""
    return not (entry.is_file() or entry.is_dir()) and Path(entry.path).exists()


def _suffix(path: str | Path) -> str:
    # Not through pathlib, which interns every name that it sees.
    return "." + os.fspath(path).rpartition("/")[2].rpartition(".")[2].lower()
