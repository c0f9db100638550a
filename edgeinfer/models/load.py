"""Loading a model: its files, an engine, the facts in their precedence, and the checks."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from edgeinfer.api import Decoder, Metadata, ModelError, describe, how_to_set
from edgeinfer.documents.problems import Problems
from edgeinfer.documents.validation import validate
from edgeinfer.models.inference.engines import (
    Budget,
    Candidate,
    EngineChoice,
    candidates,
    closed_on_error,
    compiles,
    engines_for,
    most_telling,
    open_backend,
)
from edgeinfer.models.inference.model import Model
from edgeinfer.models.inference.runner import Runner
from edgeinfer.models.metadata.card import card_values
from edgeinfer.models.metadata.facts import OPTION, Facts
from edgeinfer.models.metadata.family import constant_inputs, infer_family, stated_family
from edgeinfer.models.metadata.labels import card_under, shifted_labels
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.models.metadata.preprocessing import fix_shape, open_shape, read_input
from edgeinfer.models.store.bundle import STUDENT_FOLDER
from edgeinfer.models.store.files import StoredModel, read_model_files
from edgeinfer.models.store.locate import ModelLocation, locate
from edgeinfer.models.store.self_test import run_self_test, self_test_picture
from edgeinfer.registry import Registry

if TYPE_CHECKING:
    from edgeinfer.models.guard.guard import Guard

log = logging.getLogger(__name__)


def check_options(keywords: Mapping[str, Any]) -> ModelOptions:
    problems = Problems()
    options = validate(ModelOptions, keywords, problems)
    problems.raise_if_any()
    assert options
    return options


@dataclass(frozen=True)
class FoundModel:
    """A model whose files have been read, and that no engine has touched yet."""

    reference: str
    options: ModelOptions
    location: ModelLocation
    files: Sequence[StoredModel]

    def is_same_as(self, other: FoundModel) -> bool:
        """Whether it would load as the other did: no file, card or option has changed."""

        def stated(found: FoundModel) -> object:
            location = found.location
            return found.options, location.files, location.card, location.bundle and location.bundle.card

        return stated(self) == stated(other) and all(map(StoredModel.is_same_as, self.files, other.files))

    def is_meant(self, pair: Candidate) -> bool:
        """False for a bundle's file on another engine than the one that it was made for."""
        bundle = self.location.bundle
        return not bundle or bundle.variant_at(pair.info.file.path).made_for in (None, pair.engine.name)


@contextmanager
def refusals_naming(reference: str) -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        error.args = (f"{reference}: {str(error).removesuffix('.')}",)
        raise
    except OSError as error:
        raise ModelError(f"{reference}: it can't be read: {describe(error)}") from None


def load_model(reference: str, options: ModelOptions, registry: Registry, budget: Budget) -> Model:
    """Load on the first engine that works, ignoring any measurement."""
    return open_model(find_model(reference, options, registry, Path()), registry, budget)


def find_model(reference: str, options: ModelOptions, registry: Registry, folder: Path) -> FoundModel:
    """Raises a `RefusedError` that names the model, or `EdgeInferError` if a download fails."""
    engines_for(options, registry)  # A misspelt option is refused before anything is downloaded.
    with refusals_naming(reference):
        location = locate(reference, folder, registry.formats.values())
        files = [read_model_files(path, registry) for path in location.files]
        if location.bundle:
            location.bundle.require_listed(path for each in files for path in each.file.companions)
    return FoundModel(reference, options, location, files)


