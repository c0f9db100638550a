"""JSON Lines on standard output."""

from __future__ import annotations

from collections.abc import Sequence

from edgeinfer.api import Message, PluginOptions, Sink, SinkClosedError, SinkContext


class Stdout(Sink):
    name = "stdout"
    spooled = False

    def __init__(self, options: PluginOptions, context: SinkContext) -> None:
        self._stream = context.stdout

    def deliver(self, batch: Sequence[Message]) -> None:
        try:
            self._stream.write(b"".join(message.payload + b"\n" for message in batch))
            self._stream.flush()
        except BrokenPipeError:
            raise SinkClosedError("standard output was closed") from None
