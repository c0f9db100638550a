"""Checking data against a pydantic model, with each fault put in the user's terms."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from edgeinfer.api import suggest
from edgeinfer.documents.problems import Key, Problems

M = TypeVar("M", bound=BaseModel)

_SECTION = "expected a section of `key: value` lines"
_EXPECTED = {
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "dict_type": _SECTION,
    "finite_number": "expected a finite number",
    "float_parsing": "expected a number, such as 0.25",
    "float_type": "expected a number, such as 0.25",
    "int_from_float": "expected a whole number",
    "int_parsing": "expected a whole number",
    "int_type": "expected a whole number",
    "list_type": "expected a list, such as [a, b]",
    "missing": "this key is required; add it",
    "model_type": _SECTION,
    "path_type": "expected a path",
    "string_type": "expected text; put the value in quotes",
    "tuple_type": "expected a list, such as [a, b]",
}


def validate(
    model: type[M],
    data: Any,
    problems: Problems,
    key: Key = (),
    *,
    also_known: Iterable[str] = (),
    taken_from: Mapping[str, Key] = MappingProxyType({}),
) -> M | None:
    """The checked options, or None with the faults added to `problems`.

    `also_known` are keys of the same section that another model takes, to suggest for a misspelling.
    `taken_from` says where a key's value stands in the section, if not right under it.
    """
    folder = problems.file.parent if problems.file else Path()
    try:
        return model.model_validate(data, context={"folder": folder})
    except ValidationError as failure:
        for error in failure.errors(include_url=False):
            part = tuple(_existing_part(error, data))
            where = (*key, *taken_from.get(str(part[0]), part[:1]), *part[1:]) if part else key
            # The YAML reader may have reported this value already, and left a placeholder in its place.
            if not (where and problems.within(where)):
                line = problems.line_of(where)
                if error["type"] == "extra_forbidden":  # With its colon missing, a key swallows its value.
                    where = (*where[:-1], str(where[-1]).partition(" ")[0])
                problems.add(where, _explain(error, model, also_known), line)
        return None


def _existing_part(error: ErrorDetails, data: Any) -> Iterator[str | int]:
    """The error's location, less the steps that pydantic adds for its own wrappers."""
    for part in error["loc"]:
        if (isinstance(data, Mapping) and part in data) or (isinstance(data, list) and part in range(len(data))):
            data = data[part]  # type: ignore[index]
            yield part
        elif error["type"] == "missing" and part == error["loc"][-1]:
            yield part


def _explain(error: ErrorDetails, model: type[BaseModel], also_known: Iterable[str]) -> str:
    """Never repeats the value, which may be a password under the wrong key."""
    kind = error["type"]
    if kind == "extra_forbidden":
        *section, name = error["loc"]
        known = _keys(model, section) if section else [*_keys(model, section), *also_known]
        return f"unknown key; {suggest(str(name).partition(' ')[0], known) if known else 'this section takes none'}"
    if error["input"] is None:
        return "this key has no value; give it one, or remove it"
    if kind == "value_error":
        return str(error["ctx"]["error"])
    if kind == "float_parsing" and re.fullmatch(r"[\d.]+ ?(ms|s|sec|min|h)", str(error["input"])):
        return "expected a number with no unit; times are in seconds"
    if kind == "too_short" and not error["input"]:
        return "this is empty; add an entry, or remove the key"
    return _EXPECTED.get(kind) or error["msg"].replace("Input should be", "expected").replace("'", "")


def _keys(model: type[BaseModel], section: list[str | int]) -> list[str]:
    for part in section:
        if isinstance(part, str) and (field := model.model_fields.get(part)):
            model = next(_models_in(field.annotation), model)
    return keys_of(model)


def keys_of(model: type[BaseModel]) -> list[str]:
    """The keys as written in a config, by alias where there is one: a key such as `for` can't be a field's name."""
    return [field.alias or name for name, field in model.model_fields.items()]


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if not get_args(annotation) and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