def open_model(
    found: FoundModel,
    registry: Registry,
    budget: Budget,
    preferred: Sequence[EngineChoice] = (),
    before_warm_up: Callable[[], None] = lambda: None,
    for_student: Sequence[EngineChoice] = (),
) -> Model:
    """Open the model with the first choice in `preferred` that works, or else in the fixed order of engines.

    The warm-up run leaves Python idle, so `before_warm_up` is the moment to start other threads.
    """
    failures: list[ModelError] = []
    with refusals_naming(found.reference):
        attempts = [_attempt(found, each, registry) for each in preferred]
        pairs = _in_fixed_order(found, registry)
        attempts += [(each, found.options) for each in pairs]
        for number, (candidate, options) in enumerate(attempts):
            facts, family = _known_facts(options, found.location.card, candidate.info, registry)
            try:
                runner = _open(candidate, options, budget, facts)
            except ModelError as error:
                failures.append(error)
                continue
            before_warm_up()
            with closed_on_error(runner):
                model = _assemble(runner, candidate.info, family, facts, options, registry)
            try:
                if bundle := found.location.bundle:
                    run_self_test(bundle, _as_packed(model, runner, found.location, candidate, options, registry))
            except ModelError as error:
                runner.close()
                failures.append(error)
                continue
            _warn_of_overruled(model)
            for failure in failures:
                log.info(
                    "%s runs on %s, because an earlier choice failed: %s",
                    model.file.path.name,
                    model.backend.name,
                    failure,
                )
            model.measured = number < len(preferred)
            with closed_on_error(model):
                model.guard = _open_guard(model, found, registry, budget, for_student)
            return model
        raise most_telling(failures[len(preferred) :])


def find_student(found: FoundModel, registry: Registry) -> FoundModel | None:
    """The bundle's student. None if there is none, or if `region` or `tiles` is set."""
    bundle, options = found.location.bundle, found.options
    if not (bundle and bundle.card.student) or options.region or options.tiles:
        return None
    keys = options.model_dump(include={"backend", "device", "precision", "threads", "backend_options"})
    return find_model(str(bundle.folder.absolute() / STUDENT_FOLDER), check_options(keys), registry, Path())


def _open_guard(
    teacher: Model, found: FoundModel, registry: Registry, budget: Budget, preferred: Sequence[EngineChoice]
) -> Guard | None:
    """Until it has been measured, the student runs on the teacher's engine, which saves loading a second one."""
    if not (found.location.bundle and (keys := found.location.bundle.card.student)):
        return None
    if not (own := find_student(found, registry)):
        log.warning(
            "%s: the student has learnt whole frames, so with a region or tiles the teacher answers", found.reference
        )
        return None
    from edgeinfer.models.guard.guard import Guard

    try:
        pairs = _in_fixed_order(own, registry)
    except ModelError as error:
        log.warning(
            "%s: the slower teacher answers, since the student can't use these options: %s", found.reference, error
        )
        return None
    alike = [
        EngineChoice(own.files.index(each.info), each.engine.name, teacher.backend.device, own.options.precision)
        for each in pairs
        if each.engine.name == teacher.backend.name
    ]
    with closed_on_error(student := open_model(own, registry, budget, preferred or alike)):
        names, student.measured = teacher.labels or (), student.measured and bool(preferred)
        fits = len(keys.class_ids) == len(student.labels or ()) and max(keys.class_ids) < len(names)
        if not (own.location.bundle and fits):
            raise ModelError("its student's classes don't match; undo any edit to the cards, or copy the bundle again")
        return Guard(student, keys, [names[each] for each in keys.class_ids], self_test_picture(own.location.bundle))


def open_as(found: FoundModel, choice: EngineChoice, registry: Registry, budget: Budget) -> Model:
    """Open the model with exactly this choice and no self-test, for a caller that compares the answers itself."""
    candidate, options = _attempt(found, choice, registry)
    facts, family = _known_facts(options, found.location.card, candidate.info, registry)
    return _assemble(_open(candidate, options, budget, facts), candidate.info, family, facts, options, registry)


def _in_fixed_order(found: FoundModel, registry: Registry) -> list[Candidate]:
    return sorted(candidates(found.files, found.options, registry), key=lambda each: not found.is_meant(each))


def _attempt(found: FoundModel, choice: EngineChoice, registry: Registry) -> tuple[Candidate, ModelOptions]:
    options = found.options.model_copy(update={"device": choice.device, "precision": choice.precision})
    return Candidate(found.files[choice.variant], registry.backends[choice.backend]), options


