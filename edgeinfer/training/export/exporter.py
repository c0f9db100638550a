"""From a network to a bundle that holds only the files that pass their checks."""

from __future__ import annotations

import logging
import math
import tempfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from edgeinfer.api import Array, InputError, Json, ModelError, Picture, describe
from edgeinfer.api.results.selection import EVERYTHING
from edgeinfer.evaluation.evaluate import Evaluation, evaluate
from edgeinfer.machine import usable_cores
from edgeinfer.models.inference.agreement import tolerance_for
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import check_options, load_model
from edgeinfer.models.store.pack import steadiest_picture, write_bundle
from edgeinfer.optimize.drafts import one_thread_each
from edgeinfer.optimize.verification import milliseconds
from edgeinfer.registry import Registry
from edgeinfer.training.data.survey import extras_of
from edgeinfer.training.export.checks import FLOAT_TOLERANCE, AccuracyCheck, gap_to_pytorch
from edgeinfer.training.export.converter import WRITERS, Converter, file_name, suppress_output
from edgeinfer.training.export.exportable import Exportable
from edgeinfer.training.export.held_out import HeldOut, readable
from edgeinfer.training.recipe import Outputs
from edgeinfer.training.spinning import sharing_the_cores
from edgeinfer.vision.pictures import TaggedPicture
from edgeinfer.vision.placement import shrink_to

log = logging.getLogger(__name__)

_CALIBRATION_PIXELS = 64 * 224 * 224
_FEWEST_CALIBRATED, _MOST_CALIBRATED = 32, 256
_LOOKED_AT, _SELF_TEST_CANDIDATES = 24, 6
_COMPARED_WITH_PYTORCH = 3


@dataclass
class _File:
    format: str
    precision: str
    model: Model | None = None
    left_out: str | None = None
    figures: Json = field(default_factory=dict)

    def describe(self) -> Json:
        size = sum(path.stat().st_size for path in self.model.info.paths) if self.model else None
        named = {"file": file_name(self.format, self.precision), "backend": WRITERS[self.format].backend}
        figures = dict.fromkeys(("score", "loss", "gap_to_pytorch", "ms")) | self.figures
        return named | {"precision": self.precision, "bytes": size, **figures, "left_out": self.left_out}


@dataclass(frozen=True)
class Exported:
    report: Json
    evaluation: Evaluation | None
    """The float file's evaluation, on the test split or else on the validation split."""


@sharing_the_cores()
def export(exportable: Exportable, wanted: Outputs, held_out: HeldOut | None, out: Path) -> Exported:
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".exporting-") as scratch:
        return _Exporter(exportable, held_out, Path(scratch)).run(wanted, out)


