"""A JSON Schema of the config for editors, generated from the installed plugins' options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from edgeinfer.api import Json, Plugin, PluginOptions
from edgeinfer.api.plugin import Marker
from edgeinfer.config.entries import MODEL_TYPE
from edgeinfer.config.sections import ModelKeys, NodeKeys, SinkKeys, SourceKeys, TopLevel
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry

_VARIABLE = {"type": "string", "pattern": r"\$\{"}


def config_schema(registry: Registry) -> Json:
    definitions: Json = {}

    def section(name: str, keys: type[BaseModel], options: type[PluginOptions], *, typed: bool) -> Json:
        parts = [_schema(keys, definitions), _schema(options, definitions)]
        for key in Marker.PER_SOURCE.fields_of(options):
            one = parts[1]["properties"][key]
            for_each = {"type": "object", "additionalProperties": one}
            parts[1]["properties"][key] = {"description": one["description"], "anyOf": [one, for_each]}
        required = [key for part in parts for key in part.get("required", ())]
        return {
            "title": name,
            "type": "object",
            "properties": parts[0]["properties"] | parts[1]["properties"] | {"type": {"const": name}},
            "required": ["type", *required] if typed else required,
            "additionalProperties": False,
        }

    def sections(keys: type[BaseModel], plugins: Mapping[str, type[Plugin]]) -> list[Json]:
        return [
            section(name, keys, plugin.Options, typed="uri" not in plugin.Options.model_fields)
            for name, plugin in plugins.items()
        ]

    model = section(MODEL_TYPE, ModelKeys, ModelOptions, typed=False)
    model["properties"]["family"]["examples"] = list(registry.decoders)
    model["properties"]["backend"]["examples"] = ["auto", *registry.backends]
    schema = _schema(TopLevel, definitions)
    for key, choices in {
        "sources": sections(SourceKeys, registry.sources),
        "graph": [model, *sections(NodeKeys, registry.nodes)],
        "sinks": sections(SinkKeys, registry.sinks),
    }.items():
        schema["properties"][key] = {"type": "object", "minProperties": 1, "additionalProperties": {"anyOf": choices}}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "edgeinfer config",
        "patternProperties": {"^x-": {}},
        "$defs": definitions,
    }


def _schema(model: type[BaseModel], definitions: Json) -> Json:
    schema: Json = _as_written(model.model_json_schema())
    definitions.update(schema.pop("$defs", {}))
    return schema


def _as_written(schema: Any) -> Any:
    """Editors read `1234` as a number and `${PORT}` as text, and edgeinfer takes either for either."""
    if isinstance(schema, list):
        return [_as_written(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    plain = {
        key: _as_written(value) for key, value in schema.items() if not (key == "title" and isinstance(value, str))
    }
    if plain.get("type") == "string":
        return plain | {"type": ["string", "number", "boolean"]}
    if plain.get("type") in ("number", "integer", "boolean"):
        notes = {key: plain.pop(key) for key in ("description", "default") if key in plain}
        return notes | {"anyOf": [plain, _VARIABLE]}
    return plain
