"""From a float ONNX file and footage to a bundle of verified variants."""

from __future__ import annotations

import logging
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import NamedTuple

from edgeinfer.api import InputError, Json, ModelError
from edgeinfer.datasets import Dataset
from edgeinfer.evaluation.scorers import metric_of
from edgeinfer.models.inference.agreement import tolerance_for
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.models.store.pack import learnt_by, steadiest_picture, write_bundle
from edgeinfer.optimize.calibration_frames import with_variety
from edgeinfer.optimize.drafts import Draft, DraftLoader
from edgeinfer.optimize.footage import Footage
from edgeinfer.optimize.int8.quantize import BACKENDS, quantize
from edgeinfer.optimize.ncnn_files import find_pnnx
from edgeinfer.optimize.onnx_edits import NotApplicableError
from edgeinfer.optimize.pixels import take_float_pixels
from edgeinfer.optimize.refit import refit
from edgeinfer.optimize.rewriter import Rewriter, StepReport
from edgeinfer.optimize.verification import accuracy, agreement, answers_of, milliseconds
from edgeinfer.registry import Registry
from edgeinfer.vision.placement import shrink_to

log = logging.getLogger(__name__)

NO_TIME = "no time was left for it"

_FEWEST_FOR_CALIBRATION = 8
_SELF_TEST_CANDIDATES = 6
_CLEAR_SCORE = 0.3


@dataclass(frozen=True)
class Limits:
    max_loss: float
    """The largest allowed drop in mAP50-95 or top-1, where there is labelled data."""
    min_agreement: float
    deadline: float = math.inf
    """On the monotonic clock. No further variant is begun after it."""

    def require_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise NotApplicableError(NO_TIME)


@dataclass
class Variant:
    draft: Draft | None
    model: Model
    agreement: float | None = None
    accuracy: float | None = None
    left_out: str | None = None
    ms: float = 0


class Optimised(NamedTuple):
    original: Variant
    variants: list[Variant]
    """The first is the rewritten float model, without quantisation."""
    steps: list[StepReport]