class _Exporter:
    def __init__(self, exportable: Exportable, held_out: HeldOut | None, scratch: Path) -> None:
        self._exportable, self._registry = exportable, Registry()
        self._converter, self._card = Converter(exportable, scratch), dict(exportable.blueprint.card)
        log.info("exporting")
        try:
            path = self._converter.in_float("onnx")
        except Exception as error:
            raise ModelError(f"it can't be written as ONNX ({describe(error)[:500]}); choose another model") from error
        draft = self._load(path, "onnx")
        self._held_out = held_out = held_out and held_out.suited_to(draft)
        self._pictures = self._clearest_pictures(draft)
        self._settle_card(draft)
        self._reference = self._load(path, "onnx")
        self._check = AccuracyCheck(self._reference, held_out) if held_out else None
        self._float_score = self._check.score(self._reference) if self._check else None

    def run(self, wanted: Outputs, out: Path) -> Exported:
        precisions = [each for each in ("f32", "int8") if each in wanted.precisions and (self._check or each == "f32")]
        if not precisions:
            raise InputError("INT8 needs pictures to calibrate on; pass --data")
        files = [_File(format_, each) for each in precisions for format_ in dict.fromkeys(wanted.formats)]
        for number, file in enumerate(files, 1):
            log.info("writing and scoring %s, %d of %d", file_name(file.format, file.precision), number, len(files))
            try:
                self._make(file)
            except Exception as error:  # The converters' errors share no base class.
                log.debug("%s failed", file.format, exc_info=error)
                file.left_out = f"it couldn't be made: {describe(error)[:300]}"
        self._pack(files, out)
        for file in files:
            if file.left_out:
                log.warning("%s is left out: %s", file_name(file.format, file.precision), file.left_out)
        data, evaluation = self._held_out and self._held_out.labelled, None
        if data:
            evaluation = evaluate(self._reference, data, data.choose_split(None), workers=usable_cores())
        report = {
            "bundle": str(out),
            "input_size": str(self._reference.feed.size),
            "metric": self._check and self._check.metric,
            "scored_on": self._check and self._check.count,
            "threshold": self._card.get("threshold"),
            "files": [each.describe() for each in files],
            "result": evaluation
            and {
                key: value
                for key, value in evaluation.report.items()
                if key in ("split", "pictures", *evaluation.scorer.summary_keys)
            },
        }
        return Exported(report, evaluation)

    def _load(self, path: Path, format_: str) -> Model:
        options = check_options(self._card | {"backend": WRITERS[format_].backend, "device": "cpu"})
        with suppress_output():
            return load_model(str(path), options, self._registry, one_thread_each())

    def _clearest_pictures(self, model: Model) -> list[Picture]:
        def clarity(picture: Picture) -> float:
            return model.predict_picture(picture, EVERYTHING).strongest_score() or 0

        if self._held_out is None:
            examples = {name: each["example"] for name, each in self._card.get("extra_inputs", {}).items()}
            return [TaggedPicture(self._exportable.picture, lambda: examples)]
        side = max(model.feed.size)
        pictures: list[Picture] = [
            TaggedPicture(shrink_to(each.rgb(), side), each.tags)
            for each in readable(self._held_out.scored, _LOOKED_AT)
        ]
        if not pictures:
            raise InputError("none of the pictures can be read; check --data")
        return sorted(pictures, key=lambda each: -clarity(each))[:_SELF_TEST_CANDIDATES]

    def _settle_card(self, model: Model) -> None:
        if declared := self._card.get("extra_inputs"):  # The self-test is then of one picture, with its own values.
            del self._pictures[1:]
            values = extras_of(self._pictures[0], list(declared))
            self._card["extra_inputs"] = {name: each | {"example": values[name]} for name, each in declared.items()}
        if data := self._held_out and self._held_out.labelled:
            self._card |= self._exportable.rules.tune_card(model, data)

    def _make(self, file: _File) -> None:
        in_float = file.precision == "f32"
        path = (
            self._converter.in_float(file.format)
            if in_float
            else self._converter.in_int8(file.format, self._calibration)
        )
        file.model = self._load(path, file.format)
        if in_float:
            gap = gap_to_pytorch(self._exportable, self._reference, file.model, self._pictures[:_COMPARED_WITH_PYTORCH])
            file.figures["gap_to_pytorch"] = float(f"{gap:.2g}")
            if gap > FLOAT_TOLERANCE:
                file.left_out = f"it differs from PyTorch by {gap:.2g}, and {FLOAT_TOLERANCE:g} is allowed"
        if self._check and self._float_score is not None:
            score = self._float_score if path == self._reference.file.path else self._check.score(file.model)
            file.figures |= {"score": round(score, 4), "loss": (loss := round(self._float_score - score, 4))}
            allowed = self._exportable.rules.allowed_loss(self._check.count)
            if loss > allowed + 1e-4:  # Scores come rounded.
                file.left_out = f"it loses {loss:.3f}, and {allowed:.3f} is allowed"

    @cached_property
    def _calibration(self) -> list[list[Array]]:
        assert self._held_out
        count = _CALIBRATION_PIXELS // math.prod(self._reference.feed.size)
        pictures = readable(self._held_out.calibration, min(max(count, _FEWEST_CALIBRATED), _MOST_CALIBRATED))
        return list(map(self._reference.inputs_for, pictures))

    def _pack(self, files: list[_File], out: Path) -> None:
        side = max(self._reference.feed.size)
        pictures = [shrink_to(each.rgb(), side) for each in self._pictures]
        made = [(each, each.model) for each in files if each.model]
        for (file, _), ms in zip(made, milliseconds([model for _, model in made], pictures), strict=True):
            file.figures["ms"] = ms
        if kept := [(file, model) for file, model in made if not file.left_out]:
            picture, gaps = steadiest_picture(self._reference, [model for _, model in kept], pictures)
            for (file, _), gap in zip(kept, gaps, strict=True):
                if gap > tolerance_for(file.precision):
                    file.left_out = f"its scores are off by {gap:.2f} on the self-test"
        if not (models := [model for file, model in kept if not file.left_out]):
            raise ModelError(
                "no file passed its checks: " + "; ".join(f"{each.format}: {each.left_out}" for each in files)
            )
        made_for = {each.file.path.name: each.backend.name for each in models if len(models) > 1}
        write_bundle(
            models,
            picture,
            out,
            self._registry,
            reference=self._reference,
            made_for=made_for,
            least_score=0,
            learnt=self._exportable.learnt,
        )
