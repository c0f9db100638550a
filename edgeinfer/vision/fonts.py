"""Choosing a font that has a text's characters. Pillow never falls back on another by itself."""

from __future__ import annotations

import logging
from functools import cache, lru_cache
from pathlib import Path

from PIL import ImageFont

log = logging.getLogger(__name__)

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_USUAL = str(Path(__file__).with_name("labels.ttf"))  # Latin, Greek and Cyrillic. Pillow's own has few accents.
_OTHERS = (
    "DejaVuSans.ttf",
    "NotoSansCJK-Regular.ttc",
    "wqy-microhei.ttc",
    "wqy-zenhei.ttc",
    "FreeSerif.ttf",
    "unifont.otf",
)
_NO_CHARACTER = "\U0010ffff"
_PROBE_SIZE = 16


def font_for(text: str, size: int) -> Font:
    """The first that has all of its characters, or else the one that has most."""
    return _load(_USUAL if text.isascii() else _best_for(text), size)


@lru_cache(maxsize=1024)
def _best_for(text: str) -> str:
    missing = {}
    for name in (_USUAL, *_OTHERS):
        missing[name] = sum(not _has(name, each) for each in text if not each.isspace())
        if not missing[name]:
            return name
    _warn_once()
    return min(missing, key=missing.__getitem__)


@lru_cache(maxsize=8192)
def _has(name: str, character: str) -> bool:
    """A font draws the same sign for every character that it lacks."""
    font = _load(name, _PROBE_SIZE)
    return bytes(font.getmask(character)) != bytes(font.getmask(_NO_CHARACTER))


@lru_cache(maxsize=24)
def _load(name: str, size: int) -> Font:
    try:
        return ImageFont.truetype(name, size)
    except OSError:
        return ImageFont.load_default(size)


@cache
def _warn_once() -> None:
    log.warning(
        "some characters are drawn as empty boxes; the records have them right. Install the package fonts-dejavu-core, "
        "and fonts-noto-cjk for Chinese, Japanese and Korean or fonts-freefont-ttf for Thai and Indian scripts"
    )
