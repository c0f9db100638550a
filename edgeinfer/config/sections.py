"""The keys that the host reads. Every other key of a source, node or sink belongs to its plugin."""

from __future__ import annotations

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, ByteSize, Field, SecretStr, model_validator

from edgeinfer.api import LocalPath, OneOrMore, PluginOptions, Seconds

VERSION = 1
ALL_CLASSES = "all"


def _check_version(number: int) -> int:
    if number != VERSION:
        raise ValueError(f"this edgeinfer reads version {VERSION} only; upgrade it, or set version to {VERSION}")
    return number


def check_name(name: str) -> str:
    if not name.strip() or len(name) > 64 or re.search(r"[\x00-\x1f\x7f-\x9f]", name):
        raise ValueError("a name needs 1 to 64 characters, and no control characters; rename it")
    return name


def _check_listen(address: str) -> str:
    found = re.fullmatch(r"(?:(\[[0-9a-fA-F:.]+\]|[\w.-]*):)?(\d{1,5})", address)
    if not (found and 0 < int(found[2]) < 1 << 16):
        raise ValueError("expected ADDRESS:PORT, such as 127.0.0.1:8480")
    return f"{found[1] or '127.0.0.1'}:{found[2]}"


def split_listen(address: str) -> tuple[str, int]:
    """Raises `ValueError`."""
    host, _, port = _check_listen(address).rpartition(":")
    return host.strip("[]"), int(port)


def _check_history_size(size: ByteSize) -> ByteSize:
    if 0 < size < 1_000_000:
        raise ValueError("give at least 1MB, or 0 to keep no history")
    return size


def _read_start(value: Any) -> Any:
    try:
        return value if isinstance(value, datetime) else read_time(str(value))
    except ValueError:
        raise ValueError("expected a date and time, such as 2027-01-05 08:00, or 2027-01-05T07:00Z in UTC") from None


def read_time(text: str) -> datetime:
    """ISO 8601, in local time unless it says otherwise. Raises `ValueError`."""
    moment = datetime.fromisoformat(re.sub("Z$", "+00:00", text.strip()))
    if not 1971 <= moment.year <= 9000:
        raise ValueError(text)
    return moment.astimezone()


class HttpKeys(PluginOptions):
    listen: Annotated[str, AfterValidator(_check_listen)] = Field(
        default="127.0.0.1:8480", description="Where to listen, as ADDRESS:PORT."
    )
    token: Annotated[SecretStr, Field(min_length=12)] | None = Field(
        default=None, description="At least 12 characters. Needed on any address but loopback."
    )
    hosts: OneOrMore[str] | None = Field(default=None, description="Other names by which the page is reached.")

    @model_validator(mode="after")
    def _others_need_a_token(self) -> HttpKeys:
        if not (self.token or re.fullmatch(r"localhost|127(\.\d+){3}|::1", self.address[0])):
            raise ValueError("others could see the cameras at this address; add a `token`, or listen on 127.0.0.1")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return split_listen(self.listen)


class TopLevel(PluginOptions):
    version: Annotated[int, AfterValidator(_check_version)] = Field(
        default=VERSION, description="The version of the config's format."
    )
    device_id: Annotated[str, AfterValidator(check_name)] | None = Field(
        default=None, description="Default: the host's name, and a hash of the board's identity and the config's path."
    )
    state_dir: LocalPath | None = Field(
        default=None, description="Default: systemd's StateDirectory, else an XDG folder."
    )
    workers: Annotated[int, Field(ge=1, le=64)] | None = Field(
        default=None, description="Frames in progress at once. Default: 1 for one live source, else one for each core."
    )
    hang_timeout: Seconds = Field(default=30, description="Seconds on one frame after which an engine counts as hung.")
    history_size: Annotated[ByteSize, AfterValidator(_check_history_size)] = Field(
        default=ByteSize(160 << 20), description="The most disk space for the history. 0 keeps no history."
    )
    sources: dict[str, Any] = Field(min_length=1, description="Cameras and files, by name.")
    graph: dict[str, Any] = Field(min_length=1, description="Models and other nodes, by name.")
    sinks: dict[str, Any] = Field(
        default={"console": {"type": "stdout"}}, min_length=1, description="Where results go, by name."
    )
    http: HttpKeys | None = Field(default=None, description="Serve the live page, /healthz and /metrics.")


class SourceKeys(PluginOptions):
    type: str | None = Field(default=None, description="The source plugin. Optional if `uri` implies it.")
    fps: Annotated[float, Field(gt=0)] | None = Field(
        default=None, description="Process at most this many frames a second."
    )
    start: Annotated[datetime, BeforeValidator(_read_start)] | None = Field(
        default=None, description="When a recording began, such as 2027-01-05 08:00. Its frames are dated from then."
    )


class NodeKeys(PluginOptions):
    type: str | None = Field(default=None, description="The node plugin. Optional for a model.")
    input: OneOrMore[str] | None = Field(default=None, description="Sources or nodes. Default: every source.")
    sources: OneOrMore[str] | None = Field(default=None, description="Serve only these sources.")
    publish: bool | None = Field(default=None, description="Whether the node has a key of its own in the record.")


class ModelKeys(NodeKeys):
    model: str = Field(min_length=1, description="A file, an OpenVINO folder, a bundle, a name or an hf:// address.")
    of: OneOrMore[str] | None = Field(default=None, description="Run on the crops of these classes, or of `all`.")


class SinkKeys(PluginOptions):
    type: str | None = Field(default=None, description="The sink plugin. Optional if `uri` implies it.")
    publish: Literal["all", "changes", "events"] = Field(
        default="all", description="Every record, those in which a count or a class has changed, or only events."
    )
    nodes: OneOrMore[str] | None = Field(default=None, description="Only the results and events of these nodes.")
    events: OneOrMore[str] | None = Field(default=None, description="Only these types of event, and their records.")
    spool_size: Annotated[ByteSize, Field(ge=1 << 16)] = Field(
        default=ByteSize(256 << 20), description="The most disk space for undelivered messages, such as 50MB."
    )
