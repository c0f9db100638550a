"""Checking one source, node or sink against its plugin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from edgeinfer.api import Node, Plugin, PluginOptions, Sink, Source, public_address, suggest
from edgeinfer.api.plugin import Marker
from edgeinfer.config.plan import Entry, ModelPlan, NodePlan
from edgeinfer.config.sections import ModelKeys, NodeKeys, check_name
from edgeinfer.documents.problems import Key, Problems
from edgeinfer.documents.validation import keys_of, validate
from edgeinfer.models.inference.engines import engines_for
from edgeinfer.models.metadata.options import ModelOptions, OptionError
from edgeinfer.registry import Plugins, Registry

P = TypeVar("P", bound=Plugin)
A = TypeVar("A", Source, Sink)
K = TypeVar("K", bound=PluginOptions)
O = TypeVar("O", bound=PluginOptions)  # noqa: E741

MODEL_TYPE = "model"

_LATER_KEYS = ("start", "nodes", "events")
"""Host keys added after the first release. A plugin that already has an option of such a name keeps it."""


def read_addressed(data: Any, keys: type[K], plugins: Plugins[A], problems: Problems, key: Key) -> Entry[A, K] | None:
    """A source or a sink, whose `uri` may settle its type."""
    if not _is_section(data, problems, key):
        return None
    name, uri = data.get("type"), data.get("uri")
    if name is None and isinstance(uri, str):
        # Third-party plugins come last in the list, and are asked first since they know their own addresses best.
        name = next((each.name for each in reversed(list(plugins.values())) if each.handles(uri)), None)
        if name is None:
            choices = ", ".join(plugins)
            problems.add(
                (*key, "uri"),
                f"no plugin takes {public_address(uri)}; check how it starts, or set type to one of {choices}",
            )
    elif name is None:
        _report_untyped(data, ["uri", *keys.model_fields], "add `uri` or `type`", problems, key)
    return _read_typed(name, data, keys, plugins, problems, key)


def read_node(
    data: Any, registry: Registry, problems: Problems, key: Key, sources: Sequence[str] = ()
) -> NodePlan | None:
    """`sources` are the sources whose frames reach the node."""
    if not _is_section(data, problems, key):
        return None
    name = data.get("type") or (MODEL_TYPE if "model" in data else None)
    if name is None:
        _report_untyped(data, list(ModelKeys.model_fields), "add `model` or `type`", problems, key)
    if isinstance(name, str) and name in registry.nodes:
        by_source = [
            each
            for each in Marker.PER_SOURCE.fields_of(registry.nodes[name].Options)
            if isinstance(data.get(each), dict)
        ]
        if by_source:
            return _read_for_each(sources, by_source, registry.nodes[name], data, problems, key)
    if name != MODEL_TYPE:
        return _read_typed(name, data, NodeKeys, registry.nodes, problems, key, MODEL_TYPE)
    keys, options = _split(data, ModelKeys, ModelOptions, problems, key)
    if options and options.family and options.family not in registry.decoders:
        problems.add((*key, "family"), f"unknown family; {registry.decoders.suggest(options.family)}")
    try:
        engines_for(options or ModelOptions(), registry)
    except OptionError as error:
        problems.add((*key, error.key), error.message)
    return ModelPlan(keys, options) if keys and options and not problems.within(key) else None


def _read_for_each(
    sources: Sequence[str], varying: list[str], plugin: type[Node], data: dict[str, Any], problems: Problems, key: Key
) -> NodePlan | None:
    for name in varying:
        strays = [each for each in data[name] if each not in sources]
        for stray in strays:
            problems.add((*key, name, stray), f"no source of that name reaches this node; {suggest(stray, sources)}")
        if not strays and (missing := [each for each in sources if each not in data[name]]):
            served = ", ".join(data[name])
            problems.add(
                (*key, name), f"there are none for {missing[0]}; add them, or give the node `sources: [{served}]`"
            )
    ours = {name: value for name, value in data.items() if name in NodeKeys.model_fields}
    keys, options = validate(NodeKeys, ours, problems, key), {}
    for source in (each for each in sources if all(each in data[name] for name in varying)):
        own = {name: value[source] if name in varying else value for name, value in data.items() if name not in ours}
        places = {name: (name, source) for name in varying}
        if checked := validate(plugin.Options, own, problems, key, also_known=keys_of(NodeKeys), taken_from=places):
            options[source] = checked
    return Entry(plugin, keys, options[sources[0]], options) if keys and options and not problems.within(key) else None


def _read_typed(
    name: Any, data: dict[str, Any], keys: type[K], plugins: Plugins[P], problems: Problems, key: Key, *others: str
) -> Entry[P, K] | None:
    if name is None:
        return None
    if not isinstance(name, str) or name not in plugins:
        problems.add((*key, "type"), f"unknown type; {plugins.suggest(str(name), *others)}")
        return None
    host, options = _split(data, keys, plugins[name].Options, problems, key)
    return Entry(plugins[name], host, options) if host and options and not problems.within(key) else None


def _split(
    data: dict[str, Any], host: type[K], plugin: type[O], problems: Problems, key: Key
) -> tuple[K | None, O | None]:
    taken = host.model_fields.keys() - {each for each in keys_of(plugin) if each in _LATER_KEYS}
    ours = {name: value for name, value in data.items() if name in taken}
    theirs = {name: value for name, value in data.items() if name not in ours}
    return validate(host, ours, problems, key), validate(plugin, theirs, problems, key, also_known=host.model_fields)


def _is_section(data: Any, problems: Problems, key: Key) -> bool:
    try:
        check_name(str(key[-1]))
    except ValueError as error:
        problems.add(key, str(error))
    if not isinstance(data, dict):
        example = {"sources": "uri: clip.mp4", "graph": "model: yolov8n.onnx"}.get(str(key[0]), "type: stdout")
        problems.add(key, f"expected a section of keys, such as {{{example}}}")
    return isinstance(data, dict)


def _report_untyped(data: dict[str, Any], known: list[str], fix: str, problems: Problems, key: Key) -> None:
    """Look for a misspelling of the key that gives the type, which is the usual cause."""
    for name in data.keys() - set(known):
        if (advice := suggest(name, known)).startswith("did you mean") and advice.split()[-1][:-1] in fix:
            problems.add((*key, name), f"unknown key; {advice}")
            return
    problems.add(key, f"this entry has no type; {fix}")
