"""Messages of which only the latest matters, such as health. They are never queued, and never block a queue."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence

from edgeinfer.api import Message, RejectedError, UnavailableError, describe

REST_SECONDS = 20.0

_FAILURES_TO_BLAME = 3

Key = tuple[str, str, str]


class Latest:
    """A message that the receiver refuses is reported, and retried after a pause. Any thread may call `set`."""

    def __init__(self) -> None:
        self._wanted: dict[Key, Message] = {}
        self._sent: dict[Key, Message] = {}
        self._suspects: Counter[Key] = Counter()
        self._refused: dict[Key, tuple[str, float]] = {}

    def set(self, message: Message) -> None:
        self._wanted[message.kind, message.source, message.subject] = message

    def send_afresh(self) -> None:
        self._sent.clear()

    def due(self) -> dict[Key, Message]:
        resting = {key for key, (_, until) in self._refused.items() if time.monotonic() < until}
        changed = ((key, each) for key, each in self._wanted.copy().items() if self._sent.get(key) is not each)
        return {key: each for key, each in changed if key not in resting}

    def send(self, deliver: Callable[[Sequence[Message]], None]) -> None:
        """Sends the due messages as one batch. After a failure they are sent one by one, to find the bad one."""
        if together := {key: each for key, each in self.due().items() if key not in self._suspects}:
            self._try(together, deliver)
        for key, message in self.due().items() if self._suspects else ():
            self._try({key: message}, deliver)

    def refusal(self) -> str | None:
        for key, (reason, _) in self._refused.copy().items():
            return f"its {' '.join(filter(None, key))} message is refused: {reason}"
        return None

    def _try(self, messages: dict[Key, Message], deliver: Callable[[Sequence[Message]], None]) -> None:
        try:
            deliver(list(messages.values()))
        except UnavailableError:
            raise
        except Exception as error:
            self._suspects.update(messages.keys())
            key, *others = messages
            rejected = isinstance(error, RejectedError)
            if not others and (rejected or self._suspects[key] >= _FAILURES_TO_BLAME):
                self._refused[key] = describe(error), time.monotonic() + REST_SECONDS
            if not rejected:
                raise
        else:
            self._sent |= messages
            for key in messages:
                del self._suspects[key]
                self._refused.pop(key, None)
