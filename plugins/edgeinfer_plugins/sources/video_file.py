"""Reading one video file. Imported only when there is one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av

from edgeinfer.api import Capture, Damage, InputError
from edgeinfer.vision import ValueRange
from edgeinfer_plugins.sources.idling import IdlingDecoder
from edgeinfer_plugins.sources.tap import Host, Tap
from edgeinfer_plugins.sources.video_decoder import VideoDecoder, open_container

# FFmpeg also takes playlists, which open other files and addresses, and shows text files as video.
_ONLY_VIDEO = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,mpegvideo,flv,asf,ogg,dhav,yuv4mpegpipe,h264,hevc,m4v,"
    "mjpeg,jpeg_pipe,mpjpeg,ivf,mxf,nut",
    "protocol_whitelist": "file",
}
_MISSING_SECONDS = 1.0


def read_video(
    file: str, threads: int, value_range: ValueRange = None, host: Host | None = None
) -> Iterator[Capture | Damage]:
    try:
        with _open(file) as container:
            decoder = IdlingDecoder(
                VideoDecoder(container, threads, value_range), lambda: host.stillness if host else None
            )
            yield from _captures(container, file, decoder, Tap(host, decoder.stream, file))
    except av.FFmpegError as error:
        reason = f"this is not a picture or video that can be read ({error.strerror}); is it whole?"
        yield Capture.unreadable(file, reason)
    except InputError as error:
        yield Capture.unreadable(file, str(error))


def count_frames(file: str) -> int | None:
    try:
        with _open(file) as container:
            return VideoDecoder(container, 1).stream.frames or None
    except (av.FFmpegError, InputError):
        return None


def can_open(file: str) -> bool:
    try:
        _open(file).close()
    except av.FFmpegError:
        return False
    return True


def _open(file: str) -> Any:
    # An absolute path, because FFmpeg takes `12:30.mp4` for an address.
    return open_container(str(Path(file).absolute()), _ONLY_VIDEO)


def _captures(container: Any, file: str, decoder: IdlingDecoder, tap: Tap) -> Iterator[Capture | Damage]:
    stream = decoder.stream
    interval = 1 / float(stream.guessed_rate or 25)
    origin, offset, packets, last_duration = None, -interval, 0, interval
    for packet in container.demux(stream):
        packets += packet.size > 0
        last_duration = float(packet.duration * stream.time_base) if packet.duration else last_duration
        stamped = offset if origin is None or packet.pts is None else float(packet.pts * stream.time_base) - origin
        tap.offer(packet, max(stamped, offset))
        for decoded in decoder.decode(packet):
            if isinstance(decoded, Damage):
                yield Damage(f"{file}: {decoded.reason} after {max(offset, 0):.1f} s")
                continue
            picture, seconds, undecoded, _ = decoded
            offset += undecoded * interval * (seconds is None)
            # Time stamps may be missing, or start again where two recordings were joined.
            if seconds is not None and (origin is None or seconds - origin <= offset):
                origin = seconds - offset - interval
            offset = offset + interval if seconds is None or origin is None else seconds - origin
            yield Capture(picture, file, offset, undecoded=undecoded)
    if offset < 0:
        raise InputError("it holds no frame that can be decoded; is it whole?")
    stated = float((stream.duration or 0) * stream.time_base) if packets < stream.frames else _tagged_duration(stream)
    if stated - max(origin or 0, 0) - offset - last_duration > _MISSING_SECONDS:
        raise InputError(f"the video ends after {offset + interval:.1f} of its {stated:.1f} s; copy it again")


def _tagged_duration(stream: Any) -> float:
    """Matroska counts no frames, and says in a tag when the last one ends."""
    found = re.fullmatch(r"(\d+):(\d+):([\d.]+)", stream.metadata.get("DURATION", ""))
    return int(found[1]) * 3600 + int(found[2]) * 60 + float(found[3]) if found else 0
