"""A loaded model: pictures in, results out. Every command and the daemon share this one path."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, cast

import numpy as np

from edgeinfer.api import (
    Array,
    Decoder,
    Detections,
    Frame,
    Json,
    ModelError,
    Picture,
    Postprocessing,
    Result,
    Selection,
    Transform,
)
from edgeinfer.api.results.result import result_type_of
from edgeinfer.api.results.selection import EVERYTHING, non_maximum_suppression
from edgeinfer.models.inference.batching import proven_batch
from edgeinfer.models.inference.extra_inputs import ExtraInputs
from edgeinfer.models.inference.runner import Runner
from edgeinfer.models.inference.tiles import tiles_of
from edgeinfer.models.metadata.facts import Facts
from edgeinfer.models.metadata.family import build_decoder, warm_up
from edgeinfer.models.metadata.labels import find_classes, fit_labels
from edgeinfer.models.metadata.options import ModelOptions, OptionError
from edgeinfer.models.metadata.preprocessing import plan_feed, replanned
from edgeinfer.models.store.files import StoredModel
from edgeinfer.vision.crops import Crop
from edgeinfer.vision.pictures import AnyImage, as_picture
from edgeinfer.vision.placement import Placement, region_around
from edgeinfer.vision.tensorize import InputTensor

if TYPE_CHECKING:
    from edgeinfer.models.guard.guard import Guard, Teacher

log = logging.getLogger(__name__)

Lap = Callable[[str], None]


class Model:
    """Safe to call from several threads. It has been run once, and its outputs fit its family."""

    def __init__(
        self, runner: Runner, info: StoredModel, family: type[Decoder], facts: Facts, options: ModelOptions
    ) -> None:
        self.backend = runner.backend
        self.file = info.file
        self.info = info
        self.facts = facts
        self.kind = family.kind
        self.feed = plan_feed(runner.input, facts, is_open=runner.backend.any_size)
        self.measured = False
        """Whether a measurement chose its engine."""
        self.guard: Guard | None = None
        """Set for a teacher whose student answers for whole frames. Crops always go to the teacher."""
        self.region = options.region
        self.extra_inputs = ExtraInputs(facts.get("extra_inputs", {}), options.values)
        self._options = options
        self._runner = runner
        self._tensors = threading.local()
        sample = warm_up(runner, self.feed)
        self.output_shapes = tuple(output.shape for output in sample.outputs)
        self.decoder = build_decoder(runner, family, sample, facts)
        if self.decoder.corrections:  # They may reveal a variant that needs other preprocessing.
            self.feed = replanned(self.feed, facts)
        self.constant_inputs = runner.constants
        decoded = self.decoder.decode(sample.outputs, EVERYTHING.threshold)
        if not isinstance(decoded, Result):
            raise ModelError(f"the decoder {family.name} gave {type(decoded).__name__}; make it return a Result")
        self.result_type = result_type_of(family.kind, decoded)
        if options.tiles and not self.result_type.can_be_joined:
            raise OptionError(
                "tiles",
                f"only a detector's results can be merged, and this gives {self.kind}; remove it, or use `region`",
            )
        self.labels = None
        if self.result_type.takes_labels:
            self.labels = fit_labels(facts, self.decoder.class_count or facts.get("class_count"), self.file.path.name)
        self.selection = self._selection(options)
        self._has_own_suppression = family.suppress_overlaps is not Decoder.suppress_overlaps
        self._may_give_duplicates = self.decoder.overlapping is None and not self._has_own_suppression
        # Whatever would fail on every frame fails here instead.
        finish = partial(self.decoder.finish_rows, outputs=sample.outputs)
        steps = Postprocessing(EVERYTHING, self.labels, Transform(), lambda *_: slice(None), finish)
        finished = decoded.postprocessed(steps)
        self.columns = tuple(finished.columns) if isinstance(finished, Detections) else ()
        """The names of the columns that its boxes have, such as `mask`."""

    def close(self) -> None:
        """Release the engine and its device. It can't be run afterwards."""
        self._runner.close()
        if self.guard:
            self.guard.student.close()

    def predict(self, image: AnyImage) -> Result:
        """Raises `InputError` for an unreadable picture."""
        with as_picture(image) as picture:
            return self.predict_picture(picture)

    def predict_frame(self, frame: Frame, selection: Selection | None = None) -> Result:
        return self.predict_picture(frame.picture, selection, frame.source, frame.clock)

    def predict_picture(
        self, picture: Picture, selection: Selection | None = None, source: str = "", clock: float | None = None
    ) -> Result:
        """As `infer`, but on the `region` and in the `tiles` that the options ask for, or through its guard."""
        if self.guard:
            clock = time.monotonic() if clock is None else clock
            return self.guard.answer(picture, selection or self.selection, cast("Teacher", self.infer), source, clock)
        extras = self.extra_inputs.of(picture)
        if self.region is None:
            return self._infer_tiled(picture, selection or self.selection, extras)
        region = region_around(tuple(np.multiply(self.region, picture.size).ravel().round()), picture.size)
        part = Picture.of(picture.rgb()[region.slices])
        return self._infer_tiled(part, selection or self.selection, extras).transformed(region.to_frame)

    def _infer_tiled(self, picture: Picture, selection: Selection, extras: Array | None) -> Result:
        whole, wanted = self.infer(picture, selection, extras), self._options.tiles
        if not wanted:
            return whole
        tiles = tiles_of(picture.size, None if wanted == "auto" else wanted, self.feed.size, self._options.tile_overlap)
        if len(tiles) == 1:
            return whole
        parts = self.infer_crops([Crop.of_region(picture.rgb(), tile) for tile in tiles], selection, extras)
        # Neighbouring tiles see the same object, even where a model gives no duplicates of its own.
        suppress = self.decoder.suppress_overlaps if self._has_own_suppression else non_maximum_suppression
        steps = Postprocessing(selection, suppress_overlaps=suppress)
        return whole.merged_with_tiles(parts, np.array([tile.corners for tile in tiles]), picture.size, steps)

    def infer_crops(self, crops: Sequence[Crop], selection: Selection, extras: Array | None) -> list[Result]:
        """A result for each, in pixels of the whole picture."""
        results = self.infer_each([crop.pixels for crop in crops], selection, extras)
        return [result.transformed(crop.to_frame) for result, crop in zip(results, crops, strict=True)]

    def infer(
        self,
        picture: Picture | Array,
        selection: Selection | None = None,
        extras: Array | None = None,
        lap: Lap = lambda _: None,
    ) -> Result:
        """Without `extras`, any extra inputs take the card's examples. `lap` is told of each stage as it ends."""
        tensor = self._own_tensor()
        placement = tensor.fill(picture)
        lap("fitting")
        with self._runner.outputs(tensor.array, extras) as outputs:
            lap("inference")
            return self._result(outputs, selection or self.selection, placement)

    def inputs_for(self, picture: Picture | Array) -> list[Array]:
        """The tensors that it would be fed. With a bare array, any extra inputs take the card's examples."""
        (tensor := InputTensor(self.feed)).fill(picture)
        extras = self.extra_inputs.of(picture) if isinstance(picture, Picture) else self.extra_inputs.example()
        return [tensor.array, *([extras[None]] if extras is not None and extras.size else [])]

    def outputs_for(self, picture: Picture) -> list[Array]:
        """The model's own output tensors, as float32 and not decoded."""
        tensor = self._own_tensor()
        tensor.fill(picture)
        return self._runner.copied_outputs(tensor.array, self.extra_inputs.of(picture))

    def _own_tensor(self) -> InputTensor:
        if not hasattr(self._tensors, "own"):
            self._tensors.own = InputTensor(self.feed)
        return cast("InputTensor", self._tensors.own)

    def infer_each(
        self, pictures: Sequence[Array], selection: Selection | None = None, extras: Array | None = None
    ) -> list[Result]:
        """In batches, if the model takes them."""
        if len(pictures) < 2 or self._batch == 1:
            return [self.infer(picture, selection, extras) for picture in pictures]
        if not hasattr(self._tensors, "batch"):
            self._tensors.batch = InputTensor(self.feed, self._batch)
        tensor: InputTensor = self._tensors.batch
        results = []
        for start in range(0, len(pictures), self._batch):
            placements = [tensor.fill(each, slot) for slot, each in enumerate(pictures[start : start + self._batch])]
            with self._runner.batch_outputs(tensor.array, len(placements), extras) as batch:
                results += [
                    self._result(one, selection or self.selection, at)
                    for one, at in zip(batch, placements, strict=True)
                ]
        return results

    @cached_property
    def _batch(self) -> int:
        return proven_batch(self._runner, self.feed, self.facts.get("largest_batch"))

    def _result(self, outputs: Sequence[Array], selection: Selection, placement: Placement) -> Result:
        finish = partial(self.decoder.finish_rows, outputs=outputs)
        steps = Postprocessing(selection, self.labels, placement.to_picture, self._suppress_overlaps, finish)
        return self.decoder.decode(outputs, selection.threshold).postprocessed(steps)

    def _suppress_overlaps(self, found: Detections, wanted: Selection) -> Array | slice:
        if self._may_give_duplicates and len(non_maximum_suppression(found, wanted)) < len(found):
            self._may_give_duplicates = False
            log.warning(
                "the decoder %s gives boxes that overlap, and they are all kept. Set `overlapping = True` in its "
                "class to have them suppressed, or False if they are meant",
                self.decoder.name,
            )
        return self.decoder.suppress_overlaps(found, wanted)

    def summary(self) -> Json:
        backend = self.backend
        return {
            "file": str(self.file.path),
            "family": self.facts["family"],
            "input_size": str(self.feed.size),
            "backend": backend.name,
            "device": backend.device,
            "precision": backend.precision,
            "measured": self.measured,
        } | ({"student": self.guard.student.summary()} if self.guard else {})

    def __str__(self) -> str:
        own = "{family} at {input_size} on {backend} ({device}, {precision})".format_map(self.summary())
        return f"{self.guard.student}, guarded by {own}" if self.guard else own

    def _selection(self, options: ModelOptions) -> Selection:
        try:
            class_ids = find_classes(options.classes, self.labels) if options.classes else None
        except ValueError as error:
            raise OptionError("classes", str(error)) from None
        threshold = self.facts.get("threshold", self.result_type.default_threshold)
        iou = self.decoder.default_iou if options.iou is None else options.iou
        return Selection(threshold, iou, options.agnostic_nms, options.max_detections, options.top_k, class_ids)
