"""One request to an HTTP address, and the pictures that it gives."""

from __future__ import annotations

from http.client import BadStatusLine, HTTPException
from threading import Event

from edgeinfer.api import Captures, InputError, describe
from edgeinfer_plugins.sources.live import Deadline, read_stills
from edgeinfer_plugins.sources.network.http_client import HttpClient
from edgeinfer_plugins.sources.network.http_media import HttpMedia
from edgeinfer_plugins.sources.network.http_response import StoppedError
from edgeinfer_plugins.sources.network.options import StreamOptions
from edgeinfer_plugins.sources.tap import Host


class HttpCamera:
    """Reads MJPEG and snapshots itself, because FFmpeg refuses what many boards send. Other media go to FFmpeg."""

    def __init__(self, options: StreamOptions) -> None:
        self._options = options
        self._client = HttpClient(options)
        self.gives_snapshots = False

    def captures(self, deadline: Deadline, stop: Event, host: Host) -> Captures:
        try:
            yield from self._read(deadline, stop, host)
        except StoppedError:
            return
        except (OSError, HTTPException) as error:
            raise InputError(f"{describe(error)}; check the camera") from None

    def _read(self, deadline: Deadline, stop: Event, host: Host) -> Captures:
        self.gives_snapshots = False
        try:
            with self._client.get(deadline, stop) as response:
                if response.is_multipart:  # A snapshot has answered only when it is whole.
                    deadline.note_answer()
                media = HttpMedia(response)
                if media.has_pictures:
                    yield from read_stills(media.pictures(), deadline, self._options.value_range)
                    self.gives_snapshots = media.is_snapshot
                    return
                if media.is_live_video:  # Its server may take only one client, so it is not called twice.
                    from edgeinfer_plugins.sources.network.ffmpeg_input import read_pieces

                    deadline.note_answer()
                    yield from read_pieces(media.pieces(), self._options, deadline, stop, host)
                    return
        except BadStatusLine as error:  # FFmpeg takes more than HTTP, such as `ICY 200 OK`.
            if isinstance(error, ConnectionError):
                raise
        from edgeinfer_plugins.sources.network.ffmpeg_input import read_address

        yield from read_address(self._options, deadline, stop, host)
