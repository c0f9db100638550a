"""How much more memory this process can use. Past a cgroup's limit it would be killed without a message."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from pathlib import Path

_CGROUP_FILES = {"": ("memory.max", "memory.current"), "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes")}


def spare_memory(root: Path = Path("/")) -> float:
    """In bytes: the least that its own limits, its cgroups and the box leave. Infinite if none is known."""
    return max(min(_allowances(root), default=math.inf), 0)


def _allowances(root: Path) -> Iterator[int]:
    box, limits, status = (_read(root / "proc" / name) for name in ("meminfo", "self/limits", "self/status"))
    if "MemAvailable" in box:
        yield (_number(box, "MemAvailable:") + _number(box, "SwapFree:")) * 1024
    for name, used in (("Max address space", "VmSize:"), ("Max data size", "VmData:")):
        if most := _number(limits, name):
            yield most - _number(status, used) * 1024
    for controller, path in re.findall(r"^\d+:(|memory):/(.*)", _read(root / "proc/self/cgroup"), re.MULTILINE):
        for group in (Path(path), *Path(path).parents):
            folder = root / "sys/fs/cgroup" / controller / group
            limit, usage = (_read(folder / name).strip() for name in _CGROUP_FILES[controller])
            if limit.isdigit() and usage.isdigit():
                # Cached files count as used, but give way.
                stat, prefix = _read(folder / "memory.stat"), "total_" if controller else ""
                cached = _number(stat, f"{prefix}active_file") + _number(stat, f"{prefix}inactive_file")
                yield int(limit) - int(usage) + cached


def _number(text: str, name: str) -> int:
    found = re.search(rf"^{name}[ \t]+(\d+)", text, re.MULTILINE)
    return int(found[1]) if found else 0


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return ""
