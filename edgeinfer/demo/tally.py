"""Reading the demo's records as any consumer would."""

from __future__ import annotations

import io
import json
import time
from collections import Counter
from typing import Any, BinaryIO

from edgeinfer.demo.config import LINE


class Tally(io.RawIOBase):
    """Stands in for the daemon's standard output, and passes the records on to `copy`."""

    def __init__(self, copy: BinaryIO | None) -> None:
        self.frames = 0
        self.counts: Counter[str] = Counter()
        self._copy = copy
        self._first = self._last = 0.0

    @property
    def fps(self) -> float:
        return (self.frames - 1) / (self._last - self._first) if self._last > self._first else 0

    def write(self, lines: Any) -> int:
        if self._copy:
            self._copy.write(lines)
            self._copy.flush()
        record = json.loads(lines.splitlines()[-1])
        if crossings := record.get("results", {}).get(LINE):
            self.counts = Counter({kind: each["in"] - each["out"] for kind, each in crossings["by_class"].items()})
            self.frames, self._last = record["frame"] + 1, time.monotonic()
            self._first = self._first or self._last
        return len(lines)
