"""The student's training data: augmented crops of the frames. A crop costs less than a frame, and teaches as much."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from edgeinfer.api import Array
from edgeinfer.api.boxes import areas, overlaps, suppress
from edgeinfer.models.guard.agreement import CONFIDENT, SHOWN
from edgeinfer.training.distill.augmentation import add_neighbour, background_of, repaint
from edgeinfer.training.distill.lessons import Example
from edgeinfer.training.tasks.detector.networks import in_whole_cells

_SMALL_OBJECT_PIXELS = 18
_LEAST_SCALE = 0.3
_LEAST_CROP, _CROP_IN_OBJECTS = 96, 2
_ZOOM = 1.25
_ON_AN_OBJECT, _OTHER_COLOURS = 0.7, 0.3
_REPAINTED, _WITH_A_NEIGHBOUR, _MOST_NEIGHBOURS = 0.4, 0.5, 3
_SAME_PLACE_IOU, _BOXES_COMPARED = 0.7, 1000
_LEAST_VISIBLE = 0.35
_SAME_OBJECT_IOU = 0.75


class Crops:
    def __init__(self, examples: Sequence[Example], taught: Sequence[int], seed: int = 0) -> None:
        self._pictures = [each.rgb for each in examples]
        self._truths = [_truths_of(each, taught) for each in examples]
        self._random = np.random.default_rng(seed)
        self._backgrounds = {
            shape: background_of([each for each in self._pictures if each.shape == shape])
            for shape in {each.shape for each in self._pictures}
        }
        frame = np.max([each.shape[1::-1] for each in self._pictures], axis=0)
        truths = np.concatenate(self._truths)
        self._aims = [(n, box) for n, each in enumerate(self._truths) for box in each[:, :4]]
        self._chances = np.cumsum(_novelty(truths[:, :4]))
        boxes = truths[truths[:, 5] >= min(CONFIDENT, truths[:, 5].max()), :4]
        scale = np.clip(_SMALL_OBJECT_PIXELS / np.sqrt(np.percentile(areas(boxes), 10)), _LEAST_SCALE, 1)
        self.input_size = in_whole_cells(frame * scale)
        """The student's input size: the frame, scaled so that its small objects are just large enough."""
        large = np.percentile(boxes[:, 2:] - boxes[:, :2], 95, axis=0) * scale
        self.size = in_whole_cells(np.minimum(np.maximum(large * _CROP_IN_OBJECTS, _LEAST_CROP), self.input_size))

    def batch(self, count: int) -> tuple[Array, Array]:
        """uint8 [count, height, width, 3], and rows of corners, class, the crop's number and the teacher's score."""
        pictures, truths = zip(*(self._crowded_crop() for _ in range(count)), strict=True)
        return np.stack(pictures), np.concatenate([np.insert(each, 5, n, axis=1) for n, each in enumerate(truths)])

    def _crowded_crop(self) -> tuple[Array, Array]:
        crop, truths = self._crop()
        for _ in range(self._random.binomial(_MOST_NEIGHBOURS, _WITH_A_NEIGHBOUR) if len(truths) else 0):
            other, its_truths = self._crop()
            if len(its_truths):
                truths = add_neighbour(crop, truths, other, self._random.choice(its_truths), self._random)
        return crop, truths

    def _crop(self) -> tuple[Array, Array]:
        random, size = self._random, np.array(self.size)
        n, aim = self._aims[np.searchsorted(self._chances, random.random() * self._chances[-1])]
        if not (is_aimed := random.random() < _ON_AN_OBJECT):
            n = int(random.integers(len(self._pictures)))
        rgb, truths = self._pictures[n], self._truths[n]
        frame = np.array(rgb.shape[1::-1])
        zoom = _ZOOM ** random.uniform(-1, 1) * random.uniform(0.95, 1.05, 2)
        scale = np.maximum(self.input_size / frame * zoom, size / frame)
        centre = random.random(2) * frame
        if is_aimed:
            centre = aim.reshape(2, 2).mean(axis=0) + random.uniform(-0.4, 0.4, 2) * size / scale
        # A crop ends at the frame's edge as the input does, so that it shows what is cut off there.
        shift = -np.clip(centre * scale - size / 2, 0, np.maximum(frame * scale - size, 0))
        matrix = np.column_stack([np.diag(scale), shift + (scale - 1) / 2])
        crop, background = (
            cv2.warpAffine(each, matrix, self.size, borderMode=cv2.BORDER_REPLICATE)
            for each in (rgb, self._backgrounds[rgb.shape])
        )
        whole = truths[:, :4] * np.tile(scale, 2) + np.tile(shift, 2)
        boxes = whole.clip(0, np.tile(size, 2))
        for box in boxes[random.random(len(boxes)) < _REPAINTED]:
            repaint(crop, background, box, random)
        if random.random() < 0.5:
            crop, boxes[:, [2, 0]] = cv2.flip(crop, 1), size[0] - boxes[:, [0, 2]]
        is_visible = areas(boxes) > _LEAST_VISIBLE * areas(whole)
        return self._relit(crop), np.column_stack([boxes, truths[:, 4:]])[is_visible].astype(np.float32)

    def _relit(self, crop: Array) -> Array:
        random = self._random
        colours = np.eye(3)[random.permutation(3)] if random.random() < _OTHER_COLOURS else np.eye(3)
        saturation, contrast = random.uniform(0.5, 1.4), random.uniform(0.7, 1.25)
        mix = (colours * saturation + (1 - saturation) / 3) * contrast * random.uniform(0.93, 1.07, (3, 1))
        return cv2.transform(crop, np.column_stack([mix, np.full(3, random.uniform(-20, 20))]))


def _novelty(boxes: Array) -> Array:
    """Each box's sampling weight. It is low if many frames have a box in the same place, as with a parked car."""
    sample = boxes[:: max(len(boxes) // _BOXES_COMPARED, 1)]
    parts = np.array_split(boxes, len(boxes) // _BOXES_COMPARED + 1)
    return np.asarray(
        1 / (3 + np.concatenate([(overlaps(each, sample) > _SAME_PLACE_IOU).sum(axis=1) for each in parts]))
    )


def _truths_of(example: Example, taught: Sequence[int]) -> Array:
    """Rows of corners, the student's class and the score. An object with boxes of two classes keeps the better one."""
    found = example.answer[np.isin(example.answer.class_ids, taught) & (example.answer.scores >= SHOWN / 2)]
    found = found[suppress(found.boxes, found.scores, _SAME_OBJECT_IOU, None)]
    return np.column_stack([found.boxes, np.searchsorted(taught, found.class_ids), found.scores])
