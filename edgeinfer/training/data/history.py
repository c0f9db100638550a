"""What a checkpoint remembers of its run's split, and of the runs that it was started from."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from edgeinfer.api import Array, Json
from edgeinfer.datasets import Sample


def _no_pictures() -> Array:
    return np.zeros((0, 2), np.uint64)


@dataclass(frozen=True)
class History:
    """Each array is [pictures, 2], as `identities` makes it. No picture is in both."""

    learnt: Array = field(default_factory=_no_pictures)
    held_out: Array = field(default_factory=_no_pictures)

    def has_learnt(self, digests: Array) -> Array:
        return np.isin(digests, self.learnt[:, 0])

    def recognise(self, pictures: Array) -> tuple[Array, Array]:
        """Returns two masks over `pictures`: those that were trained on, and those that were held out.

        Pictures are matched by their pixels. An unmatched picture counts as an edited version of a recorded one
        with the same name, if that one's pixels are no longer in the data.
        """
        digests, names = pictures.T
        learnt, held_out = self.has_learnt(digests), np.isin(digests, self.held_out[:, 0])
        new = ~(learnt | held_out)
        for marks, known in ((learnt, self.learnt), (held_out, self.held_out)):
            marks |= new & np.isin(names, known[~np.isin(known[:, 0], digests), 1])
        return learnt, held_out & ~learnt

    def extended(self, learnt: Array, held_out: Array) -> History:
        learnt = np.unique(np.concatenate([self.learnt, learnt]), axis=0)
        held_out = np.unique(np.concatenate([self.held_out, held_out]), axis=0)
        return History(learnt, held_out[~np.isin(held_out[:, 0], learnt[:, 0])])


@dataclass(frozen=True)
class SavedSplit:
    indices: Mapping[str, tuple[str, Array]]
    """For train, val and perhaps test: a split of the data set, and positions in it."""
    findings: Json
    """The keys of the report that tell how it was made."""
    history: History
    """The history of this run and of the runs that it started from."""

    def as_data(self) -> tuple[Json, dict[str, Array]]:
        arrays = {name: at for name, (_, at) in self.indices.items()}
        arrays |= {"learnt": self.history.learnt.view(np.int64), "held_out": self.history.held_out.view(np.int64)}
        return {"origins": {name: own for name, (own, _) in self.indices.items()}, "findings": self.findings}, arrays

    @staticmethod
    def from_data(about: Json, arrays: Mapping[str, Array]) -> SavedSplit:
        history = History(arrays["learnt"].view(np.uint64), arrays["held_out"].view(np.uint64))
        return SavedSplit(
            {name: (own, arrays[name]) for name, own in about["origins"].items()}, about["findings"], history
        )


def identities(samples: Sequence[Sample], rows: Array) -> Array:
    """[pictures, 2]: the digest of each picture's pixels, and that of its name within its folder's parent."""
    names = (ascii(each.name.split("/")[-2:]).encode() for each in samples)
    digests = b"".join(hashlib.sha1(name).digest()[:8] for name in names)
    return np.stack([rows["digest"], np.frombuffer(digests, "<u8")], axis=1)
