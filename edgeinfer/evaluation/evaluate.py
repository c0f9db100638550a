"""Running a model over one split of a data set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from edgeinfer.api import Detections, InputError, Json, ModelError, Picture, Result, Selection, Size
from edgeinfer.datasets.dataset import Box, Boxes, Dataset, Sample
from edgeinfer.datasets.label_files import count_label_files
from edgeinfer.evaluation.average_precision import best_threshold
from edgeinfer.evaluation.class_matching import match_classes
from edgeinfer.evaluation.labels import unscored_shapes
from edgeinfer.evaluation.scorers import SCORERS, describe_kind, metric_of
from edgeinfer.evaluation.scorers.scorer import Scorer
from edgeinfer.evaluation.scorers.shapes import ShapeScorer
from edgeinfer.models.inference.model import Model
from edgeinfer.sampling import side_by_side
from edgeinfer.vision.placement import region_around

_MISTAKES_KEPT = 24

Predict = Callable[[Picture, Sample, Selection], Result]


class Mistake(NamedTuple):
    badness: float
    sample: Sample
    result: Result


@dataclass(frozen=True)
class Evaluation:
    report: Json
    mistakes: Sequence[Mistake]
    """The worst first."""
    scorer: Scorer
    badness: Mapping[int, float]
    """How bad each scored picture's result is (0 if right), by its index in the split."""
    answer: Callable[[Sample], Result]
    """Runs the model on a sample, with the settings of this evaluation."""

    @property
    def titles(self) -> dict[str, str]:
        """The titles of the report's scores, by key."""
        return {key: title for key, title in self.scorer.titles.items() if key in self.report}


def require_same_kind(model: Model, data: Dataset) -> None:
    if model.kind != data.kind:
        raise ModelError(
            f"the model gives {describe_kind(model.kind)}, but the data set has {describe_kind(data.kind)}"
        )


def evaluate(
    model: Model,
    data: Dataset,
    split: str,
    *,
    workers: int = 1,
    threshold: float | None = None,
    advance: Callable[[], None] = lambda: None,
) -> Evaluation:
    require_same_kind(model, data)
    match = match_classes(data.names, model.labels if model.result_type.takes_labels else data.names)
    if (kept := model.selection.class_ids) is not None:  # Classes that are filtered out aren't scored.
        names = {name for class_id, name in match.from_model.items() if class_id in kept}
        match = replace(match, from_data={n: name for n, name in match.from_data.items() if name in names})
    scorer = SCORERS[data.task](match, model.selection.threshold)
    predict: Predict = partial(_predict_whole, model)
    if on_crops := model.decoder.one_object and isinstance(scorer, ShapeScorer):
        scorer.leave_out_boxes()
        predict = partial(_predict_crops, model, lambda row: scorer.counts(row) and row.class_id in match.from_data)
    samples = {place: each for place, each in enumerate(data.splits[split]) if scorer.can_score(each)}
    selection = replace(model.selection, threshold=scorer.lowest_threshold if threshold is None else threshold, top_k=5)
    mistakes: list[Mistake] = []
    unreadable, badness = {}, {}

    def answer(placed: tuple[int, Sample]) -> tuple[Result, Size]:
        return predict(picture := placed[1].open(), placed[1], selection), picture.size

    for (place, sample), future in side_by_side(answer, samples.items(), workers):
        try:
            result, size = future.result()
            badness[place] = scorer.add(sample, result, size)
            if badness[place]:
                mistakes.append(Mistake(badness[place], sample, result))
                mistakes = sorted(mistakes, key=lambda each: -each.badness)[:_MISTAKES_KEPT]
        except InputError as error:
            unreadable[sample.name] = str(error)
        advance()
    scores = scorer.report()
    if not scores["per_class"] or scores[scorer.metric] is None:
        first = next((f"{name}: {reason}" for name, reason in unreadable.items()), scorer.nothing_to_score)
        raise InputError(f"nothing in the {split} split could be scored; {first}")
    labelled = Counter(data.names[n] for each in data.splits[split] for n in each.class_ids)
    report = {
        "format": data.format,
        "label_files": count_label_files(data),
        "split": split,
        "pictures": len(samples) - len(unreadable),
        **({"crops": sum(each["boxes"] for each in scores["per_class"].values())} if on_crops else {}),
        **scores,
        **({"best_threshold": best_threshold(curves.values())} if (curves := scorer.curves()) else {}),
        **({"not_scored": unscored} if (unscored := unscored_shapes(model, data)) else {}),
        "only_in_data": {name: labelled[name] for name in match.only_in_data},
        "only_in_model": match.only_in_model,
        "matched_by_index": match.by_index,
        "unreadable": unreadable,
    }
    return Evaluation(report, mistakes, scorer, badness, lambda sample: answer((0, sample))[0])


def score(model: Model, data: Dataset, split: str, workers: int = 1) -> float:
    """The one figure by which models are compared. `metric_of` names it."""
    return float(evaluate(model, data, split, workers=workers).report[metric_of(data.task)])


def _predict_whole(model: Model, picture: Picture, _: Sample, selection: Selection) -> Result:
    return model.predict_picture(picture, selection)


def _predict_crops(
    model: Model, is_wanted: Callable[[Box], bool], picture: Picture, sample: Sample, selection: Selection
) -> Result:
    """Each labelled box is cut out as a cascade would cut it, had a detector found it."""
    assert isinstance(sample.truth, Boxes)
    parts = [Detections.empty()]
    for box in sample.truth.only(map(is_wanted, sample.truth.rows)).in_pixels(picture.size):
        region = region_around(tuple(box), picture.size)
        found = model.predict_picture(Picture.of(picture.rgb()[region.slices]), selection)
        parts.append(cast("Detections", found.transformed(region.to_frame)))
    joined = Detections.join(parts)
    return joined[np.argsort(-joined.scores, kind="stable")]
