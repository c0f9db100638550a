"""Where a batch's files lie."""

from __future__ import annotations

from collections.abc import Sequence
from fnmatch import fnmatchcase

from edgeinfer.documents.paths import normalized


class Inputs:
    def __init__(self, given: Sequence[str]) -> None:
        self._paths = {
            normalized(each.removeprefix("file://")) for each in given if "://" not in each.removeprefix("file:")
        }
        self.folders = {next(each for each in (path, *path.parents) if each.is_dir()) for path in self._paths}
        """For a file, its folder. For a glob, the deepest folder that exists."""

    def include(self, file: str) -> bool:
        path = normalized(file)
        return path.exists() and any(
            path.is_relative_to(each) or fnmatchcase(str(path), str(each)) for each in self._paths
        )
