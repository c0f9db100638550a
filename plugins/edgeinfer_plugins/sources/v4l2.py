"""USB and other Video4Linux cameras."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import select
import struct
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from pydantic import Field

from edgeinfer.api import Captures, InputError, Source
from edgeinfer_plugins.background import in_background
from edgeinfer_plugins.sources.live import POLL_SECONDS, Deadline, LiveOptions, read_live

_VIDIOC_QUERYCAP = 0x80685600
_CAPABILITY = struct.Struct("16s32s32sIII12x")
_CAN_CAPTURE = 0x1 | 0x1000  # In one plane, or in several.
_IDENTIFY_SECONDS = 5
_REPLUG = "unplug the camera and plug it in again, and check its cable and power"
_RAW_SENSOR_DRIVERS = ("unicam", "rp1-cfe")
_FIXES = {
    errno.ENOENT: "plug the camera in; `edgeinfer doctor` lists the cameras",
    errno.ENODEV: "plug the camera in again",
    errno.EACCES: "join the video group; a systemd unit needs SupplementaryGroups=video",
    errno.EPERM: "a systemd unit needs DeviceAllow=char-video4linux, and no PrivateDevices=",
    errno.EBUSY: "stop the program that is using it",
    errno.ENOTTY: "this is not a camera; `edgeinfer doctor` lists the cameras",
}


class V4l2Options(LiveOptions):
    uri: str = Field(
        description="The camera's device, such as /dev/video0. Prefer a link in /dev/v4l/by-id or /dev/v4l/by-path, "
        "whose name doesn't change."
    )
    size: str | None = Field(
        default=None,
        pattern=r"^\d+x\d+$",
        description="The resolution to request from the camera, such as 1280x720. Default: the camera's own setting.",
    )
    frame_rate: float | None = Field(
        default=None,
        gt=0,
        description="The frames a second to request from the camera. `fps` only limits how many are processed.",
    )
    pixel_format: str | None = Field(
        default=None, description="The pixel format to request from the camera, such as mjpeg or yuyv422."
    )


class Camera(NamedTuple):
    name: str
    captures: bool


class V4l2(Source):
    name = "v4l2"
    Options = V4l2Options
    live = endless = True

    def __init__(self, options: V4l2Options) -> None:
        self._options = options
        self.stall_timeout = options.stall_timeout
        self._opening: Future[Any] | None = None

    @classmethod
    def handles(cls, uri: str) -> bool:
        return bool(re.match(r"/dev/(video|v4l/)", uri))

    @classmethod
    def discover(cls) -> Mapping[str, str]:
        stable = {link.resolve(): link for kind in ("path", "id") for link in Path(f"/dev/v4l/by-{kind}").glob("*")}
        found = {}
        for device in sorted(Path("/dev").glob("video*")):
            try:
                asking = in_background(partial(identify, str(device)), "v4l2")
                if not wait([asking], _IDENTIFY_SECONDS).done:
                    raise InputError(f"its driver doesn't answer; {_REPLUG}")
                if (camera := asking.result()).captures:
                    found[str(stable.get(device, device))] = camera.name
            except InputError as error:
                found[str(device)] = str(error)
        return found

    def captures(self, stop: Event) -> Captures:
        import av

        options, deadline = self._options, Deadline(self._options, _REPLUG)
        try:
            if container := self._wait_for_opening(deadline, stop):
                with container:
                    yield from read_live(container, _packets(container, options.uri), options, deadline, stop, self)
        except av.FFmpegError as error:
            raise _explain(options.uri, error.errno, error.strerror) from None

    def _wait_for_opening(self, deadline: Deadline, stop: Event) -> Any:
        """A call that blocks in a driver can't be ended. The next attempt waits for it, so threads don't pile up."""
        opening = self._opening = self._opening or in_background(self._open, "v4l2")
        while not wait([opening], POLL_SECONDS).done:
            if stop.is_set():
                self._opening = None
                opening.add_done_callback(lambda late: late.exception() or late.result().close())
                return None
            if deadline.seconds_left() <= 0:
                seconds = self._options.first_frame_timeout
                raise InputError(
                    f"{self._options.uri} didn't open within {seconds:g} s (first_frame_timeout); {_REPLUG}"
                )
        self._opening = None
        return opening.result()

    def _open(self) -> Any:
        import av

        options = self._options
        if not identify(options.uri).captures:
            raise InputError(f"{options.uri} gives no pictures; `edgeinfer doctor` lists the devices that do")
        asked = {"video_size": options.size, "framerate": options.frame_rate, "input_format": options.pixel_format}
        settings = {key: str(value) for key, value in asked.items() if value} | {"fpsprobesize": "0"}
        return av.open(options.uri, format="v4l2", container_options=settings)


def _packets(container: Any, device: str) -> Iterator[Any]:
    import av

    # FFmpeg's read of a camera has no time-out, so we wait on its descriptor ourselves.
    ready = select.poll()
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if link.samefile(device):
                ready.register(int(link.name), select.POLLIN)

    def until_ready() -> Iterator[None]:
        while not ready.poll(POLL_SECONDS * 1000):
            yield None

    yield from until_ready()
    for packet in container.demux():
        # A raw frame points into the driver's buffers, which go when the device is closed. A damaged one comes
        # as an empty packet, which a decoder would take for the end.
        own = av.Packet(packet.size) if packet.size else None
        if own is not None:
            own.update(packet)
            own.stream = packet.stream
        del packet
        yield own
        yield from until_ready()


def identify(device: str) -> Camera:
    try:
        descriptor = os.open(device, os.O_RDWR | os.O_NONBLOCK)
        try:
            answer = fcntl.ioctl(descriptor, _VIDIOC_QUERYCAP, bytes(_CAPABILITY.size))
        finally:
            os.close(descriptor)
    except OSError as error:
        raise _explain(device, error.errno, error.strerror) from None
    *texts, _version, overall, own = _CAPABILITY.unpack(answer)
    driver, name, _bus = (text.rstrip(b"\0").decode(errors="replace") for text in texts)
    if driver in _RAW_SENSOR_DRIVERS:
        raise InputError(
            f"{device} is a Raspberry Pi ribbon camera, which gives pictures only through libcamera; "
            "use the address rpicam://0"
        )
    return Camera(name, bool((own or overall) & _CAN_CAPTURE))


def _explain(device: str, number: int | None, reason: str | None) -> InputError:
    return InputError(f"{device}: {reason}; {_FIXES.get(number or 0, 'check size, frame_rate and pixel_format')}")
