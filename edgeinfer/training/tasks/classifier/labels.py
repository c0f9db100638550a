"""Checking, splitting and counting pictures that each have one class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from edgeinfer.api import Array, InputError, Json
from edgeinfer.datasets import Sample
from edgeinfer.training.data.label_rules import LabelRules, LabelSurvey, class_rows


class ClassLabels(LabelRules):
    def require_learnable(self, names: Sequence[str], rows: Array, labels: LabelSurvey) -> None:
        if len(present := np.unique(rows["class_id"])) < 2:
            raise InputError(
                f"every training picture is of the class {names[present[0]]}, and a classifier needs at least two; "
                "add pictures of another class"
            )

    def strata(self, samples: Sequence[Sample], rows: Array) -> Array:
        return np.asarray(rows["class_id"])

    def describe(
        self,
        names: Sequence[str],
        samples: Mapping[str, Sequence[Sample]],
        rows: Mapping[str, Array],
        labels: Sequence[LabelSurvey],
    ) -> Json:
        counts = {split: np.bincount(each["class_id"], minlength=len(names)) for split, each in rows.items()}
        return {"classes": class_rows(names, counts)}