def _known_facts(
    options: ModelOptions, card: Metadata, info: StoredModel, registry: Registry
) -> tuple[Facts, type[Decoder] | None]:
    facts = Facts([Metadata(OPTION, options.stated()), card_under(options.stated(), card)])
    for origin, values in info.metadata:
        # A file's options for its own family would only be unknown keys to one that the user has chosen instead.
        is_overruled = facts.is_users("family") and values.get("family") not in (None, facts["family"])
        facts.add(origin, {**values, "decoder_options": None} if is_overruled else values)
    facts.add("the file", {"format": info.file.format})
    family = stated_family(facts, registry)
    facts.add("the decoder", {"constant_inputs": constant_inputs(family, registry)})
    if family:
        facts.add(f"the {family.name} default", family.defaults)
    return facts, family


def _warn_of_overruled(model: Model) -> None:
    """Warn where the user's preprocessing or labels contradict the file's, since the results wouldn't show it."""
    # An integer input may have had its scaling moved into the graph since the metadata was written.
    keys = ("color", "normalize") if model.feed.spec.dtype.kind == "f" else ("color",)
    used = card_values(model.facts)
    if (doubt := model.facts.get("color_doubt")) and not model.facts.is_users("color"):
        log.warning("color is assumed to be %s: %s. %s", used["color"], doubt, how_to_set("color", "NAME"))
    for origin, values in model.info.metadata:
        for key, value in card_values(values).items():
            if key in keys and model.facts.is_users(key) and value != used[key]:
                log.warning("%s is %s by %s, but %s says %s", key, used[key], model.facts.origin(key), origin, value)
        own = tuple(values.get("labels", ()))
        if model.facts.is_users("labels") and model.labels != own and sorted(model.labels or ()) == sorted(own) != []:
            log.warning("the labels in %s are those of %s in another order", model.facts.origin("labels"), origin)


def _open(candidate: Candidate, options: ModelOptions, budget: Budget, facts: Facts) -> Runner:
    fixed, left_open = partial(fix_shape, facts=facts), partial(open_shape, facts=facts)
    opener = partial(open_backend, candidate.engine, candidate.info.file, options, budget, fixed, open_shape=left_open)
    if compiles(candidate.engine, options.device):
        from edgeinfer.models.inference.compiled import open_compiled

        shape = [facts.get(key) for key in ("input_size", "layout", "color")]
        backend = open_compiled(candidate, (options.device, options.precision, options.backend_options, shape), opener)
    else:
        backend = opener()
    return Runner(backend, candidate.info, facts.get("extra_inputs", {}), facts["constant_inputs"])


def _assemble(
    runner: Runner,
    info: StoredModel,
    family: type[Decoder] | None,
    facts: Facts,
    options: ModelOptions,
    registry: Registry,
) -> Model:
    read_input(runner.input, facts)
    if family is None:
        family = infer_family(runner, facts, registry)
        facts.add(f"the {family.name} default", family.defaults)
    return Model(runner, info, family, facts, options)


def _as_packed(
    model: Model,
    runner: Runner,
    location: ModelLocation,
    candidate: Candidate,
    options: ModelOptions,
    registry: Registry,
) -> Model:
    """The self-test's answers hold for the bundle's own card, whatever the user has overruled."""
    stated = options.stated()
    # A decoder may go by the number of labels, though not by their names.
    counts = {len(shifted_labels(each) or ()) for each in (location.card.values, {**location.card.values, **stated})}
    if len(counts) == 1 and not stated.keys() - {"threshold", "labels", "label_offset"}:
        return model
    plain = ModelOptions(input_size=model.feed.size)
    facts, family = _known_facts(plain, location.card, candidate.info, registry)
    facts.add("the self-test", {"is_self_test": True})  # Its warnings may not apply to the user's model.
    return _assemble(runner, candidate.info, family, facts, plain, registry)
