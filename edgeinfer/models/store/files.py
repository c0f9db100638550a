"""Reading a model's files through the format plugins, and checking what those say."""

from __future__ import annotations

import mmap
import re
from dataclasses import dataclass, replace
from pathlib import Path

from edgeinfer.api import Metadata, ModelError, ModelFile, ModelInfo, RefusedError, describe
from edgeinfer.documents.paths import normalized
from edgeinfer.documents.problems import Problems
from edgeinfer.documents.validation import validate
from edgeinfer.models.metadata.options import CardKeys, ModelOptions
from edgeinfer.models.store.checkpoints import export_advice
from edgeinfer.registry import Registry

_START_BYTES = 512
_MISTAKES = {
    rb"version https://git-lfs": "this is a Git LFS pointer and not the model; run `git lfs pull`",
    rb"(?i)\s*<(!doctype html|html)": "this is a web page and not the model; download the raw file",
    rb"PK\x03\x04": "this is a zip or a checkpoint; unpack it, or export it to ONNX",
}

Stamp = tuple[int, int, int]


@dataclass(frozen=True, eq=False)
class StoredModel(ModelInfo):
    """A model's files, as they were when they were read."""

    stamps: tuple[Stamp, ...] = ()
    is_unread: bool = False
    """No format plugin knows it, so it may have companions that only its backend knows of."""

    @property
    def paths(self) -> tuple[Path, ...]:
        return self.file.path, *self.file.companions

    def has_changed(self) -> bool:
        """Whether any of its files has been written or replaced since."""
        return _stamps(self.file) != self.stamps

    def is_same_as(self, other: StoredModel) -> bool:
        return not self.is_unread and (self.file, self.stamps) == (other.file, other.stamps)


def read_model_files(path: Path, registry: Registry) -> StoredModel:
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in registry.formats and any(suffix in each.formats for each in registry.backends.values()):
        file = ModelFile(path, suffix)
        return StoredModel(file, stamps=_stamps(file), is_unread=True)
    info = _read(path, registry)
    file = replace(info.file, companions=tuple(_beside(info.file.path, each) for each in info.file.companions))
    metadata = [_checked(each, path) for each in info.metadata]
    return StoredModel(file, metadata, info.input_quantization, info.output_quantization, _stamps(file))


def _beside(path: Path, companion: Path) -> Path:
    """As a path that starts with the model's own folder, so that it can be copied along."""
    whole = normalized(companion)
    folders = normalized(path.parent), path.parent.resolve()
    if not (folder := next(filter(whole.is_relative_to, folders), None)):
        raise ModelError(f"it needs {companion}, from outside its folder; export it again")
    if not companion.is_file():
        raise ModelError(f"it needs {companion.name}, which is missing; copy that beside it")
    return path.parent / whole.relative_to(folder)


def _read(path: Path, registry: Registry) -> ModelInfo:
    try:
        if not path.stat().st_size:
            raise ModelError("the file is empty; copy or download it again")
        with path.open("rb") as file:
            data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise ModelError(f"the file can't be read: {error.strerror}") from None
    start = data[:_START_BYTES]
    failure = None
    for reader in registry.formats.values():
        try:
            if reader.matches(path, start):
                return reader.read(path, data)
        except (RefusedError, OSError):
            raise
        except Exception as error:  # Some formats have no signature, and one may only have looked like it.
            failure = error
    mistake = next((why for mark, why in _MISTAKES.items() if re.match(mark, start)), None)
    if (not mistake or start.startswith(b"PK")) and (advice := export_advice(path, start)):
        raise ModelError(advice)
    if failure:
        raise ModelError(f"the file is damaged or cut short ({describe(failure)[:200]}); copy or download it again")
    *others, last = [each.title or each.name for each in registry.formats.values()] or ["known"]
    unknown = f"this is not an {', '.join(others)} or {last} model; check the path{registry.hint}"
    raise ModelError(mistake or unknown)


def _checked(metadata: Metadata, path: Path) -> Metadata:
    """Card keys take the same forms, and get the same checks, as in a card."""
    keys = {key: value for key, value in metadata.values.items() if key in CardKeys.model_fields}
    problems = Problems(path)
    if checked := validate(ModelOptions, keys, problems):  # Its validator is built already, unlike that of CardKeys.
        return Metadata(metadata.origin, {**metadata.values, **checked.stated()})
    first = problems.found[0]
    raise ModelError(f"{metadata.origin} gives a wrong {first.key[0]}: {first.message}")


def _stamps(file: ModelFile) -> tuple[Stamp, ...]:
    statuses = (path.stat() for path in (file.path, *file.companions))
    return tuple((each.st_ino, each.st_size, each.st_ctime_ns) for each in statuses)
