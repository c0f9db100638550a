"""Pictures that were taken close together. They show the same things, so they must fall into one split."""

from __future__ import annotations

import math
import re
import zlib
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from edgeinfer.api import Array, Picture
from edgeinfer.datasets import Sample
from edgeinfer.datasets.file_tree import without_upload_prefix
from edgeinfer.vision.pictures import StoredPicture

_DATED = re.compile(r"(?<!\d)(20\d\d)[-_.]?(\d\d)[-_.]?(\d\d)[-_.T ]?(\d\d)[-_.:]?(\d\d)[-_.:]?(\d\d)")
_NUMBERED = re.compile(r"(.*frame|.+[-_.](?:mp4|mov|avi|mkv))[-_ ]?(\d{1,9})(?!\d)", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1)
_USUAL_FPS = 25
_CLOSE_SECONDS = 30
_MOST_OF_ALL, _MOST_OF_A_CLASS = 0.4, 0.7


def time_of(sample: Sample, picture: Picture) -> tuple[int, float]:
    """The picture's series id and time in seconds, from a frame number or date in its name, or from its EXIF.

    The time is NaN if it is unknown.
    """
    stem = Path(sample.name).stem if isinstance(picture, StoredPicture) else ""
    if found := _NUMBERED.match(without_upload_prefix(stem)):
        return zlib.crc32(ascii(found[1]).encode()), int(found[2]) / _USUAL_FPS
    with suppress(ValueError):
        if found := _DATED.search(stem):
            return 0, (datetime(*map(int, found.groups())) - _EPOCH).total_seconds()  # type: ignore[arg-type]
    taken = picture.taken_at() if isinstance(picture, StoredPicture) else None
    return 0, (taken - _EPOCH).total_seconds() if taken else math.nan


def leaders_of(rows: Array, share: float) -> Array:
    """For each row of a survey, the digest of the first picture of its burst.

    A burst that is most of the data or of a class, as one video is, is cut into runs of this `share` of it.
    """
    leaders = rows["digest"].copy()
    timed = np.flatnonzero(~np.isnan(rows["seconds"]))
    timed = timed[np.lexsort((rows["digest"][timed], rows["seconds"][timed], rows["series"][timed]))]
    is_apart = (np.diff(rows["seconds"][timed]) > _CLOSE_SECONDS) | (np.diff(rows["series"][timed]) != 0)
    sizes = np.bincount(rows["class_id"] + 1)
    for burst in np.split(timed, np.flatnonzero(is_apart) + 1):
        if len(burst) > 1:
            classes, counts = np.unique(rows["class_id"][burst] + 1, return_counts=True)
            is_most = len(burst) > _MOST_OF_ALL * len(rows) or (counts > _MOST_OF_A_CLASS * sizes[classes]).any()
            length = math.ceil(len(burst) * share) if is_most else len(burst)
            leaders[burst] = rows["digest"][burst[np.arange(len(burst)) // length * length]]
    _, first, copies = np.unique(rows["digest"], return_index=True, return_inverse=True)
    return np.asarray(leaders[first][copies])
