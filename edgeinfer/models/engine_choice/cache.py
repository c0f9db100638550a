"""Measurements on disk, one small file for each. Any trouble here costs only another measurement."""

from __future__ import annotations

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

import edgeinfer
from edgeinfer import machine
from edgeinfer.api import describe
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.machine import cache_folder
from edgeinfer.models.engine_choice.measurements import Ranking
from edgeinfer.models.inference.engines import installed_versions
from edgeinfer.models.load import FoundModel
from edgeinfer.models.store.bundle import sha256_of
from edgeinfer.registry import Registry

log = logging.getLogger(__name__)

_PREFIX = "engines-"
_MOST_FILES = 64


class MeasurementCache:
    """Where the ranking of this model, with these engines on this hardware, is kept."""

    def __init__(self, found: FoundModel, registry: Registry) -> None:
        options, bundle = found.options, found.location.bundle
        formats = {each.file.format for each in found.files}
        able = {name: each for name, each in registry.backends.items() if formats & set(each.formats)}
        engines = {name: installed_versions(each) for name, each in able.items()}
        if bundle:  # Its hashes have just been checked.
            model: object = bundle.card.model_dump(include={"sha256", "variants", "self_test"})
        else:
            model = [sha256_of(path) for each in found.files for path in each.paths]
        variants = [each.file.path.name for each in found.files] if bundle else None
        size = options.input_size or found.location.card.values.get("input_size")
        box = machine.cpu_name(), machine.cpu_flags(), machine.usable_cores(), machine.accelerators()
        common = edgeinfer.__version__, model, variants, size, options.backend_options, engines, box
        self._variants, self._engines = range(len(found.files)), engines.keys()
        self._pins = options.device, options.precision
        self._own, self._unpinned = (_file_name((common, pins)) for pins in (self._pins, ("auto", "auto")))

    def read(self) -> Ranking | None:
        """A measurement of all devices and precisions also serves a model that pins one. The newer file wins."""
        found = []
        for name in {self._own, self._unpinned}:
            with suppress(OSError, ValueError):
                path = cache_folder() / name
                ranking = Ranking.model_validate_json(path.read_bytes())
                named = [each.choice for each in ranking.entries]
                if not all(each.variant in self._variants and each.backend in self._engines for each in named):
                    continue
                if name == self._own or (ranking := self._within_pins(ranking)).accepted:
                    found.append((path.stat().st_mtime, name, ranking))
        return max(found)[2] if found else None

    def write(self, ranking: Ranking, folder: Path | None = None) -> Path | None:
        folder = folder or cache_folder()
        try:
            write_whole(folder / self._own, ranking.model_dump_json().encode())
            others = [path for path in folder.glob(f"{_PREFIX}*") if path.name != self._own]
            for old in sorted(others, key=lambda path: -path.lstat().st_mtime)[_MOST_FILES - 1 :]:
                old.unlink(missing_ok=True)
        except OSError as error:
            log.warning("the measurement can't be kept, so the next start will repeat it: %s", describe(error))
            return None
        return folder / self._own

    def _within_pins(self, ranking: Ranking) -> Ranking:
        device, precision = self._pins
        entries = tuple(
            each
            for each in ranking.entries
            if device in ("auto", each.choice.device) and precision in ("auto", each.precision)
        )
        return ranking.model_copy(update={"entries": entries})


def service_caches() -> list[Path]:
    """The `CacheDirectory` of each of the shipped units that has run on this box."""
    root = Path(os.environ.get("EDGEINFER_SYSTEM_CACHES", "/var/cache"))
    return sorted([*root.glob("edgeinfer"), *root.glob("edgeinfer-*")])


def _file_name(identity: object) -> str:
    return f"{_PREFIX}{hashlib.sha256(ascii(identity).encode()).hexdigest()[:32]}.json"
