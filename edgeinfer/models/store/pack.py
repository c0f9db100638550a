"""Writing a bundle."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from edgeinfer.api import Array, EdgeInferError, ModelError
from edgeinfer.api.results.selection import EVERYTHING
from edgeinfer.models.inference.agreement import TOLERANCES
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.inference.model import Model
from edgeinfer.models.load import load_model
from edgeinfer.models.metadata.card import card_text, card_values
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.models.store.bundle import CARD_NAME, LEARNT, STUDENT_FOLDER, SelfTest, Student, sha256_of
from edgeinfer.registry import Registry
from edgeinfer.vision.placement import shrink_to

_PICTURE_NAME = "self-test.png"
# Exporters choose these differently, and each is read from the file or its warm-up run.
_PER_FILE_KEYS = ("layout", "box_units", "activation", "normalize", "decoder_options")


def require_free(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise EdgeInferError(f"{folder} already exists; remove it, or choose another folder")


def steadiest_picture(
    reference: Model, models: Sequence[Model], pictures: Sequence[Array]
) -> tuple[Array, list[float]]:
    """For a self-test: the picture on which the models differ least from the reference, and each one's difference."""

    def gaps(picture: Array) -> list[float]:
        expected = reference.infer(picture, EVERYTHING).self_test_answer()
        return [model.infer(picture, EVERYTHING).difference_from(expected) for model in models]

    return min(((each, gaps(each)) for each in pictures), key=lambda pair: max(pair[1]))


def write_bundle(
    models: Sequence[Model],
    picture: Array,
    folder: Path,
    registry: Registry,
    *,
    reference: Model | None = None,
    made_for: Mapping[str, str] | None = None,
    least_score: float = TOLERANCES["int8"],
    learnt: Array | None = None,
) -> None:
    """`models` are forms of one model. `reference`, or else the first, gives the expected answers.

    The folder appears whole or not at all, and only if each of its files passes the self-test.
    """
    require_free(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".packing-") as scratch:
        staged = Path(scratch, folder.name or "bundle")
        staged.mkdir()
        if (learnt := learnt_by(models[0]) if learnt is None else learnt) is not None:
            np.unique(learnt).astype("<u8").tofile(staged / LEARNT)
        _stage(models, reference or models[0], picture, staged, made_for or {}, least_score)
        for model in models:
            load_model(str(staged / model.file.path.name), ModelOptions(), registry, Budget.for_one()).close()
        move_into_place(staged, folder)


def learnt_by(model: Model) -> Array | None:
    """The digests of its training pictures, if its bundle has them."""
    path = model.file.path.with_name(LEARNT)
    return np.fromfile(path, "<u8") if path.is_file() else None


def move_into_place(staged: Path, folder: Path) -> None:
    """An empty folder that exists may be a link, a mount point or the current one, none of which can be replaced."""
    if not folder.exists():
        staged.replace(folder)
        return
    for path in sorted(staged.iterdir(), key=lambda each: each.name == CARD_NAME):  # The card makes it a bundle.
        shutil.move(path, folder)


def add_student(folder: Path, student: Student) -> None:
    """Add the student, already written to the bundle's `student` folder, to the bundle's card."""
    files = sorted(path for path in (folder / STUDENT_FOLDER).rglob("*") if path.is_file())
    card = yaml.safe_load((folder / CARD_NAME).read_bytes())
    card["sha256"] |= {str(path.relative_to(folder)): sha256_of(path) for path in files}
    (folder / CARD_NAME).write_text(card_text(card | {"student": student.model_dump()}), encoding="utf-8")


def _stage(
    models: Sequence[Model], first: Model, picture: Array, folder: Path, made_for: Mapping[str, str], least_score: float
) -> None:
    picture = shrink_to(picture, max(first.feed.size))
    result = first.infer(picture, EVERYTHING)
    if (score := result.strongest_score()) is not None and score <= least_score:
        raise ModelError("the model finds too little in this picture to prove anything; choose a clearer one")
    try:
        expected = SelfTest.keys_for(result.self_test_answer())
    except (TypeError, ValueError) as error:
        raise ModelError(f"its answer for this picture is not plain JSON ({error}); choose another picture") from None
    Image.fromarray(picture).save(folder / _PICTURE_NAME)
    for model in models:
        for file in model.info.paths:
            target = folder / file.relative_to(model.file.path.parent)
            if target.exists() and sha256_of(target) != sha256_of(file):
                raise EdgeInferError(f"two different files are called {file.name}; rename one")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
    card = card_values(first.facts)
    for key in _PER_FILE_KEYS:
        if any(model.facts.get(key) != first.facts.get(key) for model in models):
            card.pop(key, None)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    names = [model.file.path.name for model in models]
    card |= {
        "variants": [{"file": name, **({"made_for": made_for[name]} if name in made_for else {})} for name in names],
        "sha256": {str(path.relative_to(folder)): sha256_of(path) for path in files},
        "self_test": {"picture": _PICTURE_NAME, **expected},
    }
    (folder / CARD_NAME).write_text(card_text(card), encoding="utf-8")
