"""Faults in a file, gathered so that all of them are reported at once."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from edgeinfer.api import ConfigError

Key = tuple[str | int, ...]

_MOST_GATHERED = 200
_LONGEST_LINE = 2000


@dataclass(frozen=True)
class Problem:
    line: int
    key: Key
    message: str


class Problems:
    """The faults of one file, or of options that came from no file."""

    def __init__(self, file: Path | None = None, lines: Mapping[Key, int] | None = None) -> None:
        self.file = file
        self._lines = {} if lines is None else lines
        self.found: list[Problem] = []

    def add(self, key: Key, message: str, line: int | None = None) -> None:
        message = "\n".join(map(_shortened, message.split("\n")))
        problem = Problem(line or self.line_of(key), key, message)
        if problem not in self.found:
            self.found.append(problem)
        if len(self.found) >= _MOST_GATHERED:  # Nobody would read more, and each costs a duplicate check.
            raise ConfigError(f"{self._listing()}\nthere may be more; fix these first")

    def line_of(self, key: Key) -> int:
        """A key that is missing is placed on the line of the section that should hold it."""
        return next((self._lines[key[:n]] for n in range(len(key), 0, -1) if key[:n] in self._lines), 1)

    def within(self, key: Key) -> bool:
        """Whether a fault has been found at this key or below it."""
        return any(problem.key[: len(key)] == key for problem in self.found)

    def format(self, problem: Problem) -> str:
        place = f"{self.file}:{problem.line}" if self.file else ""
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in problem.key)
        return ": ".join(filter(None, [place, key.removeprefix("."), problem.message]))

    def raise_if_any(self) -> None:
        if self.found:
            raise ConfigError(self._listing())

    def _listing(self) -> str:
        return "\n".join(map(self.format, sorted(self.found, key=lambda each: each.line)))


def _shortened(line: str) -> str:
    """A message may quote a value of any length. Its cause is at the start, and its fix at the end."""
    return line if len(line) <= _LONGEST_LINE else f"{line[:300]} ... {line[-600:]}"
