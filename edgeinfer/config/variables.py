"""`${NAME}` in a config's values: from systemd's credentials, the environment or a file of secrets."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Any

from edgeinfer.documents.problems import Key, Problems
from edgeinfer.documents.text import read_text

_VARIABLE = re.compile(r"\$(\$?)\{([^{}]*)\}")
_NAME = re.compile(r"([A-Za-z_]\w*)(?::-(.*))?", re.ASCII)


def substitute(value: Any, problems: Problems, key: Key = ()) -> Any:
    """After the YAML is parsed, so that whatever a variable holds stays one value."""
    if isinstance(value, dict):
        return {name: substitute(each, problems, (*key, name)) for name, each in value.items()}
    if isinstance(value, list):
        return [substitute(each, problems, (*key, index)) for index, each in enumerate(value)]
    if not isinstance(value, str):
        return value

    def expand(found: re.Match[str]) -> str:
        if found[1]:
            return found[0][1:]
        if not (parts := _NAME.fullmatch(found[2])):
            problems.add(key, "expected ${NAME} or ${NAME:-default}; for the characters themselves write $${")
            return ""
        name, default = parts.groups()
        given = _look_up(name, problems.file)
        if default is not None:
            return given or default
        if given is None:
            problems.add(key, f"the variable {name} is not set; export it, or add it to the service's secrets")
        return given or ""

    return _VARIABLE.sub(expand, value)


def _look_up(name: str, config: Path | None) -> str | None:
    if folder := os.environ.get("CREDENTIALS_DIRECTORY"):
        if (own := Path(folder, name)).is_file():
            return read_text(own).rstrip("\n")  # Editors and `echo` add a line end.
        if (value := _among_secrets(name, Path(folder))) is not None:
            return value
    # So that `sudo edgeinfer check` sees what the service would.
    return os.environ[name] if name in os.environ else _among_secrets(name, config.parent) if config else None


def _among_secrets(name: str, folder: Path) -> str | None:
    file = folder / "secrets"
    lines = read_text(file).split("\n") if file.is_file() and os.access(file, os.R_OK) else []
    return next((line.removeprefix(f"{name}=") for line in lines if line.startswith(f"{name}=")), None)
