"""From what the user calls a model to its files and its card."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from edgeinfer.api import Format, Metadata, ModelError, suggest
from edgeinfer.models.metadata.card import card_beside
from edgeinfer.models.metadata.facts import CARD
from edgeinfer.models.store.bundle import CARD_NAME, Bundle, is_bundle
from edgeinfer.models.store.cache import fetch, is_downloadable
from edgeinfer.models.store.catalogue import CATALOGUE
from edgeinfer.models.store.checkpoints import export_advice, timm_advice


@dataclass(frozen=True)
class ModelLocation:
    files: list[Path]
    """Forms of one model, the preferred one first."""
    card: Metadata
    bundle: Bundle | None = None


def locate(reference: str, folder: Path, formats: Collection[type[Format]]) -> ModelLocation:
    """A path, relative to `folder`, takes precedence over a catalogue name."""
    path = folder / (Path(reference).expanduser() if reference.startswith("~/") else reference)
    if not path.exists():
        if reference in CATALOGUE:
            return ModelLocation([fetch(reference)], Metadata("the catalogue", CATALOGUE[reference].facts))
        if advice := timm_advice(reference):
            raise ModelError(advice)
        if not is_downloadable(reference):
            raise _not_found(reference, path)
        path = fetch(reference, formats)
    if path.name == CARD_NAME:
        path = path.parent
    home = path if path.is_dir() else path.parent
    if is_bundle(home):
        bundle = Bundle(home)
        variants = [home / variant.file for variant in bundle.card.variants]
        if path == home or path in variants:
            stated = {**bundle.card.stated(), "self_test_rows": len(bundle.card.self_test.answers or ())}
            return ModelLocation(variants if path == home else [path], Metadata(CARD, stated), bundle)
    if path == home:
        path = _only_model(path, formats)
    card = card_beside(path)
    return ModelLocation([path], Metadata(CARD, card.stated() if card else {}))


def _only_model(folder: Path, formats: Collection[type[Format]]) -> Path:
    patterns = [each.folder_pattern for each in formats if each.folder_pattern]
    files = [path for path in folder.iterdir() if not path.name.startswith(".")]
    for pattern in patterns:
        if len(found := [path for path in files if fnmatch(path.name.lower(), pattern)]) == 1:
            return found[0]
    advice = [export_advice(path) for path in sorted(files)]
    if any(advice) and not any(each.companion_names(path.name) for each in formats for path in files):
        raise ModelError(f"if this folder holds no exported model: {next(filter(None, advice))}")
    raise ModelError(f"this folder is neither a bundle nor holds one {' or '.join(patterns)}; name the model's file")


def _not_found(reference: str, path: Path) -> ModelError:
    if not path.suffix and "/" not in reference:
        return ModelError(
            f"there is no such file, and no such name in the catalogue; {suggest(reference, CATALOGUE)}"
            f" (if it is a timm model, export it first: `edgeinfer export timm/{reference} --out FOLDER`)"
        )
    if advice := export_advice(path):
        return ModelError(f"there is no file at {path.absolute()}, and {advice}")
    return ModelError(f"there is no file at {path.absolute()}; check the path")
