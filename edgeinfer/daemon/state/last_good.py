"""The last config that ran, with copies of its models, for a boot after a bad push.

It lives in the default state folder, which can be found without reading the config.
"""

from __future__ import annotations

import errno
import glob
import hashlib
import json
import logging
import os
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from edgeinfer.api import RefusedError, describe
from edgeinfer.config.plan import Plan
from edgeinfer.config.reader import default_state_dir, plan_from
from edgeinfer.daemon.state.disk import free_bytes
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.documents.versions import is_flipped, require_known_format
from edgeinfer.documents.yaml_reader import parse_yaml
from edgeinfer.models.inference.model import Model
from edgeinfer.models.metadata.card import card_text, card_values
from edgeinfer.models.metadata.options import CardKeys
from edgeinfer.models.store.bundle import sha256_of
from edgeinfer.registry import Registry
from edgeinfer.runtime.setup import Setup
from edgeinfer.vision.media import media_kind

log = logging.getLogger(__name__)

FORMAT = 1

_MANIFEST = "manifest.json"
_RETRY_SECONDS = 15


class Keeper:
    """Makes the copy in the background, and tries again for as long as the disk fails."""

    def __init__(self) -> None:
        self.error: str | None = None
        self._due_at: float | None = None
        self._working = threading.Lock()

    def ask(self) -> None:
        """Requests a copy of the config that has just begun to run."""
        self._due_at = time.monotonic()

    def tend(self, setup: Setup, has_proved_itself: Callable[[], bool]) -> None:
        is_due = self._due_at is not None and self._due_at <= time.monotonic()
        if is_due and (has_proved_itself() or not is_kept(setup.plan.path)):
            self._due_at = None
            threading.Thread(target=self._keep, args=[setup], name="last good", daemon=True).start()

    def join(self, seconds: float) -> None:
        if self._working.acquire(timeout=seconds):
            self._working.release()

    def _keep(self, setup: Setup) -> None:
        with self._working:
            try:
                remember(setup)
                self.error = None
            except (OSError, RefusedError) as error:
                if not self.error:
                    log.error("this config can't be kept to fall back on: %s", describe(error))
                self.error, self._due_at = describe(error), time.monotonic() + _RETRY_SECONDS


def remember(setup: Setup) -> None:
    """Writes nothing that is already there, and replaces the earlier copy only once the new one is complete."""
    folder = _folder(setup.plan.path)
    models = setup.graph.models
    _read_manifest(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # The config may hold passwords.
    copies = {name: _copy(model, folder) for name, model in models.items() if not model.info.has_changed()}
    if any(model.info.has_changed() for model in models.values()):
        log.warning("a model's file has changed since it was loaded, so this config is not kept to fall back on")
        return
    manifest = json.dumps({"format": FORMAT, "config": setup.plan.text, "models": copies}).encode()
    _write_if_new(folder / _MANIFEST, manifest)
    in_use = {(folder / each).parent for each in copies.values()}
    for unused in set(filter(Path.is_dir, folder.iterdir())) - in_use:
        shutil.rmtree(unused)


def is_kept(config: Path) -> bool:
    return os.path.exists(_folder(config) / _MANIFEST)  # noqa: PTH110 (Path.exists can raise)


def read_plan(config: Path, registry: Registry) -> Plan | None:
    folder = _folder(config).absolute()
    if not (kept := _read_manifest(folder)):
        return None
    text, copies = kept
    document = parse_yaml(text, config)
    graph = document.data["graph"]
    for name, copy in copies.items():  # The copy's card holds all that these keys and their files said.
        graph[name] = {key: value for key, value in graph[name].items() if key not in CardKeys.model_fields}
        graph[name]["model"] = str(folder / copy)
    return plan_from(document.data, document.problems, text, registry)


def _read_manifest(folder: Path) -> tuple[str, dict[str, str]] | None:
    """The config's text, and each model's copy. Raises `RefusedError` for that of a newer release."""
    try:
        manifest = json.loads((folder / _MANIFEST).read_bytes())
        if not is_flipped(manifest["format"], FORMAT):
            require_known_format(folder, manifest["format"], FORMAT)
        return manifest["config"], manifest["models"]
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _folder(config: Path) -> Path:
    return default_state_dir(config) / "last-good"


def _copy(model: Model, folder: Path) -> str:
    card = card_text(card_values(model.facts)).encode()
    hashes = {file.relative_to(model.file.path.parent): sha256_of(file) for file in _files_of(model)}
    home = folder / hashlib.sha256(card + repr(hashes).encode()).hexdigest()[:16]
    for name, digest in hashes.items():
        if not ((home / name).exists() and sha256_of(home / name) == digest):
            data = (model.file.path.parent / name).read_bytes()
            if len(data) > free_bytes(folder):  # Or each try would fill the disk under the spools.
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))
            write_whole(home / name, data)
    copy = home / model.file.path.name
    _write_if_new(copy.with_suffix(".yaml"), card)
    return str(copy.relative_to(folder))


def _files_of(model: Model) -> list[Path]:
    """If no format plugin lists a model's other files, the files with the same stem are assumed to be them."""
    path = model.file.path
    namesakes = path.parent.glob(f"{glob.escape(path.stem)}.*") if model.info.is_unread else ()
    others = [each for each in namesakes if each.is_file() and each.suffix != ".yaml" and not media_kind(each)]
    return list(dict.fromkeys([*model.info.paths, *sorted(others)]))


def _write_if_new(path: Path, data: bytes) -> None:
    if not (path.exists() and path.read_bytes() == data):
        write_whole(path, data, 0o600)
