"""`run --save`: annotated pictures and videos within a size on disk, which carries on by itself after a failure."""

from __future__ import annotations

import errno
import io
import logging
import os
import tempfile
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from PIL import Image, PngImagePlugin

from edgeinfer.api import Array, Frame, describe
from edgeinfer.rendering.capped_folder import CappedFolder, OwnFile, is_own_file
from edgeinfer.rendering.saver import FEEDS_ITSELF, JPEG_QUALITY, drawn, picture_name, video_stem
from edgeinfer.rendering.scenes import Scene
from edgeinfer.rendering.video_writer import VideoWriter

log = logging.getLogger(__name__)

_PIECES = 20  # So deleting one video file frees a twentieth of the limit.
_RETRY_SECONDS = 3
_FAILURE_SHOWN_SECONDS = 30
_TRIAL_BYTES = 1 << 20


class _Piece(NamedTuple):
    video: str | None
    """The video file that it shows, if it isn't a camera's."""
    file: OwnFile
    writer: VideoWriter


class Recording:
    """Any thread may call it. Only the constructor raises: a full disk must not stop the counting."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.has_lost = False
        self._folder, self._limit = folder, limit
        self._lock = threading.Lock()
        self._pieces: dict[str, _Piece] = {}
        self._is_closed = False
        self._outage: str | None = None
        self._retry_at = 0.0
        self._failure: tuple[str, float] | None = None
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT):  # A full disk may recover, but a wrong path won't.
                raise

    @property
    def problem(self) -> str | None:
        failure = self._failure
        is_recent = failure and time.monotonic() - failure[1] < _FAILURE_SHOWN_SECONDS
        return self._outage or (failure[0] if failure and is_recent else None)

    def save(self, scene: Scene, *, live: bool, endless: bool = False) -> None:
        with self._lock:
            if self._is_closed:
                return
            if endless and scene.frame.file and is_own_file(Path(scene.frame.file), self._folder):
                self._report(FEEDS_ITSELF)
                return
            if self._outage:
                self.has_lost = True
                return
            try:
                canvas = drawn(scene)
                if name := picture_name(scene.frame, live=live):
                    self._save_picture(canvas.image, *name)
                else:
                    self._extend_video(scene.frame, canvas.pixels())
            except Exception as error:
                self._note(error)

    def tend(self) -> None:
        """During an outage it tries the disk again, whether or not frames are coming."""
        if self._outage and time.monotonic() > self._retry_at:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            self._outage = self._disk_trouble()
            if not self._outage:
                log.info("--save is writing again")

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            for source in list(self._pieces):
                try:
                    self._end_piece(source)
                except Exception as error:
                    self.has_lost = True
                    log.error("--save has lost the end of a video: %s", describe(error))

    @cached_property
    def _files(self) -> CappedFolder:
        return CappedFolder(self._folder, self._limit)

    def _save_picture(self, image: Image.Image, stem: str, suffix: str) -> None:
        file = self._files.begin(stem, suffix)
        try:
            data = _encoded(image, suffix, file.mark)
            self._files.reserve(file, len(data))
            file.path.write_bytes(data)
        except Exception:
            file.path.unlink(missing_ok=True)
            raise
        finally:
            self._files.finish(file)

    def _extend_video(self, frame: Frame, rgb: Array) -> None:
        source = frame.source
        # An open piece can't be deleted, so all of those together keep to half of the limit.
        full_size = self._limit / max(_PIECES, 2 * len(self._pieces))
        if (piece := self._pieces.get(source)) and (piece.video != frame.video or piece.writer.size >= full_size):
            self._end_piece(source)
        if source not in self._pieces:
            file = self._files.begin(video_stem(frame), ".mp4")
            self._pieces[source] = _Piece(frame.video, file, VideoWriter(file.path, file.mark))
        piece = self._pieces[source]
        try:
            piece.writer.write(rgb, frame.clock)
        except Exception:
            with suppress(Exception):
                self._end_piece(source)
            raise
        self._files.reserve(piece.file, piece.writer.size)

    def _end_piece(self, source: str) -> None:
        piece = self._pieces.pop(source)
        try:
            piece.writer.close()
        finally:
            self._files.finish(piece.file)

    def _note(self, error: Exception) -> None:
        """A disk fault pauses saving until `tend` can write again. Any other error loses only this frame."""
        self.has_lost = True
        if isinstance(error, OSError) and (trouble := self._disk_trouble()):
            for source in list(self._pieces):
                with suppress(Exception):
                    self._end_piece(source)
            self._outage, self._retry_at = trouble, time.monotonic() + _RETRY_SECONDS
            log.error("%s", trouble)
            return
        self._report(f"--save has lost a frame: {describe(error)}")

    def _report(self, text: str) -> None:
        if not self.problem:
            log.error("%s", text)
        self._failure = text, time.monotonic()

    def _disk_trouble(self) -> str | None:
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=self._folder) as trial:
                trial.write(os.urandom(_TRIAL_BYTES))  # Zeros would take no room on a disk that compresses.
        except OSError as error:
            is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            fix = "Free some space, or lower --save-size" if is_full else "Make the folder writable"
            return f"--save has stopped, since {self._folder} can't be written: {error.strerror}. {fix}"
        return None


def _encoded(image: Image.Image, suffix: str, mark: str) -> bytes:
    data = io.BytesIO()
    if suffix.lower() == ".png":
        (text := PngImagePlugin.PngInfo()).add_text("Software", mark)
        image.save(data, "PNG", pnginfo=text)
    else:
        image.save(data, "JPEG", quality=JPEG_QUALITY, comment=mark)
    return data.getvalue()
