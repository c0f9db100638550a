"""USB and other Video4Linux cameras."""

from __future__ import annotations

import errno
import fcntl
import os
import re
import select
import struct
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from pydantic import Field

from edgeinfer.api import Captures, InputError, Source
from edgeinfer_plugins.sources.live import LiveOptions, read_live

_VIDIOC_QUERYCAP = 0x80685600
_CAPABILITY = struct.Struct("16s32s32sIII12x")
_CAN_CAPTURE = 0x1 | 0x1000  # In one plane, or in several.
_POLL_MILLISECONDS = 250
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
    uri: str = Field(description="/dev/video0, or better a link in /dev/v4l/by-id or /dev/v4l/by-path.")
    size: str | None = Field(default=None, pattern=r"^\d+x\d+$", description="Such as 1280x720. Default: the camera's.")
    frame_rate: float | None = Field(default=None, gt=0, description="Asked of the camera, unlike `fps`.")
    pixel_format: str | None = Field(default=None, description="Such as mjpeg or yuyv422.")


class Camera(NamedTuple):
    name: str
    captures: bool


class V4l2(Source):
    name = "v4l2"
    Options = V4l2Options
    live = endless = True

    def __init__(self, options: V4l2Options) -> None:
        self._options = options

    @classmethod
    def handles(cls, uri: str) -> bool:
        return bool(re.match(r"/dev/(video|v4l/)", uri))

    @classmethod
    def discover(cls) -> Mapping[str, str]:
        stable = {link.resolve(): link for kind in ("path", "id") for link in Path(f"/dev/v4l/by-{kind}").glob("*")}
        found = {}
        for device in sorted(Path("/dev").glob("video*")):
            try:
                camera = identify(str(device))
                if camera.captures:
                    found[str(stable.get(device, device))] = camera.name
            except InputError as error:
                found[str(device)] = str(error)
        return found

    def captures(self, stop: Event) -> Captures:
        import av

        options = self._options
        started = time.monotonic()
        if not identify(options.uri).captures:
            raise InputError(f"{options.uri} gives no pictures; `edgeinfer doctor` lists the devices that do")
        asked = {"video_size": options.size, "framerate": options.frame_rate, "input_format": options.pixel_format}
        settings = {key: str(value) for key, value in asked.items() if value} | {"fpsprobesize": "0"}
        try:
            with av.open(options.uri, format="v4l2", container_options=settings) as container:
                yield from read_live(container, _packets(container, options.uri), options, started, stop)
        except av.FFmpegError as error:
            raise _explain(options.uri, error.errno, error.strerror) from None


def _packets(container: Any, device: str) -> Iterator[Any]:
    import av

    # FFmpeg's read of a camera has no time-out, so we wait on its descriptor ourselves.
    ready = select.poll()
    for link in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if link.samefile(device):
                ready.register(int(link.name), select.POLLIN)
    for packet in container.demux():
        # A raw frame points into the driver's buffers, which go when the device is closed. A damaged one comes
        # as an empty packet, which a decoder would take for the end.
        own = av.Packet(packet.size) if packet.size else None
        if own is not None:
            own.update(packet)
            own.stream = packet.stream
        del packet
        yield own
        while not ready.poll(_POLL_MILLISECONDS):
            yield None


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
