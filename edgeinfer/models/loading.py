"""Loading a model: its files, an engine, the facts in their precedence, and the checks."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from edgeinfer.api import Decoder, ModelError, describe
from edgeinfer.documents.problems import Problems
from edgeinfer.documents.validation import validate
from edgeinfer.models.engines import Budget, Candidate, candidates, engines_for, most_telling, open_backend
from edgeinfer.models.facts import OPTION, Facts, Statement
from edgeinfer.models.family import infer_family, stated_family
from edgeinfer.models.feeding import fix_shape, read_input
from edgeinfer.models.formats import Contents, read_contents
from edgeinfer.models.locating import Located, locate
from edgeinfer.models.model import Model
from edgeinfer.models.options import ModelOptions
from edgeinfer.models.runner import Runner
from edgeinfer.models.self_test import run_self_test
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)


def check_options(keywords: Mapping[str, Any]) -> ModelOptions:
    problems = Problems()
    options = validate(ModelOptions, keywords, problems)
    problems.raise_if_any()
    assert options
    return options


def load_with_keywords(reference: str, keywords: Mapping[str, Any]) -> Model:
    return load_model(reference, check_options(keywords), Registry(), Budget.for_one())


def load_model(
    reference: str,
    options: ModelOptions,
    registry: Registry,
    budget: Budget,
    folder: Path = Path(),
    before_warm_up: Callable[[], None] = lambda: None,
) -> Model:
    """Raises a `RefusedError` that names the model, or `EdgeInferError` if a download fails.

    The warm-up run leaves Python idle, so `before_warm_up` is the moment to start other threads.
    """
    engines_for(options, registry)  # A misspelt option is refused before anything is downloaded.
    try:
        located = locate(reference, folder)
        return _first_that_works(located, options, registry, budget, before_warm_up)
    except ModelError as error:
        error.args = (f"{reference}: {str(error).removesuffix('.')}",)
        raise
    except OSError as error:
        raise ModelError(f"{reference}: it can't be read: {describe(error)}") from None


def _first_that_works(
    located: Located, options: ModelOptions, registry: Registry, budget: Budget, before_warm_up: Callable[[], None]
) -> Model:
    formats = {name for engine in registry.backends.values() for name in engine.formats}
    files = [read_contents(path, formats) for path in located.files]
    if located.bundle:
        located.bundle.require_listed(path for each in files for path in each.companions)
    failures: list[ModelError] = []
    for candidate in candidates(files, options, registry):
        facts, family = _known_facts(options, located.card, candidate.contents, registry)
        try:
            runner = _open(candidate, options, budget, facts)
        except ModelError as error:
            failures.append(error)
            continue
        before_warm_up()
        model = _assemble(runner, candidate.contents, family, facts, options, registry)
        try:
            if located.bundle:
                run_self_test(located.bundle, _as_packed(model, runner, located, candidate, options, registry))
        except ModelError as error:
            failures.append(error)
            continue
        for failure in failures:
            log.info("%s runs on %s, because otherwise: %s", model.file.path.name, model.backend.name, failure)
        return model
    raise most_telling(failures)


def _known_facts(
    options: ModelOptions, card: Statement, contents: Contents, registry: Registry
) -> tuple[Facts, type[Decoder] | None]:
    facts = Facts([Statement(OPTION, options.stated()), card, *contents.statements])
    facts.add("the file", {"format": contents.file.format})
    family = stated_family(facts, registry)
    if family:
        facts.add(f"the {family.name} default", family.defaults)
    return facts, family


def _open(candidate: Candidate, options: ModelOptions, budget: Budget, facts: Facts) -> Runner:
    fix = partial(fix_shape, facts=facts)
    return Runner(open_backend(candidate.engine, candidate.contents.file, options, budget, fix), candidate.contents)


def _assemble(
    runner: Runner,
    contents: Contents,
    family: type[Decoder] | None,
    facts: Facts,
    options: ModelOptions,
    registry: Registry,
) -> Model:
    read_input(runner.input, facts)
    if family is None:
        family = infer_family(runner, facts, registry)
        facts.add(f"the {family.name} default", family.defaults)
    return Model(runner, contents, family, facts, options)


def _as_packed(
    model: Model, runner: Runner, located: Located, candidate: Candidate, options: ModelOptions, registry: Registry
) -> Model:
    """The self-test's answers hold for the bundle's own card, whatever the user has overruled."""
    if not options.stated().keys() - {"threshold", "labels", "label_offset"}:
        return model
    plain = ModelOptions(input_size=model.feed.size)
    facts, family = _known_facts(plain, located.card, candidate.contents, registry)
    return _assemble(runner, candidate.contents, family, facts, plain, registry)
