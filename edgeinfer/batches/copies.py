"""Crops or copies in a folder for each label. Names depend only on the original's path, so every run agrees."""

from __future__ import annotations

import filecmp
import os
import shutil
import zlib
from collections.abc import Callable
from pathlib import Path

from edgeinfer.api import EdgeInferError
from edgeinfer.batches.inputs import Inputs
from edgeinfer.documents.first_labels import as_file_name
from edgeinfer.documents.paths import normalized

_JOINT = "--"


class LabelFolders:
    def __init__(self, folder: Path, inputs: Inputs) -> None:
        self._folder, self._real = folder, folder.resolve()
        roots = list(inputs.folders)
        if any(each.resolve().is_relative_to(self._real) for each in roots):
            raise EdgeInferError(f"{folder} holds the originals, which stay as they are; name a folder of its own")
        self._root = Path(os.path.commonpath(roots or [Path("/")]))
        self._may_be_read = any(self._real.is_relative_to(each.resolve()) for each in roots)

    def holds(self, file: str) -> bool:
        """Whether `file` is in this output folder, which may lie inside an input folder."""
        return self._may_be_read and Path(file).resolve().is_relative_to(self._real)

    def copy(self, file: str, label: str) -> None:
        def write(path: Path) -> None:
            shutil.copyfile(file, path)
            os.utime(path, ns=((stamps := Path(file).stat()).st_atime_ns, stamps.st_mtime_ns))

        self.add(file, "", label, write)

    def add(self, file: str, ending: str, label: str, write: Callable[[Path], object]) -> None:
        """Nothing is overwritten: if a different file has the name, the new file's name gets a checksum."""
        (folder := self._folder / as_file_name(label)).mkdir(parents=True, exist_ok=True)
        write(unfinished := self._folder / f".unfinished-{os.getpid()}")
        path = normalized(file)
        target = folder / (self._name_of(path, is_marked=False) + ending)
        number = 0
        while target.exists() and not filecmp.cmp(unfinished, target, shallow=False):
            number += 1
            target = folder / (self._name_of(path, is_marked=True, salt=number) + ending)
        unfinished.replace(target)

    def _name_of(self, path: Path, *, is_marked: bool, salt: int = 0) -> str:
        """cam-1/IMG_1.JPG becomes cam-1--IMG_1.JPG. Where two paths might get one name, a checksum is added."""
        parts = path.relative_to(self._root).parts if path.is_relative_to(self._root) else path.parts[1:]
        plain = _JOINT.join(parts)
        if not is_marked and as_file_name(plain) == plain and not any(map(_may_blur_the_joint, parts)):
            return plain
        checksum = zlib.crc32(os.fsencode(path), salt)
        return f"{as_file_name(plain.removesuffix(path.suffix))}-{checksum:08x}{as_file_name('x' + path.suffix)[1:20]}"


def _may_blur_the_joint(part: str) -> bool:
    return _JOINT in part or part.endswith("-")
