"""Flags that mirror the keys of a YAML file. They are declared as tables, and reach a command as one dictionary."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any

import typer

Command = Callable[..., None]
Flag = tuple[str, Any, str, str]
"""The key, its type, the name of its value and the help."""


def with_flags(groups: Mapping[str, Sequence[Flag]]) -> Callable[[Command], Command]:
    """Adds these groups of flags to a command, which gets the given ones in its parameter `flags`."""

    def decorate(command: Command) -> Command:
        added = [
            inspect.Parameter(
                key,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=Annotated[
                    kind | None, typer.Option(flag_for(key), metavar=metavar, help=text, rich_help_panel=group)
                ],
            )
            for group, flags in groups.items()
            for key, kind, metavar, text in flags
        ]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            flags = {each.name: value for each in added if (value := given.pop(each.name)) not in (None, [])}
            command(**given, flags={key: _split(key, value) for key, value in flags.items()})

        own = [each for each in inspect.signature(command, eval_str=True).parameters.values() if each.name != "flags"]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return run

    return decorate


def flag_for(key: str) -> str:
    return {"values": "--value", "start_from": "--from"}.get(key, f"--{key.replace('_', '-')}")


def wrong_usage(error: Exception) -> typer.BadParameter:
    """Turns the first problem in a `ConfigError` into a usage error that names the flag."""
    key, _, message = str(error).partition("\n")[0].partition(": ")
    if not message:
        return typer.BadParameter(key)
    return typer.BadParameter(message, param_hint=flag_for(key.partition(".")[0].partition("[")[0]))


def _split(key: str, value: Any) -> Any:
    """A list may be given by repeating its flag, or with commas."""
    if key == "values":
        return {name.strip(): number for name, _, number in (each.partition("=") for each in value)}
    return [part.strip() for each in value for part in each.split(",")] if isinstance(value, list) else value
