"""What each address answers. No request names a file or a URL: a picture is only ever its bytes."""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import unquote

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from tornado.routing import AnyMatches, Rule

from edgeinfer.api import Detections, suggest
from edgeinfer.documents.text import utf8_safe
from edgeinfer.rendering.scenes import Scene
from edgeinfer.runtime.records import Record
from edgeinfer.serving import deepstack
from edgeinfer.serving.access import Access
from edgeinfer.serving.models import ServedModel
from edgeinfer.serving.openapi import description
from edgeinfer.serving.pool import Job, Pool
from edgeinfer.serving.refusals import JSON, RefusalError, json_reply
from edgeinfer.serving.uploads import Held, Request, UploadHandler
from edgeinfer.webserver.replies import Reply

_FILES = {
    "/": ("page.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_STATUS = re.compile(r"/v1(/server)?/status/(ping|version|updateavailable)")
_DETECTION = re.compile(r"/v1/vision/(?:detection|custom/([^/]+))")
_DRAWN_WIDTH = 1600


class Routes:
    def __init__(self, models: Mapping[str, ServedModel], pool: Pool, access: Access) -> None:
        self._models, self._pool, self._access = models, pool, access
        self._detectors = {name: each for name, each in models.items() if each.shared.kind == Detections.kind}
        self._public = {"/openapi.json": json_reply(description())} | {
            path: Reply(200, f"{kind}; charset=utf-8", (Path(__file__).with_name("page") / name).read_bytes())
            for path, (name, kind) in _FILES.items()
        }
        self._metrics = metrics = CollectorRegistry()
        self._answers = Counter("edgeinfer_answers", "Replies, by HTTP status.", ["status"], registry=metrics)
        self._seconds = Histogram(
            "edgeinfer_answer_seconds",
            "Time to answer a picture, including the wait in the queue.",
            ["model"],
            registry=metrics,
        )
        Gauge("edgeinfer_waiting", "Pictures in the queue.", registry=metrics).set_function(lambda: pool.waiting)
        Gauge("edgeinfer_healthy", "1 if nothing is wrong.", registry=metrics).set_function(lambda: not pool.problems())

    def rules(self) -> list[Rule]:
        given = {"answer": self._answer, "count": lambda status: self._answers.labels(status).inc(), "held": Held()}
        return [Rule(AnyMatches(), UploadHandler, given)]

    async def _answer(self, request: Request) -> Reply:
        path = re.sub("/+", "/", request.path).rstrip("/") or "/"  # Clients join a base and a route carelessly.
        self._access.check_host(request)
        if reply := self._with_no_key(path):
            return reply
        self._access.check_key(request)
        if path == "/metrics":
            return Reply(200, CONTENT_TYPE_LATEST, generate_latest(self._metrics))
        if path == "/models":
            return json_reply({"models": [each.summary() for each in self._models.values()]})
        if path == "/v1/vision/custom/list":
            return json_reply({"success": True, "models": list(self._detectors)})
        if path in ("/predict", "/draw"):
            model = _named(request.fields.get("model"), self._models, "model")
            reply_to = _record_reply if path == "/predict" else _drawn_reply
            return await self._ask(model, request, _score_in(request, "threshold"), reply_to)
        if found := _DETECTION.fullmatch(path):
            model = _named(found[1] and unquote(found[1]), self._detectors, "detector")
            scores = _score_in(request, "min_confidence"), model.threshold, deepstack.MIN_CONFIDENCE
            threshold = next(each for each in scores if each is not None)
            return await self._ask(model, request, threshold, partial(deepstack.detection_reply, fields=request.fields))
        raise RefusalError(404, "there is no such address; /openapi.json lists them")

    def _with_no_key(self, path: str) -> Reply | None:
        if path == "/healthz":
            problems = self._pool.problems()
            return json_reply({"ok": not problems, "problems": problems}, 503 if problems else 200)
        return json_reply(deepstack.STATUS) if _STATUS.fullmatch(path) else self._public.get(path)

    async def _ask(
        self, model: ServedModel, request: Request, threshold: float | None, reply_to: Callable[[Record], Reply]
    ) -> Reply:
        if request.method != "POST":
            raise RefusalError(405, "POST a picture to this address")
        if request.picture is None:
            raise RefusalError(400, "there is no picture; send its bytes as the body, or as the form's file `image`")
        started = time.monotonic()
        reply = await asyncio.wrap_future(self._pool.submit(Job(model, request.picture, threshold, reply_to)))
        if reply.status == 200:
            self._seconds.labels(utf8_safe(model.name)).observe(time.monotonic() - started)
        return reply


def _named(name: str | None, models: Mapping[str, ServedModel], what: str) -> ServedModel:
    """By default the first."""
    if not models:
        raise RefusalError(404, "no model here gives boxes; use /predict")
    if name and name not in models:
        raise RefusalError(404, f"there is no {what} called {name[:100]}; {suggest(name[:100], models)}")
    return models[name or next(iter(models))]


def _score_in(request: Request, field: str) -> float | None:
    if not (text := request.fields.get(field)):
        return None
    with suppress(ValueError):
        if 0 <= (score := float(text.replace(",", "."))) <= 1:  # A client on Windows may write its own decimal mark.
            return score
    raise RefusalError(400, f"{field}: expected a number from 0 to 1")


def _record_reply(record: Record) -> Reply:
    return Reply(200, JSON, record.line)


def _drawn_reply(record: Record) -> Reply:
    return Reply(200, "image/jpeg", Scene.of(record.outcome).jpeg(_DRAWN_WIDTH))
