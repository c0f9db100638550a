"""Facts about the box: its usable cores, its processor, its identity and its cache."""

from __future__ import annotations

import hashlib
import math
import os
import platform
import re
import socket
import time
from collections.abc import Iterator
from pathlib import Path

ROOT = Path("/")

_PCI_ACCELERATORS = ("0x03", "0x0880", "0x0b40", "0x12")  # Display, system peripheral, co-processor, accelerator.
_EDGE_TPU_VENDORS = ("1a6e", "18d1")  # The id changes once the firmware is loaded.
_NOTABLE_FLAGS = ("avx2", "avx512f", "avx512_bf16", "avx512_vnni", "avx_vnni", "amx_bf16", "asimddp", "asimdhp")


def usable_cores(root: Path = ROOT) -> int:
    """The number of cores that this process may use, by its affinity and its cgroups' quotas."""
    return max(1, min([len(os.sched_getaffinity(0)), *map(math.floor, _quotas(root))]))


def cache_folder() -> Path:
    if named := os.environ.get("EDGEINFER_CACHE") or os.environ.get("CACHE_DIRECTORY", "").partition(":")[0]:
        return Path(named)
    import platformdirs

    return platformdirs.user_cache_path("edgeinfer")


def _quotas(root: Path) -> Iterator[float]:
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        group = Path(path.lstrip("/"))
        # A limit on any ancestor, such as the unit's slice, binds as well.
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            limit = _read(folder / "cpu.max").split() or [
                _read(folder / "cpu.cfs_quota_us"),
                _read(folder / "cpu.cfs_period_us"),
            ]
            if all(number.isdigit() for number in limit):
                yield int(limit[0]) / int(limit[1])


def cpu_name() -> str:
    found = re.search(r"^(?:model name|Model)\s*: (.+)", _read(ROOT / "proc/cpuinfo"), re.MULTILINE)
    return found[1] if found else platform.machine()


def cpu_flags() -> list[str]:
    """The processor's features that decide how fast the engines run."""
    words = set(_read(ROOT / "proc/cpuinfo").split())
    return [flag for flag in _NOTABLE_FLAGS if flag in words]


def cpu_summary() -> dict[str, object]:
    return {"name": cpu_name(), "usable_cores": usable_cores(), "flags": cpu_flags()}


def accelerators(root: Path = ROOT) -> list[str]:
    """The GPUs, NPUs and Edge TPUs that the kernel shows, with their drivers' versions; the same for every user."""
    devices = root / "sys/bus"
    pci = [each for each in devices.glob("pci/devices/*") if _read(each / "class").startswith(_PCI_ACCELERATORS)]
    names = [f"{_read(each / 'vendor')}:{_read(each / 'device')}:{_driver(each)}" for each in pci]
    names += ["edgetpu" for each in devices.glob("usb/devices/*/idVendor") if _read(each) in _EDGE_TPU_VENDORS]
    if release := _read(root / "etc/nv_tegra_release"):  # A Jetson's GPU isn't on PCI.
        board = _read(root / "sys/firmware/devicetree/base/model")
        names.append(f"{board} {release.splitlines()[0].lstrip('# ')}")
    names += [each.name for pattern in ("sys/class/drm/renderD*", "dev/nvidia-uvm") for each in root.glob(pattern)]
    return sorted(names)


def _driver(device: Path) -> str:
    """Only drivers from outside the kernel's tree, such as NVIDIA's, have a version."""
    return f"{(device / 'driver').resolve().name} {_read(device / 'driver/module/version')}".strip()


def busy_cores(seconds: float = 0.3) -> float:
    """How many cores' worth of work the box is doing, while this process waits."""

    def ticks() -> int:
        fields = _read(ROOT / "proc/stat").partition("\n")[0].split()
        return sum(map(int, fields[1:4]))  # User, nice and system.

    before = ticks()
    time.sleep(seconds)
    return (ticks() - before) / os.sysconf("SC_CLK_TCK") / seconds


def peak_memory_mb() -> float:
    """Of this process alone: `getrusage` starts from its parent's peak."""
    found = re.search(r"VmHWM:\s*(\d+)", _read(ROOT / "proc/self/status"))
    return int(found[1]) / 1024 if found else 0


def default_device_id(config: Path, root: Path = ROOT) -> str:
    """Stable across restarts, and different for each board and for each config on it."""
    host = re.sub(r"[^\w-]", "-", socket.gethostname().partition(".")[0]) or "edgeinfer"
    return f"{host}-{instance_id(config, root)}"


def instance_id(path: Path, root: Path = ROOT) -> str:
    """Eight characters that stand for this path on this board."""
    identity = os.fsencode(f"{_hardware_id(root)}\n{os.path.normpath(path.absolute())}")
    return hashlib.sha256(identity).hexdigest()[:8]


def _hardware_id(root: Path) -> str:
    """Clones of one SD card share their host name and machine-id, so those are the last resort."""
    if serial := _read(root / "sys/firmware/devicetree/base/serial-number"):
        return serial
    # Adapters on USB come and go, so built-in ones go first.
    adapters = sorted((root / "sys/class/net").glob("*/device"), key=lambda d: ("/usb" in str(d.resolve()), d))
    for adapter in adapters:
        if _read(adapter.parent / "addr_assign_type") == "0":  # Burnt in, not random.
            return _read(adapter.parent / "address")
    return _read(root / "etc/machine-id")


def _read(path: Path) -> str:
    try:
        return path.read_text(errors="replace").strip("\0\n ")
    except OSError:
        return ""
