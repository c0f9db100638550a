"""What is published, and the rules for its topic."""

from __future__ import annotations

import hashlib
import re
from typing import Annotated, NamedTuple
from urllib.parse import quote

from pydantic import AfterValidator, Field

# Brokers hang up on control characters, surrogates and non-characters, of which each plane ends in two.
_FORBIDDEN = r"\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef" + "".join(
    rf"\U{plane:04x}fffe\U{plane:04x}ffff" for plane in range(17)
)
_LONGEST_LEVEL = 20_000  # In bytes. A topic holds up to three names, and 65,535 bytes.
_DEEPEST_ROOT = 197  # Mosquitto takes 201 levels, and a snapshot's topic adds four.
_PACKET_OVERHEAD = 16


class Publication(NamedTuple):
    topic: str
    payload: bytes
    retain: bool = False
    suffix: str = ""
    """Trailing topic levels that vary between messages. A ban on `topic` applies to every suffix."""

    @property
    def size(self) -> int:
        """An upper bound on the packet's size in bytes."""
        return len((self.topic + self.suffix).encode()) + len(self.payload) + _PACKET_OVERHEAD


def topic_level(name: str) -> str:
    """A name as one level of a topic, with the characters that MQTT would act on or refuse percent-encoded."""
    level = re.sub(f"[%/+#{_FORBIDDEN}]", lambda found: quote(found[0], safe="", errors="surrogatepass"), name)
    if len(encoded := level.encode()) > _LONGEST_LEVEL:
        return f"{level[:64]}%%{hashlib.sha256(encoded).hexdigest()[:16]}"
    return level


def check_text(text: str) -> str:
    if found := re.search(f"[{_FORBIDDEN}]", text):
        raise ValueError(f"MQTT allows no control characters or non-characters; remove U+{ord(found[0]):04X}")
    return text


def _check_topic(topic: str) -> str:
    if not topic.strip("/") or topic.startswith("$") or re.search("[+#]", topic):
        raise ValueError("a topic can't be empty, start with $, or hold + or #; rename it")
    if topic.rstrip("/").count("/") >= _DEEPEST_ROOT:
        raise ValueError(f"a topic can't have more than {_DEEPEST_ROOT} levels; shorten it")
    return check_text(topic).rstrip("/")


Topic = Annotated[str, Field(max_length=1024), AfterValidator(_check_topic)]
