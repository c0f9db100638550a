"""Finding the installed plugins. The built-in ones come through the same entry points as any other."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import entry_points
from typing import Any, TypeVar

import pluggy

from edgeinfer.api import Backend, Decoder, Node, Plugin, Sink, Source, describe, hooks, suggest

P = TypeVar("P", bound=Plugin)


class Plugins(Mapping[str, type[P]]):
    """The plugins of one kind, by name."""

    def __init__(self, manager: pluggy.PluginManager, contract: Any, broken: dict[str, str]) -> None:
        self._classes: dict[str, type[P]] = {}
        self._broken = broken
        hook = getattr(manager.hook, f"edgeinfer_{contract.__name__.lower()}s")
        # Each is called by itself, so that one that raises costs only its own plugins.
        for implementation in hook.get_hookimpls():
            try:
                self._add(implementation.function() or (), contract)
            except Exception as error:
                broken[implementation.plugin_name] = describe(error)

    def _add(self, offered: Iterable[type[P]], contract: type[P]) -> None:
        for plugin in offered:
            if not (isinstance(plugin, type) and issubclass(plugin, contract)):
                raise TypeError(f"{plugin!r} is not a subclass of edgeinfer.api.{contract.__name__}")
            if (first := self._classes.setdefault(plugin.name, plugin)) is not plugin:
                raise ValueError(f"the name {plugin.name} is taken by {first.__module__}")

    def __getitem__(self, name: str) -> type[P]:
        return self._classes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._classes)

    def __len__(self) -> int:
        return len(self._classes)

    def suggest(self, name: str, *others: str) -> str:
        """The fix for a name that isn't among these, which may lie in a plugin that failed to load."""
        advice = suggest(name, [*others, *self])
        return f"{advice} (a plugin failed to load: see `edgeinfer doctor`)" if self._broken else advice


class Registry:
    """Every plugin that loaded, and in `broken` why each of the others didn't."""

    def __init__(self) -> None:
        manager = pluggy.PluginManager(hooks.ENTRY_POINT_GROUP)
        manager.add_hookspecs(hooks)
        self.broken: dict[str, str] = {}
        points = entry_points(group=hooks.ENTRY_POINT_GROUP)
        # Ours go first, so that installing a package can't change what an existing config means.
        for point in sorted(points, key=lambda p: (getattr(p.dist, "name", "") != "edgeinfer", p.value)):
            try:
                manager.register(point.load(), name=point.value)
            except (Exception, SystemExit) as error:
                self.broken[point.value] = describe(error)
        self.backends: Plugins[Backend] = Plugins(manager, Backend, self.broken)
        self.decoders: Plugins[Decoder] = Plugins(manager, Decoder, self.broken)
        self.sources: Plugins[Source] = Plugins(manager, Source, self.broken)
        self.nodes: Plugins[Node] = Plugins(manager, Node, self.broken)
        self.sinks: Plugins[Sink] = Plugins(manager, Sink, self.broken)
