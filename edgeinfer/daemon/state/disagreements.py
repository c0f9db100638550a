"""Keeps a few of the frames on which a student and its teacher disagreed, for a later `distill` to learn from."""

from __future__ import annotations

import io
import logging
import threading
import time
from functools import partial
from pathlib import Path
from urllib.parse import quote

from PIL import Image

from edgeinfer.api import EdgeInferError, Frame, Picture, describe
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.graph.graph import Graph
from edgeinfer.logs import Repeats
from edgeinfer.vision.placement import shrink_to

log = logging.getLogger(__name__)

FOLDER = "disagreements"
MOST_FRAMES = 200
"""For each node and source. The oldest are deleted."""

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 1, 300
_PAUSE_GROWTH = 1.05


class Disagreements:
    """The pause between two frames grows while they keep coming, so a whole night is sampled with few writes."""

    def __init__(self, state_dir: Path) -> None:
        self._state_dir, self._repeats = state_dir, Repeats()
        self._last: dict[Path, tuple[float, float]] = {}
        """By folder: when a frame was taken for it, and the pause after that."""
        self._writing = threading.Lock()
        self._offered: dict[str, tuple[Picture, str, int]] = {}
        """By source: a picture that is still in the graph, with the node and the size to keep it at."""

    def attach(self, graph: Graph) -> None:
        for name, model in graph.models.items():
            if model.guard:
                model.guard.on_disagreement = partial(self._offer, name, max(model.feed.size))

    def take(self, true: Frame, presentable: Picture) -> None:
        """Call once a frame has left the graph, since only then is it known what must be blurred."""
        picture, node, side = self._offered.get(true.source, (None, "", 0))
        if picture is true.picture:
            del self._offered[true.source]
            self._keep(folder_of(self._state_dir, node, true.source), presentable, side)

    def _offer(self, node: str, side: int, source: str, picture: Picture) -> None:
        self._offered.setdefault(source, (picture, node, side))

    def _keep(self, folder: Path, picture: Picture, side: int) -> None:
        now, (taken_at, pause) = time.monotonic(), self._last.get(folder, (-float("inf"), 0))
        if now - taken_at < pause or not self._writing.acquire(blocking=False):
            return
        is_new_spell = now - taken_at > 2 * _LONGEST_PAUSE_SECONDS
        self._last[folder] = (
            now,
            _FIRST_PAUSE_SECONDS if is_new_spell else min(pause * _PAUSE_GROWTH, _LONGEST_PAUSE_SECONDS),
        )
        threading.Thread(target=self._write, args=[folder, picture, side], name=FOLDER, daemon=True).start()

    def _write(self, folder: Path, picture: Picture, side: int) -> None:
        try:
            Image.fromarray(shrink_to(picture.rgb(), side)).save(jpeg := io.BytesIO(), "JPEG", quality=92)
            # Numbered and not dated, since the clock may jump.
            numbers = sorted(int(each.stem) for each in folder.glob("*.jpg") if each.stem.isdecimal())
            write_whole(folder / f"{max(numbers, default=0) + 1:06}.jpg", jpeg.getvalue())
            for number in numbers[: 1 - MOST_FRAMES]:
                (folder / f"{number:06}.jpg").unlink(missing_ok=True)
        except (OSError, EdgeInferError) as error:
            if self._repeats.is_news("disk"):
                log.warning("a frame can't be kept in %s: %s", folder, describe(error))
        finally:
            self._writing.release()


def folder_of(state_dir: Path, node: str, source: str) -> Path:
    return state_dir / FOLDER / _file_name(node) / _file_name(source)


def _file_name(name: str) -> str:
    return quote(name, safe=" ", errors="replace").replace(".", "%2E")[:200]
