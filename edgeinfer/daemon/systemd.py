"""Telling systemd how the service is. Without systemd, all of this does nothing."""

from __future__ import annotations

import os
import socket
import time
from contextlib import suppress

_EXTENSION_SECONDS = 30


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watchdog = os.environ.get("WATCHDOG_USEC", "")
        self.watchdog_seconds = int(watchdog) / 1e6 if watchdog.isdigit() and int(watchdog) else None
        self._status = ""

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def still_loading(self) -> None:
        self._send(f"EXTEND_TIMEOUT_USEC={_EXTENSION_SECONDS * 10**6}")

    def alive(self) -> None:
        if self.watchdog_seconds:
            self._send("WATCHDOG=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self._send("STATUS=" + " ".join(text.split())[:500])

    def _send(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.sendto(message.encode(errors="replace"), socket.MSG_DONTWAIT, self._address)
