"""The latest packets of one kind of stream, in whole groups, since a clip can begin only at a key frame."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator

from edgeinfer.api import Packet, PacketStream

MOST_BYTES = 48 << 20
_OVERHEAD_BYTES = 250


class Ring:
    """Packets are numbered, so that each clip can take up where it left off. Its owner holds a lock."""

    def __init__(self) -> None:
        self._packets: deque[Packet] = deque()
        self._keys: deque[tuple[int, Packet]] = deque()
        self._first = self.bytes = 0

    @property
    def newest(self) -> Packet | None:
        return self._packets[-1] if self._packets else None

    def add(self, packet: Packet) -> None:
        if packet.is_key:
            self._keys.append((self._first + len(self._packets), packet))
        self._packets.append(packet)
        self.bytes += len(packet.data) + _OVERHEAD_BYTES
        while self.bytes > MOST_BYTES:
            self._drop_before(self._keys[1][0] if len(self._keys) > 1 else self._first + len(self._packets))

    def keep_from(self, video: str | None, clock: float) -> None:
        """Drops what no clip that starts at this clock would need."""
        if start := self.start_for(video, clock):
            self._drop_before(start[0])

    def start_for(self, video: str | None, clock: float) -> tuple[int, PacketStream] | None:
        """The last key frame up to that clock, or else the first after it. A file is read ahead of its frames."""
        keys = [(number, key) for number, key in self._keys if key.stream.video == video]
        keys = [(number, key) for number, key in keys if key.stream is keys[-1][1].stream]
        number, key = next((each for each in reversed(keys) if each[1].clock <= clock), keys[0] if keys else (0, None))
        return (number, key.stream) if key else None

    def since(self, number: int) -> Iterator[tuple[int, Packet]]:
        for place in range(max(number - self._first, 0), len(self._packets)):
            yield self._first + place, self._packets[place]

    def clear(self) -> None:
        self._drop_before(self._first + len(self._packets))

    def _drop_before(self, number: int) -> None:
        for _ in range(number - self._first):
            self.bytes -= len(self._packets.popleft().data) + _OVERHEAD_BYTES
            self._first += 1
        while self._keys and self._keys[0][0] < number:
            self._keys.popleft()
