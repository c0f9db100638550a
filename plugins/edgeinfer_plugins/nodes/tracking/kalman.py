"""Constant-velocity Kalman filters for many boxes, as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeinfer.api import Array

# All are shares of the box's own size, so that near and far objects, and any resolution, behave alike.
_MEASUREMENT_ERROR = np.array([0.08, 0.08, 0.11, 0.11])  # A size has the errors of two edges.
_FIRST_SPEED_ERROR = np.array([2.0, 2.0, 0.2, 0.2])  # In a second: of the centre, and of the width and height.
_ACCELERATION = np.array([0.45, 0.45, 0.1, 0.1])
_JITTER = 0.1
_TYPICAL_SCORE = 0.8


@dataclass
class Motions:
    """[N, 4] each, over centre x, centre y, width and height. The four don't affect each other."""

    place: Array
    speed: Array
    place_variance: Array
    covariance: Array
    speed_variance: Array

    @staticmethod
    def starting_at(boxes: Array) -> Motions:
        place = centred(boxes)
        zeros = np.zeros_like(place)
        return Motions(place, zeros, _noise(place), zeros.copy(), (scale_of(place) * _FIRST_SPEED_ERROR) ** 2)

    def boxes(self) -> Array:
        half = np.maximum(self.place[:, 2:], 1) / 2
        return np.concatenate([self.place[:, :2] - half, self.place[:, :2] + half], axis=1)

    def spread(self) -> tuple[Array, Array]:
        """[N, 4]: the variance of the next box about `place`, and the part of that which is the detector's."""
        noise = _noise(self.place)
        return self.place_variance + noise, noise

    def advance(self, seconds: float, is_cut: Array) -> None:
        """A width or height that the frame's edge cuts, as `is_cut` [N, 2] says, changes as fast as an object moves."""
        scale = scale_of(self.place)
        push = (scale * _ACCELERATION) ** 2 * seconds
        self.place += self.speed * seconds
        drift = 2 * self.covariance + seconds * (self.speed_variance + push / 3) + (scale * _JITTER) ** 2
        self.place_variance += seconds * drift
        self.place_variance[:, 2:] += is_cut * (scale * min(seconds * _FIRST_SPEED_ERROR[0], 1)) ** 2
        self.covariance += seconds * (self.speed_variance + push / 2)
        self.speed_variance += push

    def correct(self, rows: Array, boxes: Array, scores: Array) -> None:
        """A box with a low score is often only a part of its object, and so counts for less."""
        # Working on every row, with no effect on the unseen, is quicker than picking rows out of five arrays.
        seen, is_seen = self.place.copy(), np.zeros((len(self.place), 1))
        seen[rows], is_seen[rows] = centred(boxes), 1
        noise = _noise(seen)
        noise[rows] *= (_TYPICAL_SCORE / np.maximum(scores[:, None], 0.1)) ** 2
        weight = is_seen / (self.place_variance + noise)
        surprise = (seen - self.place) * weight
        self.place += self.place_variance * surprise
        self.speed += self.covariance * surprise
        self.speed_variance -= self.covariance**2 * weight
        left = 1 - self.place_variance * weight
        self.place_variance *= left
        self.covariance *= left
        self.speed[:, 2:] *= is_seen  # A box shrinks as its object goes behind something, but the object doesn't.


def centred(boxes: Array) -> Array:
    return np.concatenate([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], axis=1, dtype=np.float64)


def scale_of(place: Array) -> Array:
    """[N, 1]: the side of a square of the same area."""
    return np.asarray(np.sqrt(np.maximum(place[:, 2:3] * place[:, 3:], 1)))


def _noise(place: Array) -> Array:
    return np.asarray((np.maximum(place[:, [2, 3, 2, 3]], 1) * _MEASUREMENT_ERROR) ** 2)
