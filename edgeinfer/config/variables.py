"""`${NAME}` in a config's values: from systemd's credentials, the environment or a file of secrets."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from edgeinfer.documents.problems import Key, Problems
from edgeinfer.documents.text import read_text
from edgeinfer.documents.yaml_reader import MAX_CHARACTERS

_VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_NAME = re.compile(r"([A-Za-z_]\w*)(?::-(.*))?", re.ASCII)


def substitute(data: Any, problems: Problems) -> Any:
    """Runs after the YAML is parsed, so that a variable's content always stays one value."""
    secrets, characters = cache(_secrets_in), 0

    @cache
    def look_up(name: str) -> str | None:
        return _look_up(name, problems.file, secrets)

    def walk(value: Any, key: Key) -> Any:
        if isinstance(value, dict):
            return {name: walk(each, (*key, name)) for name, each in value.items()}
        if isinstance(value, list):
            return [walk(each, (*key, index)) for index, each in enumerate(value)]
        return _VARIABLE.sub(lambda found: expand(found, key), value) if isinstance(value, str) else value

    def expand(found: re.Match[str], key: Key) -> str:
        nonlocal characters
        if found[1]:
            return found[0][1:]
        if not (parts := _NAME.fullmatch(found[2])):
            problems.add(key, "expected ${NAME} or ${NAME:-default}; for the characters themselves write $${")
            return ""
        name, default = parts.groups()
        given = look_up(name)
        characters += len(given or "")
        if characters > MAX_CHARACTERS:
            problems.add(key, f"the variables expand to more than {MAX_CHARACTERS:,} characters; use fewer")
            problems.raise_if_any()
        if default is not None:
            return given or default
        if given is None:
            problems.add(key, f"the variable {name} is not set; export it, or add it to the service's secrets")
        return given or ""

    return walk(data, ())


def variable(name: str) -> str | None:
    """From the service's secrets, or else from the environment."""
    return _look_up(name, None, _secrets_in)


def _look_up(name: str, config: Path | None, secrets: Callable[[Path], dict[str, str]]) -> str | None:
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        if (own := Path(folder, name)).is_file():
            return read_text(own).rstrip("\n")  # Editors and `echo` add a line end.
        if (value := secrets(Path(folder)).get(name)) is not None:
            return value
    # So that `sudo edgeinfer check` sees what the service would.
    return os.environ[name] if name in os.environ else secrets(config.parent).get(name) if config else None


def _secrets_in(folder: Path) -> dict[str, str]:
    file = folder / "secrets"
    lines = read_text(file).split("\n") if file.is_file() and os.access(file, os.R_OK) else []
    return dict(line.split("=", 1) for line in reversed(lines) if "=" in line)  # The first duplicate wins.
