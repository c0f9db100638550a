"""Two models on the same pictures: which is better, and whether chance could explain that."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image

from edgeinfer.api import Array, InputError, Json
from edgeinfer.datasets import Sample
from edgeinfer.datasets.digests import digest_of
from edgeinfer.evaluation.evaluate import Evaluation
from edgeinfer.evaluation.scorers.scorer import Resampled
from edgeinfer.models.inference.extra_inputs import number_in
from edgeinfer.models.inference.model import Model
from edgeinfer.models.store.pack import learnt_by
from edgeinfer.vision.canvas import ImageCanvas

_RESAMPLES, _LARGE_SET, _RESAMPLES_OF_A_LARGE_SET = 1000, 1000, 300
_FEWEST_PICTURES = 5
_CONFIDENCE = 0.95
_MOST_DRAWN = 24


def compare(new: Evaluation, old: Evaluation, pictures_of: Mapping[str, int]) -> Json:
    """A paired bootstrap: both models are scored on the same resamples. A model scores 0 on a class that it lacks.

    `pictures_of` gives the number of pictures that show each class.
    """
    places = sorted({*new.badness, *old.badness})
    draws = _RESAMPLES if len(places) <= _LARGE_SET else _RESAMPLES_OF_A_LARGE_SET
    weights = np.random.default_rng(0).multinomial(len(places), np.full(len(places), 1 / len(places)), draws)
    weights = np.vstack([np.ones(len(places)), weights]).astype(np.float32)
    ours, theirs = (
        each.scorer.resampled(weights[:, np.searchsorted(places, list(each.badness))]) for each in (new, old)
    )
    gains = {
        name: Resampled(
            (ours[name].totals if name in ours else 0) - (theirs[name].totals if name in theirs else np.zeros(1)),
            (ours.get(name) or theirs[name]).counts,
        )
        for name in dict.fromkeys([*new.report["per_class"], *old.report["per_class"]])
        if name in ours or name in theirs
    }
    by_class = {name: _judged([each], pictures_of.get(name, len(places))) for name, each in gains.items()}
    return {"metric": new.scorer.metric, **_judged(gains.values(), len(places)), "per_class": by_class}


def _judged(gains: Iterable[Resampled], pictures: int) -> Json:
    totals, counts = np.sum([np.array(each, np.float64) for each in gains], axis=0)
    if not counts[0]:
        return {"value": 0, "interval": [0, 0], "verdict": "unclear"}
    value, *drawn = totals[counts > 0] / counts[counts > 0]
    low, high = np.quantile(drawn, [(1 - _CONFIDENCE) / 2, (1 + _CONFIDENCE) / 2]).round(4).tolist()
    is_enough = pictures >= _FEWEST_PICTURES
    verdict = "better" if is_enough and low > 0 else "worse" if is_enough and high < 0 else "unclear"
    return {"value": round(float(value), 4), "interval": [low, high], "verdict": verdict}


def worse_pictures(new: Evaluation, old: Evaluation, samples: Sequence[Sample], names: Sequence[str]) -> list[Sample]:
    """The samples with more mistakes than before, worst first.

    Unless boxes are scored, a picture that both models get wrong doesn't count as worse.
    """

    def mistakes(done: Evaluation, other: Evaluation, place: int) -> float:
        lacking = done.report["only_in_data"].keys() - other.report["only_in_data"].keys()
        return done.badness.get(place, 0) + sum(names[each] in lacking for each in samples[place].class_ids)

    before = {place: mistakes(old, new, place) for place in sorted({*new.badness, *old.badness})}
    growth = {place: mistakes(new, old, place) - count for place, count in before.items()}
    counts_mistakes = new.scorer.unit == "boxes"
    worse = (place for place, more in growth.items() if more > 0 and (counts_mistakes or not before[place]))
    return [samples[place] for place in sorted(worse, key=lambda place: -growth[place])]


def save_worse(
    samples: Sequence[Sample], sides: dict[str, tuple[Evaluation, Model]], names: Sequence[str], folder: Path
) -> None:
    """Saves each picture with the two models' results side by side, titled by the keys of `sides`."""
    for earlier in folder.glob("[0-9][0-9]-*.jpg"):
        earlier.unlink()
    for rank, sample in enumerate(samples[:_MOST_DRAWN], 1):
        folder.mkdir(parents=True, exist_ok=True)
        halves: list[Array] = []
        for title, (done, model) in sides.items():
            drawn = done.scorer.draw_mistake(sample, done.answer(sample), names, model.selection.threshold)
            canvas = ImageCanvas(np.pad(np.asarray(drawn), ((max(drawn.width // 40, 24), 0), (2, 2), (0, 0))))
            canvas.caption(title, (255, 255, 255))
            halves.append(canvas.pixels())
        Image.fromarray(np.hstack(halves)).save(folder / f"{rank:02}-{Path(sample.name).stem[:200]}.jpg", quality=90)


def trained_on(model: Model, samples: Sequence[Sample]) -> int | None:
    """How many of the samples the model was trained on. None if its bundle has no record."""
    if (learnt := learnt_by(model)) is None:
        return None
    digests, extras = [], model.facts.get("extra_inputs", {})
    for sample in samples:
        with suppress(InputError):
            picture = sample.open()
            digests.append(digest_of(picture, [number_in(picture.tags(), name) for name in extras]))
    return int(np.isin(np.array(digests, np.uint64), learnt).sum())