class Optimizer:
    def __init__(self, original: Model, options: ModelOptions, footage: Footage, registry: Registry) -> None:
        self._original, self._footage, self._registry = original, footage, registry
        self._unseen = [each.rgb for each in footage.unseen]
        self._answers = answers_of(original, self._unseen)
        clarity = [1 if (score := each.strongest_score()) is None else score for each in self._answers]
        clearest = sorted(range(len(clarity)), key=lambda n: -clarity[n])[:_SELF_TEST_CANDIDATES]
        self._self_test_pictures = [
            shrink_to(self._unseen[n], max(original.feed.size))
            for n in clearest
            if clarity[n] > max(max(clarity) * 0.8, _CLEAR_SCORE)
        ]
        if (
            not self._self_test_pictures
            or agreement(self._answers, self._answers, original.selection.threshold) is None
        ):
            raise InputError(
                "the model finds nothing for certain in this footage, so no variant could be verified; "
                "give footage with objects in it"
            )
        self._choices = options.model_dump(include={"iou", "agnostic_nms", "max_detections"})
        if original.selection.class_ids is not None and original.labels:
            self._choices["classes"] = [original.labels[each] for each in sorted(original.selection.class_ids)]

    def run(self, out: Path, limits: Limits, data: Dataset | None = None, split: str | None = None) -> Json:
        """Returns the report."""
        with tempfile.TemporaryDirectory() as scratch:
            labelled = self._unseen_part(data, data.choose_split(split)) if data else None
            made = self.make_variants(self.loader_in(Path(scratch)), limits, labelled)
            self.pack(made.variants, out)
        return {
            "bundle": str(out),
            "frames": {"calibration": len(self._footage.calibration), "verification": len(self._unseen)},
            "labelled_pictures": sum(map(len, labelled.splits.values())) if labelled else 0,
            "metric": metric_of(labelled.task) if labelled else None,
            "steps": list(map(asdict, made.steps)),
            "original": _describe(made.original, made.original),
            "variants": [_describe(each, made.original) for each in made.variants],
        }

    def loader_in(self, scratch: Path) -> DraftLoader:
        return DraftLoader(scratch, self._registry, self._choices)

    def make_variants(self, loader: DraftLoader, limits: Limits, labelled: Dataset | None = None) -> Optimised:
        log.info("rewriting the graph")
        rewriter = Rewriter(self._original, self._footage, loader, limits.min_agreement)
        rewriter.rewrite()
        if "classes" in self._choices and rewriter.model.labels == self._original.labels:
            log.warning("the bundle keeps all of its classes, so give `classes` wherever it is used")
        # The float variant keeps its box branch, which a GPU runs faster than the decoder could.
        plain = Variant(rewriter.draft, loader.load(rewriter.draft, "f32"))
        converted = list(self._for_ncnn(rewriter, loader, limits))
        rewriter.defer_boxes()
        variants = [plain, *self._quantised(rewriter, loader, limits), *converted]
        original = Variant(None, self._original)

        log.info("verifying on %d frames that calibration didn't see", len(self._unseen))
        for variant in (original, *variants):
            self._verify(variant, original, labelled, limits, loader)
        times = milliseconds([each.model for each in (original, *variants)], self._unseen)
        for variant, ms in zip((original, *variants), times, strict=True):
            variant.ms = ms
        return Optimised(original, variants, rewriter.steps)

    def _for_ncnn(self, rewriter: Rewriter, loader: DraftLoader, limits: Limits) -> Iterator[Variant]:
        step, draft = "convert for ncnn", rewriter.draft
        try:
            find_pnnx()
            limits.require_time()
            log.info("converting for ncnn")
            if in_float := take_float_pixels(draft.graph):
                draft = draft.changed(in_float[0], layout=in_float[1])
            model = loader.load(draft, "f32", "ncnn")
        except Exception as error:
            rewriter.steps.append(StepReport.skipped(step, error))
        else:
            rewriter.steps.append(StepReport(step, True, "in float, with pnnx"))
            yield Variant(draft, model)

    def _quantised(self, rewriter: Rewriter, loader: DraftLoader, limits: Limits) -> Iterator[Variant]:
        frames = [each.rgb for each in self._footage.calibration]
        inputs = [rewriter.model.inputs_for(each) for each in with_variety(frames)]
        for backend in BACKENDS:
            step = f"INT8 for {backend}"
            try:
                if len(frames) < _FEWEST_FOR_CALIBRATION:
                    raise NotApplicableError(f"it needs footage of at least {2 * _FEWEST_FOR_CALIBRATION} frames")
                self._registry.backends[backend].probe()
                limits.require_time()
                log.info("quantising for %s, on %d frames", backend, len(frames))
                graph, in_float = quantize(rewriter.draft.graph, inputs, backend)
                draft = rewriter.draft.changed(graph)
                model = loader.load(draft, f"int8-{backend}", backend)
            except Exception as error:
                rewriter.steps.append(StepReport.skipped(step, error))
            else:
                rewriter.steps.append(StepReport(step, True, f"sensitive convolutions left in float: {in_float}"))
                yield Variant(draft, model)

    def _unseen_part(self, data: Dataset, split: str) -> Dataset:
        seen = {each.file for each in self._footage.calibration}
        samples = [each for each in data.splits[split] if Path(each.name).resolve() not in seen]
        if not samples:
            raise InputError("calibration saw every labelled picture; give other footage with --like")
        return replace(data, splits={split: samples})

    def _verify(
        self, variant: Variant, original: Variant, data: Dataset | None, limits: Limits, loader: DraftLoader
    ) -> None:
        answers = self._answers if variant is original else answers_of(variant.model, self._unseen)
        variant.agreement = agreement(self._answers, answers, self._original.selection.threshold) or 0
        if variant.agreement < limits.min_agreement:
            variant.left_out = f"it agrees on less than {limits.min_agreement:.0%} (--min-agreement)"
        if data is None:
            return
        log.info("scoring %s on the labelled pictures", variant.model.file.path.name)
        variant.accuracy = accuracy(self._as_wide_as_the_original(variant, loader), data, next(iter(data.splits)))
        if variant is original and variant.accuracy <= limits.max_loss:
            log.warning(
                "the original scores only %.3f on --data, too low to reveal a loss; check its labels", variant.accuracy
            )
        if (original.accuracy or 0) - variant.accuracy > limits.max_loss:
            variant.left_out = f"it loses more than {limits.max_loss:g} (--max-loss)"

    def _as_wide_as_the_original(self, variant: Variant, loader: DraftLoader) -> Model:
        """The variant at the original input size. A refitted input would shrink labelled pictures of another shape."""
        size, feed = self._original.feed.size, variant.model.feed
        if variant.draft is None or feed.size == size:
            return variant.model
        twin = variant.draft.changed(refit(variant.draft.graph, size, feed.layout), input_size=str(size))
        return loader.load(twin, backend=variant.model.backend.name)

    def pack(self, variants: Sequence[Variant], out: Path) -> None:
        """Bundles the variants that aren't left out, fastest first. `variants[0]` is the self-test's reference."""
        if (plain := variants[0]).left_out:
            raise ModelError(f"even in float the rewritten model is too far from the original: {plain.left_out}")
        variants = sorted((each for each in variants if not each.left_out), key=lambda each: each.ms)
        picture, gaps = steadiest_picture(plain.model, [each.model for each in variants], self._self_test_pictures)
        for variant, gap in zip(variants, gaps, strict=True):
            if gap > tolerance_for(variant.model.backend.precision):
                variant.left_out = f"its scores are off by {gap:.2f} on the self-test"
        models = [each.model for each in variants if not each.left_out]
        made_for = {each.file.path.name: each.backend.name for each in models if each is not plain.model}
        write_bundle(
            models,
            picture,
            out,
            self._registry,
            reference=plain.model,
            made_for=made_for,
            learnt=learnt_by(self._original),
        )


def _describe(variant: Variant, original: Variant) -> Json:
    scored = variant.accuracy is not None and original.accuracy is not None
    return variant.model.summary() | {
        "file": variant.model.file.path.name,
        "ms": variant.ms,
        "speedup": round(original.ms / variant.ms, 2),
        "agreement": variant.agreement,
        "accuracy": variant.accuracy,
        "loss": round((original.accuracy or 0) - (variant.accuracy or 0), 4) if scored else None,
        "left_out": variant.left_out,
    }
