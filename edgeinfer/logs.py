"""The log: on stderr, with no secret in it, and one line for each change of state."""

from __future__ import annotations

import logging
import os
import re
import sys
import threading
import time
import warnings
from collections.abc import Iterable

from edgeinfer.api.addresses import MASK, mask_addresses

_SYSLOG_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}
_SHORTEST_SECRET = 4  # Masking every "1" would say more than it hides.
_REPEAT_SECONDS = 300


class Scrubber:
    """The last line of defence: plugins and libraries may print what they were given."""

    def __init__(self) -> None:
        self._secrets: list[str] = []

    def learn(self, secrets: Iterable[str]) -> None:
        known = {*self._secrets, *(each for each in secrets if len(each) >= _SHORTEST_SECRET)}
        self._secrets = sorted(known, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return mask_addresses(text)


class _Handler(logging.Handler):
    def __init__(self, scrub: Scrubber) -> None:
        super().__init__()
        self._scrub = scrub
        stderr = os.fstat(2)
        self._to_journal = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"

    def emit(self, record: logging.LogRecord) -> None:
        if self._to_journal:
            prefix = f"<{_SYSLOG_PRIORITIES.get(record.levelno, 7)}>"
        else:
            prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        lines = self._scrub(self.format(record)).splitlines()
        try:
            # sys.stderr is looked up each time, because a progress bar takes it over.
            sys.stderr.write("".join(f"{prefix}{printable(line)}\n" for line in lines))
            sys.stderr.flush()
        except OSError:
            return


def configure_logging(scrub: Scrubber) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(message)s", handlers=[_Handler(scrub)], force=True)
    for package in ("edgeinfer", "edgeinfer_plugins"):
        logging.getLogger(package).setLevel(logging.DEBUG if os.environ.get("EDGEINFER_DEBUG") else logging.INFO)
    logging.captureWarnings(capture=True)
    warnings.filterwarnings("ignore", module=r"PIL\.")  # A picture that it can't read gets an error of ours.
    threading.excepthook = lambda failure: logging.getLogger(__name__).error(
        "a thread failed", exc_info=failure.exc_value
    )


def printable(text: str) -> str:
    """A label or a file name can't be allowed to send commands to a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


class Repeats:
    """Rate-limits repeats of one kind of problem, so that it isn't logged for every frame."""

    def __init__(self, seconds: float = _REPEAT_SECONDS) -> None:
        self._seconds = seconds
        self._last: dict[str, float] = {}

    def is_news(self, kind: str) -> bool:
        now = time.monotonic()
        self._last = {each: moment for each, moment in self._last.copy().items() if now - moment < self._seconds}
        if kind in self._last:
            return False
        self._last[kind] = now
        return True
