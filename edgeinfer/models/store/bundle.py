"""Bundles: a folder with a card, one model in one or more files, their hashes, and a self-test."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationError, model_validator
from pydantic import Json as JsonText

from edgeinfer.api import Fraction, Json, ModelError, OneOrMore, PluginOptions
from edgeinfer.documents.labels import UNUSED
from edgeinfer.documents.text import read_text
from edgeinfer.documents.yaml_reader import read_yaml
from edgeinfer.models.metadata.card import Card, check_card
from edgeinfer.models.metadata.labels import shifted_labels

CARD_NAME = "model.yaml"
STUDENT_FOLDER = "student"
LEARNT = "learnt.u64"
"""The file of training-picture digests, stored as little-endian 64-bit integers."""


class Expected(PluginOptions):
    class_id: int = Field(ge=0)
    label: str | None = None
    score: Fraction
    box: tuple[float, float, float, float] | None = None


class SelfTest(PluginOptions):
    """A picture, and a result's `self_test_answer` for it."""

    picture: str
    answers: OneOrMore[Expected] | None = Field(default=None, description="The best classes or boxes.")
    embedding: OneOrMore[float] | None = None
    result: JsonText[dict[str, Any]] | None = Field(
        default=None, description="Any other keys of the answer, as JSON in quotes, in which text and numbers differ."
    )

    @model_validator(mode="after")
    def _has_an_answer(self) -> SelfTest:
        if self.result is None and (self.answers is None) == (self.embedding is None):
            raise ValueError("give either answers or embedding, or result")
        return self

    def answer(self) -> Json:
        return self.model_dump(mode="json", exclude={"picture", "result"}, exclude_none=True) | (self.result or {})

    @staticmethod
    def keys_for(answer: Json) -> Json:
        """Store an answer under `answers` or `embedding` where it fits, since every release reads those keys."""
        own = {}
        for key, value in answer.items():
            with suppress(ValidationError):
                if key != "result" and SelfTest.model_validate({"picture": "", key: value}).answer() == {key: value}:
                    own[key] = value
        others = {key: value for key, value in answer.items() if key not in own}
        return own if len(own) == 1 and not others else own | {"result": json.dumps(others, allow_nan=False)}


class Variant(PluginOptions):
    file: str
    tolerance: Annotated[float, Field(gt=0, lt=1)] | None = Field(
        default=None,
        description="How far its scores may lie from the self-test's. The default depends on the precision.",
    )
    made_for: str | None = Field(
        default=None, description="The backend that prefers it, and that `auto` measures it on."
    )


class Student(PluginOptions):
    """A second bundle, in the folder `student`, that answers in this one's place."""

    class_ids: list[Annotated[int, Field(ge=0)]] = Field(description="For each of its classes, this model's id.")
    audit_every: int = Field(ge=1, description="While they agree, at most one in so many frames is audited.")
    iou: float = Field(default=1, gt=0, le=1, description="The highest `iou` with which it runs.")


class BundleCard(Card):
    variants: list[Variant] = Field(min_length=1, description="The model's files, the preferred one first.")
    sha256: dict[str, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]]
    self_test: SelfTest
    student: Student | None = None


class Bundle:
    """Opening one checks every hash."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        document = read_yaml(self._inside(CARD_NAME))
        keys = document.data if isinstance(document.data, dict) else {}
        lists = [name for key in ("labels", "dictionary") if isinstance(name := keys.get(key), str)]
        for name in lists:  # Before validation, which reads these files.
            self._inside(name)
        self.card = check_card(BundleCard, document)
        for name, expected in self.card.sha256.items():
            if sha256_of(self._inside(name)) != expected:
                raise ModelError(f"{name} doesn't match its hash in {CARD_NAME}; copy the whole bundle again")
        named = [variant.file for variant in self.card.variants] + [self.card.self_test.picture]
        self.require_listed(folder / name for name in [*named, *lists])
        self._require_tested_labels()

    def variant_at(self, path: Path) -> Variant:
        return next(each for each in self.card.variants if self.folder / each.file == path)

    def require_listed(self, files: Iterable[Path]) -> None:
        listed = {self.folder / name for name in self.card.sha256}
        if unlisted := next((file for file in files if file not in listed), None):
            raise ModelError(f"{unlisted.name} has no hash in {CARD_NAME}; pack the bundle again")

    def _require_tested_labels(self) -> None:
        """The card has no hash, and labels in another order would pass any test of the scores."""
        labels = dict(enumerate(shifted_labels(self.card.stated()) or ()))
        for answer in self.card.self_test.answers or ():
            label = labels.get(answer.class_id, UNUSED)
            if answer.label is not None and label not in (answer.label, UNUSED):
                raise ModelError(
                    f"its labels call class {answer.class_id} {label}, and its self-test calls it {answer.label}. "
                    f"Undo the edit to {CARD_NAME}; to rename classes, give `labels` in the model's node"
                )

    def _inside(self, name: str) -> Path:
        path = self.folder / name
        if name.startswith("~") or "\0" in name or not path.resolve().is_relative_to(self.folder.resolve()):
            raise ModelError(f"{name} lies outside the bundle; a bundle must hold all of its files")
        if not path.is_file():
            raise ModelError(f"{name} is missing from the bundle; copy the whole bundle again")
        return path


def is_bundle(folder: Path) -> bool:
    """A folder with `model.xml` and a plain card beside it is not one."""
    card = folder / CARD_NAME
    return card.is_file() and bool(re.search(r"(?m)^\W*(variants|sha256)\W*:", read_text(card)))


def sha256_of(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()
