"""Choosing the validation pictures of a data set that has none."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

import numpy as np

from edgeinfer.api import Array
from edgeinfer.datasets import Sample
from edgeinfer.training.data.bursts import leaders_of
from edgeinfer.training.data.history import History, identities
from edgeinfer.training.recipe import Recipe

_USUAL_FRACTION = 0.1
_USUAL_MOST = 2000


def draw_validation(samples: Sequence[Sample], rows: Array, recipe: Recipe, history: History) -> Array:
    """A mask of the validation pictures. Each burst gets one random number (its lot) from its first picture."""
    digests, group_of = np.unique(leaders_of(rows, recipe.val_fraction or _USUAL_FRACTION), return_inverse=True)
    lots = _lots(digests, recipe.seed)
    is_val = lots < (recipe.val_fraction or _USUAL_FRACTION)
    if len(history.learnt):
        learnt, held_out = history.recognise(identities(samples, rows))
        is_val[group_of[held_out]] = True
        is_val[group_of[learnt]] = False
        lots[group_of[held_out]] -= 1  # Pictures that were held out before are the last to leave validation.
        lots[group_of[learnt]] += 1  # Those matched to a learnt picture only by name are the last to join it.
    if not recipe.val_fraction:
        chosen = np.flatnonzero(is_val)
        chosen = chosen[np.argsort(lots[chosen])]
        is_val[chosen[np.cumsum(np.bincount(group_of)[chosen]) > _USUAL_MOST]] = False
    has_learnt = np.bincount(group_of, history.has_learnt(rows["digest"])) > 0
    _cover_classes(is_val, _memberships(samples, rows, group_of), lots, has_learnt)
    return np.asarray(is_val[group_of])


def shuffle_validation(strata: Array, recipe: Recipe) -> Array:
    """Marks a share of each stratum by position. Checkpoints of format 1 rely on this, so it must never change."""
    fraction = recipe.val_fraction or min(0.1, 2000 / len(strata))
    order = np.random.default_rng(recipe.seed).permutation(len(strata))
    order = order[np.argsort(strata[order], kind="stable")]
    is_val = np.zeros(len(strata), bool)
    for members in np.split(order, np.flatnonzero(np.diff(strata[order])) + 1):
        is_val[members[: min(max(1, round(len(members) * fraction)), len(members) - 1)]] = True
    return is_val


def _lots(digests: Array, seed: int) -> Array:
    """A number from 0 to 1 for each digest. It is a hash, because NumPy's generators may change between versions."""
    mixed = b"".join(hashlib.sha1(b"%d %d" % (seed, each)).digest()[:8] for each in digests.tolist())
    return np.asarray(np.frombuffer(mixed, "<u8") / 2.0**64)


def _memberships(samples: Sequence[Sample], rows: Array, group_of: Array) -> Array:
    """[N, 2]: each group of copies with each of its classes, in order."""
    whole = rows["class_id"] >= 0
    others = [(group_of[at], n) for at in np.flatnonzero(~whole).tolist() for n in set(samples[at].class_ids)]
    pairs = [np.stack([group_of[whole], rows["class_id"][whole]], axis=1), np.array(others, np.int64).reshape(-1, 2)]
    return np.unique(np.concatenate(pairs), axis=0)


def _cover_classes(is_val: Array, memberships: Array, lots: Array, learnt: Array) -> None:
    """Moves one group across for each class that train or val lacks. A class with only one group stays in train."""
    groups, classes = np.ascontiguousarray(memberships.T)
    sizes = np.bincount(classes)
    in_val = np.bincount(classes[is_val[groups]], minlength=len(sizes))
    members = np.split(groups[np.lexsort((lots[groups], classes))], np.cumsum(sizes)[:-1])
    rarest_first = sorted(np.flatnonzero(sizes), key=lambda n: (sizes[n], lots[members[n][0]]))

    def classes_of(group: int) -> Array:
        return np.asarray(classes[slice(*np.searchsorted(groups, [group, group + 1]))])

    def can_be_spared(group: int) -> bool:
        own = classes_of(group)
        return not learnt[group] and bool((sizes[own] - in_val[own] > 1).all())

    for n in rarest_first:
        if in_val[n] == sizes[n]:
            is_val[members[n][-1]] = False
            in_val[classes_of(members[n][-1])] -= 1
    for n in rarest_first:
        if not in_val[n] and (group := next(filter(can_be_spared, members[n]), None)) is not None:
            is_val[group] = True
            in_val[classes_of(group)] += 1
