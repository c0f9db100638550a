"""The routes for an event's picture and clip, and for the history."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import cast

from edgeinfer.api import EdgeInferError
from edgeinfer.daemon.history.formats import csv_lines, json_lines
from edgeinfer.daemon.history.reading import Period, Query, read_history
from edgeinfer.daemon.pipeline import Pipeline
from edgeinfer.webserver.background import SharedCalls, in_thread
from edgeinfer.webserver.replies import BUSY, Reply

_MOST_PERIODS = {"minute": 180, "hour": 24 * 31, "day": 366}
_READING_SECONDS = 30


class Evidence:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._readings: SharedCalls[Reply] = SharedCalls()
        self._turn_to_read = asyncio.Lock()

    def picture(self, event_id: str) -> Reply:
        jpeg = next(
            (jpeg for event, jpeg in self._pipeline.publisher.recent.entries() if event["id"] == event_id), None
        )
        return Reply(200, "image/jpeg", jpeg) if jpeg else Reply.text(404, "No recent event has such a picture.")

    async def clip(self, event_id: str, wanted: str | None) -> Reply:
        """A clip is looked up by its event's id, so that no request names a path."""
        events = (event for event, _ in self._pipeline.publisher.recent.entries())
        path = next((each.get("clip") for each in events if each["id"] == event_id), None)
        if not (isinstance(path, str) and path.endswith(".mp4")):
            return Reply.text(404, "No recent event has such a clip.")
        try:
            return await in_thread(lambda: Reply.of_file(Path(path), "video/mp4", wanted))
        except OSError:
            return Reply.text(404, "That clip isn't written yet, or has been deleted.")

    async def history(self, query: Mapping[str, str], *, as_csv: bool) -> Reply:
        by, last = query.get("by", "hour"), query.get("last", "24")
        if not (by in _MOST_PERIODS and last.isdecimal() and 0 < int(last[:9]) <= _MOST_PERIODS[by]):
            limits = ", ".join(f"{most} by {period}" for period, most in _MOST_PERIODS.items())
            return Reply.text(400, f"Give by=minute, hour or day, and last=N: at most {limits}.")
        asked = Query(cast(Period, by), last=int(last))

        async def read() -> Reply:
            async with self._turn_to_read:
                return await in_thread(lambda: self._read(asked, as_csv))

        return await self._readings.result((by, asked.last, as_csv), read, _READING_SECONDS) or BUSY

    def _read(self, query: Query, as_csv: bool) -> Reply:
        periods = read_history(self._pipeline.setup.plan.state_dir, self._pipeline.history.unwritten(), query)
        try:
            body = "".join((csv_lines if as_csv else json_lines)(periods)).encode()
        except EdgeInferError as error:
            return Reply.text(503, str(error))
        if as_csv:
            return Reply(
                200, "text/csv; charset=utf-8", body, {"Content-Disposition": 'attachment; filename="history.csv"'}
            )
        return Reply(200, "application/x-ndjson", body)
