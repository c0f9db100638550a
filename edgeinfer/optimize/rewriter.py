"""The rewrites of a float graph, in order. One that fails, or that changes the answers, is skipped."""

from __future__ import annotations

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from edgeinfer.api import Array, ModelError, describe
from edgeinfer.models.inference.agreement import tolerance_for
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.card import card_values
from edgeinfer.models.metadata.labels import shifted_labels
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.box_branch import defer_boxes
from edgeinfer.optimize.drafts import Draft, DraftLoader
from edgeinfer.optimize.footage import Footage
from edgeinfer.optimize.onnx_edits import NotApplicableError
from edgeinfer.optimize.pixels import take_pixels
from edgeinfer.optimize.refit import fitted_size, refit
from edgeinfer.optimize.tail import cut_tail, keep_classes
from edgeinfer.optimize.verification import agreement, answers_of

log = logging.getLogger(__name__)

_EXACT = 0.999
_FRAMES_FOR_AN_EXACT_STEP = 4

Rewrite = Callable[[Draft], tuple[Draft, str]]


@dataclass(frozen=True)
class StepReport:
    step: str
    applied: bool
    detail: str

    @staticmethod
    def skipped(step: str, error: Exception) -> StepReport:
        log.debug("%s failed", step, exc_info=error)
        return StepReport(step, False, describe(error)[:300])


class Rewriter:
    """Holds the draft so far, and the model that it loads as."""

    def __init__(self, original: Model, footage: Footage, loader: DraftLoader, least_agreement: float) -> None:
        self._original, self._footage, self._loader, self._least = original, footage, loader, least_agreement
        self.steps: list[StepReport] = []
        card = card_values(original.facts) | ({"labels": list(original.labels)} if original.labels else {})
        if "labels" in original.facts:  # Keep the marks on unused rows, by which a decoder may align labels.
            card["labels"] = list(shifted_labels(original.facts) or ())
        if "label_offset" in card:
            card["label_offset"] = 0
        try:
            graph = onnx_edits.read_plain(original.file.path, original.feed.open_shape, original.constant_inputs)
            self.draft = Draft(graph, card)
        except Exception as error:  # Neither library's errors share a base class.
            raise ModelError(f"its graph can't be rewritten ({describe(error)[:300]}); export it again") from None
        self.model = original
        self._rewrites = original.decoder.rewrites

    def rewrite(self) -> None:
        self._attempt("cut the tail", self._cut_tail)
        self._attempt("refit the input", self._refit, exact=False)
        self._attempt("drop classes", self._drop_classes, exact=False)
        self._attempt("take pixels", self._take_pixels)

    def defer_boxes(self) -> None:
        self._attempt("defer the boxes", self._defer_boxes)

    def _attempt(self, step: str, rewrite: Rewrite, *, exact: bool = True) -> None:
        try:
            draft, detail = rewrite(self.draft)
            model = self._loader.load(draft)
            self._check(model, exact=exact)
        except Exception as error:
            self.steps.append(StepReport.skipped(step, error))
        else:
            self.draft, self.model = draft, model
            self.steps.append(StepReport(step, True, detail))

    def _check(self, model: Model, *, exact: bool) -> None:
        pictures: Sequence[Array] = [each.rgb for each in self._footage.unseen]
        share = partial(agreement, threshold=self.model.selection.threshold)
        share = partial(share, tolerance=tolerance_for("f32")) if exact else share
        kept = None
        if exact:  # A few frames show any fault, if there is something in them.
            few = pictures[:_FRAMES_FOR_AN_EXACT_STEP]
            kept = share(answers_of(self.model, few), answers_of(model, few))
        if kept is None:
            kept = share(answers_of(self.model, pictures), answers_of(model, pictures))
        if (kept or 0) < (_EXACT if exact else self._least):
            raise NotApplicableError(f"only {kept or 0:.0%} of the answers would stay the same")

    def _cut_tail(self, draft: Draft) -> tuple[Draft, str]:
        if not (family := self._rewrites.cut_family):
            raise NotApplicableError(f"{self._original.decoder.name} can't decode this head without its tail")
        cut = draft.changed(cut_tail(draft.graph, self._rewrites.maps), family=family, box_units=None)
        return cut, "only the cells that pass the threshold are decoded"

    def _refit(self, draft: Draft) -> tuple[Draft, str]:
        feed = self.model.feed
        if not feed.resize.startswith("letterbox"):
            raise NotApplicableError(f"it is fed by {feed.resize}, which leaves no padding")
        if self._rewrites.stride is None:
            raise NotApplicableError(f"{self._original.decoder.name} takes only the input that it was made for")
        strides = [feed.size.width // shape[2] for shape in self.model.output_shapes if len(shape) == 4]
        size = fitted_size(feed.size, self._footage.sizes, max([self._rewrites.stride, *strides]))
        return draft.changed(refit(draft.graph, size, feed.layout), input_size=str(size)), f"{feed.size} to {size}"

    def _drop_classes(self, draft: Draft) -> tuple[Draft, str]:
        wanted, labels = self._original.selection.class_ids, self._original.labels
        if wanted is None or labels is None:
            raise NotApplicableError("no --classes were given")
        role = self._require_map(self._rewrites.class_map, "it has no map with a channel for each class")
        kept = [labels[each] for each in sorted(wanted)]
        detail = f"{len(kept)} of {len(labels)} are left, and are numbered anew from 0"
        return draft.changed(keep_classes(draft.graph, role, sorted(wanted)), labels=kept), detail

    def _take_pixels(self, draft: Draft) -> tuple[Draft, str]:
        feed = self.model.feed
        if feed.spec.dtype != "float32":
            raise NotApplicableError(f"its input is already {feed.spec.dtype}")
        changed = draft.changed(take_pixels(draft.graph, feed), layout="nhwc", normalize="raw")
        return changed, "scaling and layout are part of the graph"

    def _defer_boxes(self, draft: Draft) -> tuple[Draft, str]:
        role = self._require_map(
            self._rewrites.deferred_map, "its scores need the box branch too, or its decoder can't run it"
        )
        detail = "in INT8, boxes are worked out in float and only for cells that pass the threshold"
        return draft.changed(defer_boxes(draft.graph, role)), detail

    def _require_map(self, role: str | None, otherwise: str) -> str:
        if self.model.decoder.name != self._rewrites.cut_family:
            raise NotApplicableError("this needs a detector whose tail was cut")
        if role is None:
            raise NotApplicableError(otherwise)
        return role
