"""What a gate tells a video source, so that a still scene needn't be decoded."""

from __future__ import annotations

from abc import ABC, abstractmethod

from edgeinfer.api.frames import Picture


class Stillness(ABC):
    """Its methods are called on the source's thread, while workers use the gate."""

    longest_idle: float
    """The most seconds in a row for which frames may go undecoded."""

    @abstractmethod
    def is_still(self) -> bool:
        """Whether the graph had no need of the last frame that reached it."""

    @abstractmethod
    def shows_change(self, picture: Picture) -> bool:
        """Whether the gate would open for this picture. Asking changes nothing."""
