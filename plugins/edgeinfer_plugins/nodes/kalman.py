"""Boxes that move at a steady speed, with the doubt about each: many Kalman filters as parallel arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from edgeinfer.api import Array

# All are shares of the box's own size, so that near and far objects, and any resolution, behave alike.
_MEASUREMENT_ERROR = 0.08
_FIRST_SPEED_ERROR = np.array([2.0, 2.0, 0.2, 0.2])  # In a second: of the centre, and of the width and height.
_ACCELERATION = np.array([0.6, 0.6, 0.1, 0.1])
_JITTER = 0.1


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
        place = _centred(boxes)
        zeros, scale = np.zeros_like(place), _scale(place)
        return Motions(
            place, zeros, zeros + (scale * _MEASUREMENT_ERROR) ** 2, zeros.copy(), (scale * _FIRST_SPEED_ERROR) ** 2
        )

    def boxes(self) -> Array:
        half = np.maximum(self.place[:, 2:], 1) / 2
        return np.concatenate([self.place[:, :2] - half, self.place[:, :2] + half], axis=1)

    def doubt(self) -> Array:
        """[N, 2]: the standard deviation of each centre."""
        return np.sqrt(self.place_variance[:, :2])

    def advance(self, seconds: float) -> None:
        scale = _scale(self.place)
        push = (scale * _ACCELERATION) ** 2 * seconds
        self.place += self.speed * seconds
        drift = 2 * self.covariance + seconds * (self.speed_variance + push / 3) + (scale * _JITTER) ** 2
        self.place_variance += seconds * drift
        self.covariance += seconds * (self.speed_variance + push / 2)
        self.speed_variance += push

    def correct(self, rows: Array, boxes: Array) -> None:
        # Working on every row, with no effect on the unseen, is quicker than picking rows out of five arrays.
        seen, is_seen = self.place.copy(), np.zeros((len(self.place), 1))
        seen[rows], is_seen[rows] = _centred(boxes), 1
        weight = is_seen / (self.place_variance + (_scale(seen) * _MEASUREMENT_ERROR) ** 2)
        surprise = (seen - self.place) * weight
        self.place += self.place_variance * surprise
        self.speed += self.covariance * surprise
        self.speed_variance -= self.covariance**2 * weight
        left = 1 - self.place_variance * weight
        self.place_variance *= left
        self.covariance *= left


def _centred(boxes: Array) -> Array:
    return np.concatenate([(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]], axis=1, dtype=np.float64)


def _scale(place: Array) -> Array:
    return np.asarray(np.sqrt(np.maximum(place[:, 2:3] * place[:, 3:], 1)))
