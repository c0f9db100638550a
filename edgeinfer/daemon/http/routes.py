"""What each address answers."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from urllib.parse import SplitResult, parse_qsl, urlsplit

from tornado.routing import AnyMatches, Rule

from edgeinfer.api import Json
from edgeinfer.config.sections import HttpKeys
from edgeinfer.daemon.delivery.publisher import layout_of
from edgeinfer.daemon.http.access import Access
from edgeinfer.daemon.http.evidence import Evidence
from edgeinfer.daemon.http.overview import overview
from edgeinfer.daemon.http.snapshots import NO_PICTURE, Snapshots
from edgeinfer.daemon.pipeline import Pipeline
from edgeinfer.runtime.outcomes import encode
from edgeinfer.webserver.background import SharedCalls, in_thread
from edgeinfer.webserver.handler import Handler
from edgeinfer.webserver.replies import Reply

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    **{
        f"/{name}.js": (f"{name}.js", "text/javascript")
        for name in ("page", "camera", "chart", "dom", "events", "sketch")
    },
}
_SLOW = ("/snapshot", "/clip", "/history", "/history.csv")
_JSON = "application/json"
_REPORT_SECONDS = 3
_STUCK = "the daemon doesn't answer; see its log, and restart it if this lasts"


class Routes:
    def __init__(self, keys: HttpKeys, pipeline: Pipeline, health: Callable[[], Json]) -> None:
        self._pipeline, self._health = pipeline, health
        self._access = Access(keys)
        self._snapshots = Snapshots(pipeline.scenes)
        self._evidence = Evidence(pipeline)
        self._reports = {"/healthz": self._healthz, "/metrics": self._metrics, "/overview": self._overview}
        self._reporting: SharedCalls[Reply] = SharedCalls()
        self._files = {
            path: Reply(200, f"{kind}; charset=utf-8", (Path(__file__).with_name("page") / name).read_bytes())
            for path, (name, kind) in _FILES.items()
        }

    def rules(self) -> list[Rule]:
        return [Rule(AnyMatches(), _PageHandler, {"routes": self})]

    async def get(self, address: SplitResult, headers: Mapping[str, str]) -> Reply:
        path, query = address.path, dict(parse_qsl(address.query))
        if reply := self._access.intercept(address, headers) or self._files.get(path):
            return reply
        if report := self._reports.get(path):
            # Health asks plugins and takes locks, so it may be held up.
            reply = await self._reporting.result(path, lambda: in_thread(report), _REPORT_SECONDS)
            return reply or Reply(503, _JSON, encode({"ok": False, "state": "frozen", "problems": [_STUCK]}))
        if path == "/picture":
            return self._evidence.picture(query.get("event", ""))
        if path == "/clip":
            return await self._evidence.clip(query.get("event", ""), headers.get("Range"))
        if path in ("/history", "/history.csv"):
            return await self._evidence.history(query, as_csv=path != "/history")
        if path not in ("/record", "/snapshot"):
            return Reply.text(404, "There are /, /healthz, /metrics, /history, /record and /snapshot.")
        sources, scenes = self._pipeline.setup.sources, self._pipeline.scenes
        source = query.get("source", next(iter(sources)))
        if source not in sources:
            return Reply.text(404, f"There is no such source. Choose from: {', '.join(sources)}")
        if path == "/record":
            return Reply(200, _JSON, record) if (record := scenes.records.get(source)) else NO_PICTURE
        if source not in scenes.latest:
            return NO_PICTURE
        return await self._snapshots.get(source, query.get("width", ""), query.get("after"))

    def _healthz(self) -> Reply:
        health = self._health()
        return Reply(200 if health["ok"] else 503, _JSON, encode(health))

    def _metrics(self) -> Reply:
        from edgeinfer.daemon.http.metrics import CONTENT_TYPE, metrics

        pipeline = self._pipeline
        return Reply(200, CONTENT_TYPE, metrics(self._health(), layout_of(pipeline.setup), pipeline.publisher.states))

    def _overview(self) -> Reply:
        return Reply(200, _JSON, encode(overview(self._pipeline, self._health())))


class _PageHandler(Handler):
    def initialize(self, routes: Routes) -> None:
        self._routes = routes

    async def get(self) -> None:
        try:
            address = urlsplit(re.sub("^/+", "/", self.request.uri or ""))
        except ValueError:
            self.send_error(400)
        else:
            await self.respond(lambda: self._routes.get(address, self.request.headers), is_slow=address.path in _SLOW)

    head = get

    def error_reply(self, status: int) -> Reply:
        return Reply.text(501, "Only GET and HEAD are answered.") if status == 405 else super().error_reply(status)
