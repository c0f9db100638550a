"""Which pictures the run named by `--from` was trained on."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edgeinfer.api import InputError
from edgeinfer.datasets import Dataset
from edgeinfer.datasets.subsets import fingerprint
from edgeinfer.models.store.catalogue import CATALOGUE
from edgeinfer.training.data.history import History
from edgeinfer.training.data.label_rules import LabelRules
from edgeinfer.training.data.splits import restore_split
from edgeinfer.training.loop.checkpoints import Checkpoint

log = logging.getLogger(__name__)

_DOUBT = (
    "if it learnt pictures that are now held out, the scores flatter. "
    "To be sure, put pictures that it never saw in a `val` split"
)


def history_of(
    parent: Checkpoint, path: Path, data: Dataset, rules: LabelRules, advance: Callable[[], None]
) -> History:
    """A checkpoint of format 1 has no history, so its split is redone if its data can be identified within `data`."""
    if parent.split:
        return parent.split.history
    for then in _earlier_states(data, path):
        if fingerprint(then) == parent.data:
            with suppress(InputError):
                history = restore_split(then, rules, parent.recipe, advance, None).saved.history
                if (before := parent.recipe.start_from) and before not in CATALOGUE:
                    log.warning("%s kept no record of what %s had learnt; %s", path, before, _DOUBT)
                return history
    log.warning("%s kept no record of its split, and had other data; %s", path, _DOUBT)
    return History()


def _earlier_states(data: Dataset, run: Path) -> Iterator[Dataset]:
    """The data as it is, and then without the files that are newer than the run."""
    yield data
    ended = max(each.stat().st_mtime for each in (run.rglob("*.safetensors") if run.is_dir() else [run]))
    for stamp in ("st_mtime", "st_ctime"):  # Copying may keep an old mtime, and chmod renews the ctime.
        with suppress(OSError):
            splits = {
                name: [each for each in samples if getattr(Path(each.name).lstat(), stamp) <= ended]
                for name, samples in data.splits.items()
            }
            yield replace(data, splits=splits)
