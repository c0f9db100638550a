"""The source contract: yield pictures, and leave numbering, dropping and retrying to the host."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from threading import Event
from typing import ClassVar

from edgeinfer.api.frames import Capture, Damage, Picture
from edgeinfer.api.packets import Packet
from edgeinfer.api.plugin import Plugin, PluginOptions
from edgeinfer.api.stillness import Stillness

Captures = Generator[Capture | Damage | None, None, None]
"""None means that the source works but has no picture yet, as with a camera that sends only on motion.

A source that yields None every few seconds is reported as stalled if it ever stops doing so.
"""


class Source(Plugin, ABC):
    """A camera, a stream or a set of files. The constructor opens no device and no connection."""

    live: bool = False
    """The host keeps only the newest frame of a live source. Any other is made to wait, and loses none."""
    endless: bool = False
    """The daemon opens an endless source again whenever it fails or ends."""
    polled: bool = False
    """Each opening gives one snapshot, so its end is no failure. The host opens it again at the source's `fps`.

    The host checks this whenever `captures` ends, so a source may set it while it reads.
    """
    stall_timeout: float = 0
    """The source's own timeout for a picture, in seconds, if it has one. Health reports no stall for a shorter wait."""
    replays: bool = False
    """Whether an endless source gives its old pictures again after a restart. Its counts then start from zero."""
    stillness: Stillness | None = None
    """Set by the host while only gates that allow idling read this source. It may change at a reload."""
    on_packet: Callable[[Packet], None] | None = None
    """Set by the host while a sink cuts clips. A source that has packets calls it with each, before decoding it."""
    is_done: Callable[[str], bool] | None = None
    """Set by the host when it resumes a batch. A source of files skips each file for which this returns true."""
    gives_tags: ClassVar[bool] = False
    """Whether its pictures may have `tags`. If not, a model's extra inputs must be constants."""

    @abstractmethod
    def __init__(self, options: PluginOptions) -> None: ...

    @classmethod
    def handles(cls, uri: str) -> bool:
        """Whether this address settles the source's `type` as this plugin."""
        return False

    @classmethod
    def discover(cls) -> Mapping[str, str]:
        """For `doctor`: the address of each camera of this type on the machine, with its name or its problem."""
        return {}

    @abstractmethod
    def captures(self, stop: Event) -> Captures:
        """Open the source, yield from it, and release it when the generator ends or is closed.

        Runs on the source's own thread. Wait on `stop` rather than sleep. Raises `InputError`, or `LoginError`
        for a refused password.
        """

    def health_problem(self) -> str | None:
        """What is wrong even though the source runs, with the fix, or None.

        A problem makes the daemon unhealthy. Any thread may call this.
        """
        return None

    def expected_frames(self) -> int | None:
        """For a progress bar, where that is cheap to know."""
        return None

    def peek(self) -> Picture | None:
        """A typical picture to compare engines on, if one is available at once and without consuming it."""
        return None
