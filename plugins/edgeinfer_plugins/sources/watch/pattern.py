"""A glob, matched one folder at a time so that no other folder has to be listed."""

from __future__ import annotations

import os
import re
from fnmatch import fnmatchcase

from edgeinfer.vision import is_hidden

Progress = frozenset[int]
"""The possible counts of pattern parts that a path has matched. Empty if nothing at or below the path can match."""

_ESCAPED = re.compile(r"\[([*?[])\]")


class Pattern:
    """Matches what `find_media` would list. A plain folder is a pattern of no parts."""

    def __init__(self, uri: str) -> None:
        parts = [] if os.path.lexists(uri) else uri.rstrip("/").split("/")
        fixed = next((n for n, part in enumerate(parts) if re.search(r"[*?[]", _ESCAPED.sub("", part))), len(parts) - 1)
        self.root = (_ESCAPED.sub(r"\1", "/".join(parts[:fixed])) or ("/" if fixed else ".")) if parts else uri
        """The folder that holds every match."""
        self._parts = parts[fixed:] + (["*"] if parts[-1:] == ["**"] else [])
        self._takes_whole_folders = "**" not in self._parts
        self.start = self._skipping_stars({0})

    def step(self, progress: Progress, name: str) -> Progress:
        """From a folder to one of its entries."""
        reached = set()
        for used in progress:
            if used == len(self._parts):
                if self._takes_whole_folders and not is_hidden(name):
                    reached.add(used)
            elif (part := self._parts[used]).startswith(".") or not name.startswith("."):
                if part == "**":
                    reached.add(used)
                elif fnmatchcase(name, part):
                    reached.add(used + 1)
        if is_hidden(name):
            return self._skipping_stars(reached) - {len(self._parts)}
        return self._skipping_stars(reached)

    def takes_file(self, progress: Progress) -> bool:
        return len(self._parts) in progress

    def enters_folder(self, progress: Progress) -> bool:
        return any(used < len(self._parts) or self._takes_whole_folders for used in progress)

    def _skipping_stars(self, reached: set[int]) -> Progress:
        """`**` also stands for no folder at all."""
        for used, part in enumerate(self._parts):
            if part == "**" and used in reached:
                reached.add(used + 1)
        return frozenset(reached)
