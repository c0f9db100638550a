"""What all kinds of plugin share: a name, and options declared as a pydantic model."""

from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

T = TypeVar("T")


class PluginOptions(BaseModel):
    """The keys that a plugin takes. Scalars arrive from YAML as text, and each field's type converts them."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        hide_input_in_errors=True,
        defer_build=True,
    )


class Plugin:
    """The base of every plugin.

    A constructor returns a usable object or raises. Import a vendor's library in the constructor, and not with the
    module.
    """

    name: ClassVar[str]
    Options: ClassVar[type[PluginOptions]] = PluginOptions


def base_folder(info: ValidationInfo) -> Path:
    """For validators: the folder of the file being read, which relative paths in it start from."""
    return Path((info.context or {}).get("folder", ""))


def _locate(path: Path, info: ValidationInfo) -> Path:
    return base_folder(info) / path.expanduser()


def _require_file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file; check the path")
    return path


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


class _OrOneItem:
    @staticmethod
    def __get_pydantic_json_schema__(core_schema: Any, handler: Any) -> Any:
        several = handler(core_schema)
        return {"anyOf": [several["items"], several]}


class Marker(Enum):
    """An annotation on an option's field that asks the host for special handling."""

    CLASS_NAMES = "class names"
    PER_SOURCE = "per source"

    def fields_of(self, options: type[PluginOptions]) -> dict[str, str]:
        """The fields with this marker, as {config key: field name}."""
        return {field.alias or name: name for name, field in options.model_fields.items() if self in field.metadata}


LocalPath = Annotated[Path, AfterValidator(_locate)]
ExistingFile = Annotated[LocalPath, AfterValidator(_require_file)]
OneOrMore = Annotated[list[T], Field(min_length=1), BeforeValidator(_listed), _OrOneItem]
Fraction = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(gt=0)]
ClassNames = Annotated[OneOrMore[str] | None, Marker.CLASS_NAMES]
"""A node's option that names classes.

The host refuses any that no earlier model gives, and uses the models' spelling.
"""
PerSource = Annotated[T, Marker.PER_SOURCE]
"""A node's option that the config gives once, or under each source's name. An instance sees only its source's value."""
