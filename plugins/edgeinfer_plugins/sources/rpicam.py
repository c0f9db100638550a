"""Raspberry Pi ribbon cameras, through `rpicam-vid`. In a process of its own, libcamera can't crash ours."""

from __future__ import annotations

import os
import re
import select
import shutil
import subprocess
from threading import Event

from pydantic import Field

from edgeinfer.api import Captures, InputError, Source
from edgeinfer_plugins.sources.jpeg_splitter import JpegSplitter
from edgeinfer_plugins.sources.live import POLL_SECONDS, Deadline, Deadlines, read_stills

_PROGRAMS = ("rpicam-vid", "libcamera-vid")
_FIX = "check the camera's ribbon cable, and try `rpicam-hello --list-cameras`"


class RpiCamOptions(Deadlines):
    uri: str = Field(
        pattern=r"^rpicam://\d+$", description="The camera's number as an address: rpicam://0 is the first camera."
    )
    size: str = Field(
        default="1280x720",
        pattern=r"^\d+x\d+$",
        description="The resolution to request from the camera, as WIDTHxHEIGHT.",
    )
    frame_rate: float = Field(
        default=15,
        gt=0,
        description="The frames a second to request from the camera. `fps` only limits how many are processed.",
    )
    arguments: list[str] = Field(
        default=[], description="Extra command-line arguments for rpicam-vid, such as [--rotation, 180]."
    )


class RpiCam(Source):
    name = "rpicam"
    Options = RpiCamOptions
    live = endless = True

    def __init__(self, options: RpiCamOptions) -> None:
        self._options = options
        self.stall_timeout = options.stall_timeout

    @classmethod
    def handles(cls, uri: str) -> bool:
        return uri.startswith("rpicam:")

    def captures(self, stop: Event) -> Captures:
        pipe = subprocess.PIPE
        with subprocess.Popen(self._command(), stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe) as process:
            try:
                yield from self._read(process, stop)
            finally:
                process.kill()

    def _command(self) -> list[str]:
        options = self._options
        program = next(filter(None, map(shutil.which, _PROGRAMS)), None)
        if program is None:
            raise InputError("rpicam-vid is not installed; run `sudo apt install rpicam-apps-lite`")
        width, height = options.size.split("x")
        # JPEG says its own size and colours, where raw frames have a padding that differs between boards.
        return [
            *(program, "--camera", options.uri.removeprefix("rpicam://"), "--timeout", "0", "--nopreview", "--flush"),
            *("--codec", "mjpeg", "--quality", "85", "--width", width, "--height", height),
            *("--framerate", f"{options.frame_rate:g}", *options.arguments, "--output", "-"),
        ]

    def _read(self, process: subprocess.Popen[bytes], stop: Event) -> Captures:
        assert process.stdout
        assert process.stderr
        pictures, log = process.stdout.fileno(), process.stderr.fileno()
        splitter, deadline, said = JpegSplitter(), Deadline(self._options, _FIX), b""
        open_pipes = {pictures, log}
        while open_pipes and not stop.is_set():
            for pipe in select.select(open_pipes, [], [], POLL_SECONDS)[0]:
                if not (data := os.read(pipe, 1 << 20)):
                    open_pipes.remove(pipe)
                elif pipe == log:
                    said = (said + data)[-2000:]
                else:
                    deadline.note_data()
                    yield from read_stills(splitter.feed(data), deadline)
            deadline.check()
        if not stop.is_set():
            errors = re.findall(r"ERROR:?[ *]*(.*?)[ *]*$", said.decode(errors="replace"), re.MULTILINE)
            raise InputError(
                f"rpicam-vid stopped: {errors[-1] if errors else 'no reason given'}; try `rpicam-hello --list-cameras`"
            )
