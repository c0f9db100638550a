"""Finding the installed plugins. The built-in ones come through the same entry points as any other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

import pluggy

from edgeinfer.api import Backend, Decoder, Format, Node, Plugin, Sink, Source, describe, hooks, suggest

P = TypeVar("P", bound=Plugin)

KINDS = ("formats", "backends", "decoders", "sources", "nodes", "sinks")

_HOOKS = [f"edgeinfer_{kind}" for kind in KINDS]
_SEE_DOCTOR = " (a plugin failed to load: see `edgeinfer doctor`)"


class Plugins(Mapping[str, type[P]]):
    """The plugins of one kind, by name."""

    def __init__(self, implementations: Iterable[Any], contract: Any, broken: dict[str, str]) -> None:
        self._classes: dict[str, type[P]] = {}
        self._faults: dict[object, str] = {}
        self._broken = broken
        # Each hook is called separately, so that a hook that raises loses only its own plugins.
        for implementation in implementations:
            try:
                _note(broken, implementation.plugin_name, self._add(implementation.function() or (), contract))
            except Exception as error:
                _note(broken, implementation.plugin_name, [describe(error)])

    def _add(self, offered: Iterable[type[P]], contract: type[P]) -> Iterator[str]:
        """Yields what is wrong with those that are left out."""
        for plugin in offered:
            if fault := _fault_of(plugin, contract):
                yield self._faults.setdefault(getattr(plugin, "name", plugin), fault)
            elif (first := self._classes.setdefault(plugin.name, plugin)) is not plugin:
                yield f"the name {plugin.name} is taken by {first.__module__}"

    def __getitem__(self, name: str) -> type[P]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def suggest(self, name: str, *others: str) -> str:
        """The fix for a name that isn't among these, which may lie in a plugin that failed to load."""
        if name in self._faults:
            return f"its plugin failed to load: {self._faults[name]}"
        return suggest(name, [*others, *self]) + _SEE_DOCTOR * bool(self._broken)


class Registry:
    """Every plugin that loads. The built-in ones of a kind are imported when that kind is first asked for."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.ENTRY_POINT_GROUP)
        self._manager.add_hookspecs(hooks)
        self._broken: dict[str, str] = {}
        self._ours: dict[str, EntryPoint] = {}
        for point in sorted(entry_points(group=hooks.ENTRY_POINT_GROUP), key=lambda each: each.value):
            if point.value == f"edgeinfer_plugins.{point.name}":
                self._ours[point.name] = point
            else:
                self._load(point)

    @cached_property
    def formats(self) -> Plugins[Format]:
        return self._plugins(Format)

    @cached_property
    def backends(self) -> Plugins[Backend]:
        return self._plugins(Backend)

    @cached_property
    def decoders(self) -> Plugins[Decoder]:
        return self._plugins(Decoder)

    @cached_property
    def sources(self) -> Plugins[Source]:
        return self._plugins(Source)

    @cached_property
    def nodes(self) -> Plugins[Node]:
        return self._plugins(Node)

    @cached_property
    def sinks(self) -> Plugins[Sink]:
        return self._plugins(Sink)

    @property
    def broken(self) -> dict[str, str]:
        """By module: why it, or some of its plugins, failed to load."""
        for kind in KINDS:
            getattr(self, kind)
        return self._broken

    @property
    def hint(self) -> str:
        """For the end of an error that a missing plugin may have caused."""
        return _SEE_DOCTOR * bool(self.broken)

    def _plugins(self, contract: Any) -> Plugins[Any]:
        kind = f"{contract.__name__.lower()}s"
        if kind in self._ours:
            self._load(self._ours[kind])
        implementations = getattr(self._manager.hook, f"edgeinfer_{kind}").get_hookimpls()
        # Ours go first, so that installing a package can't change what an existing config means.
        implementations.sort(key=lambda each: each.plugin_name != f"edgeinfer_plugins.{kind}")
        return Plugins(implementations, contract, self._broken)

    def _load(self, point: EntryPoint) -> None:
        try:
            self._manager.register(module := point.load(), name=point.value)
            _note(self._broken, point.value, _hook_faults(module, self._manager))
        except (Exception, SystemExit) as error:
            self._broken[point.value] = describe(error)


def _hook_faults(module: object, manager: pluggy.PluginManager) -> Iterator[str]:
    """Misspelt and unmarked hooks, which pluggy ignores silently."""
    marked = [hook.name for hook in manager.get_hookcallers(module) or ()]
    unmarked = [name for name in _HOOKS if name not in marked and hasattr(module, name)]
    yield from (f"{name} is never called; put @hookimpl above it" for name in unmarked)
    yield from (f"there is no hook {name}; {suggest(name, _HOOKS)}" for name in marked if name not in _HOOKS)
    if not (marked or unmarked):
        yield f"it has no hook; add one of {', '.join(_HOOKS)}, with @hookimpl above it"


def _fault_of(plugin: Any, contract: type[Plugin]) -> str | None:
    if not (isinstance(plugin, type) and issubclass(plugin, contract)):
        return f"{plugin!r} is not a subclass of edgeinfer.api.{contract.__name__}"
    declared = {**Plugin.__annotations__, **contract.__annotations__}
    unset = [name for name, kind in declared.items() if kind.startswith("ClassVar") and not hasattr(plugin, name)]
    if missing := [*unset, *sorted(getattr(plugin, "__abstractmethods__", ()))]:
        return f"the class {plugin.__name__} has no {' and no '.join(f'`{name}`' for name in missing)}; add that"
    return None


def _note(broken: dict[str, str], module: str, faults: Iterable[str]) -> None:
    for fault in faults:
        broken[module] = f"{broken[module]}. Also, {fault}" if module in broken else fault
