"""`edgeinfer doctor`"""

from __future__ import annotations

from typing import Any

from edgeinfer.cli.flags.common import JsonFlag
from edgeinfer.cli.output.terminal import Terminal, table


def doctor(as_json: JsonFlag = False) -> None:
    """Show the hardware, engines, cameras and plugins: what works, and the fix for what doesn't."""
    terminal = Terminal(as_json=as_json)
    import platform

    import edgeinfer
    from edgeinfer import machine
    from edgeinfer.registry import KINDS, Registry

    registry = Registry()
    engines = {name: _probe_apart(name) for name in registry.backends}
    cameras = {uri: name for source in registry.sources.values() for uri, name in source.discover().items()}
    plugins = {kind: list(getattr(registry, kind)) for kind in KINDS}
    states = [engine["state"] for engine in engines.values()]
    report: dict[str, Any] = {
        "ok": "ok" in states and "broken" not in states and not registry.broken,
        "version": edgeinfer.__version__,
        "python": platform.python_version(),
        "cpu": machine.cpu_summary(),
        "accelerators": machine.accelerators(),
        "engines": engines,
        "cameras": cameras,
        "plugins": plugins,
        "broken_plugins": registry.broken,
    }
    cpu = report["cpu"]
    rows = [
        ("edgeinfer", f"{report['version']} on Python {report['python']}, {platform.machine()}"),
        ("processor", f"{cpu['name']}, {cpu['usable_cores']} usable cores, {' '.join(cpu['flags'])}".rstrip(", ")),
        *(("accelerator", each) for each in report["accelerators"]),
        *((name, _summary(engine)) for name, engine in engines.items()),
        *(("camera", f"{uri}: {name}") for uri, name in cameras.items()),
        *([] if cameras else [("cameras", "none is plugged in")]),
        *((kind, ", ".join(names)) for kind, names in plugins.items()),
        *(("broken plugin", f"{name}: {why}; mend, reinstall or remove it") for name, why in registry.broken.items()),
    ]
    terminal.report(report, table(["", ""], rows), exit_code=int(not report["ok"]))


def _summary(engine: dict[str, Any]) -> str:
    if engine["state"] == "ok":
        return ". ".join([f"ok: {engine['version']}, on {', '.join(engine['devices'])}", *engine["unusable"].values()])
    return f"{engine['state']}: {engine['problem']}"


def _probe_apart(name: str) -> dict[str, Any]:
    """Probes in a child process, because an engine built for another processor crashes on import."""
    from edgeinfer.isolation import ChildFailedError, call_in_child

    try:
        return call_in_child(_probe, name, seconds=120)
    except ChildFailedError as error:
        return {"state": "broken", "problem": f"{error}; install a build of it that suits this processor"}


def _probe(name: str) -> dict[str, Any]:
    from edgeinfer.api import EngineUnavailableError
    from edgeinfer.registry import Registry

    try:
        info = Registry().backends[name].probe()
    except EngineUnavailableError as error:
        return {"state": "broken" if error.broken else "missing", "problem": str(error)}
    return {"state": "ok", "version": info.version, "devices": list(info.devices), "unusable": dict(info.unusable)}
