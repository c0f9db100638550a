"""For one source: the best frame of each stretch of time, so that the picks are spread over the day."""

from __future__ import annotations

import random
from collections import deque

import cv2
import numpy as np

from edgeinfer.api import Array, InputError, Picture, Size
from edgeinfer_plugins.sinks.collect.worth import Candidate, Judge

_HOUR = 3600
_THUMBNAIL = Size(64, 48)
_THUMBNAILS_KEPT = 300
_NOTABLE_LEVELS, _NOTABLE_SHARE = 16, 0.003
_SECONDS_BETWEEN_COMPARISONS = 0.5


class Picker:
    """The first stretches are short, so that a user sees at once that it works. No hour has more than `per_hour`."""

    _best: tuple[Candidate, Array] | None
    _is_random: bool

    def __init__(self, per_hour: int, random_share: float, seed: str, *, starts_quickly: bool) -> None:
        self.judge = Judge()
        self._longest, self._random_share, self._random = _HOUR / per_hour, random_share, random.Random(seed)
        self._length = min(1.0, self._longest) if starts_quickly else self._longest
        self._picked_at: deque[float] = deque(maxlen=per_hour)
        self._thumbnails: deque[Array] = deque(maxlen=_THUMBNAILS_KEPT)
        self._began = self._clock = self._rests_until = 0.0
        self._begin_stretch()

    def offer(self, candidate: Candidate) -> None:
        if self._is_random:  # Each frame of the stretch has the same chance.
            candidate = candidate._replace(worth=self._random.random(), reason="random")
        if candidate.worth <= (self._best[0].worth if self._best else 0) or self._clock < self._rests_until:
            return
        try:
            if self._is_new(thumbnail := _thumbnail_of(candidate)):
                # Read now, since a picture's file may be gone or replaced when the stretch ends.
                self._best = candidate._replace(picture=Picture.of(candidate.picture.rgb())), thumbnail
            else:  # The next frames will be much the same, and comparing isn't free.
                self._rests_until = self._clock + _SECONDS_BETWEEN_COMPARISONS
        except InputError:  # Its record says so.
            return

    def forget_pictures(self) -> None:
        self._best = None
        self.judge.forget_pictures()

    def advance(self, seconds: float) -> Candidate | None:
        """Returns the pick of a stretch that has ended."""
        self._clock += seconds
        return self.finish() if self._clock - self._began >= self._length - 1e-6 else None

    def finish(self) -> Candidate | None:
        best, times = self._best, self._picked_at
        if best and len(times) == times.maxlen and self._clock - times[0] < _HOUR - 1e-6:
            best = None
        if best:
            times.append(self._clock)
            self._thumbnails.append(best[1])
            self.judge.note_pick(best[0])
        self._length = min(self._length * 3, self._longest)
        self._begin_stretch()
        return best[0] if best else None

    def _begin_stretch(self) -> None:
        self._best = None
        self._began, self._is_random = self._clock, self._random.random() < self._random_share

    def _is_new(self, thumbnail: Array) -> bool:
        least = _NOTABLE_SHARE * thumbnail.size
        return all(
            np.count_nonzero(cv2.absdiff(thumbnail, each) > _NOTABLE_LEVELS) > least for each in self._thumbnails
        )


def _thumbnail_of(candidate: Candidate) -> Array:
    samples = Size(_THUMBNAIL.width * 4, _THUMBNAIL.height * 4)
    return cv2.resize(
        cv2.resize(candidate.picture.brightness(samples), samples), _THUMBNAIL, interpolation=cv2.INTER_AREA
    )
