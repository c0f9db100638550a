"""The daemon's main thread: signals, loading and reloading, supervision and health."""

from __future__ import annotations

import logging
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, BinaryIO

import edgeinfer
from edgeinfer.api import DeviceUnavailableError, Json, Message, RefusedError, describe
from edgeinfer.config.plan import Plan
from edgeinfer.config.reader import read_config
from edgeinfer.daemon.health import FAILING_DISK, log_new_stalls, scrubbed, stall
from edgeinfer.daemon.heap import release_memory
from edgeinfer.daemon.http.listener import Listener
from edgeinfer.daemon.pipeline import Pipeline
from edgeinfer.daemon.setup import DaemonSetup, prepare
from edgeinfer.daemon.state import last_good
from edgeinfer.daemon.state.lock import locked
from edgeinfer.daemon.status_socket import serving
from edgeinfer.daemon.systemd import Notifier
from edgeinfer.logs import Scrubber
from edgeinfer.registry import Registry
from edgeinfer.runtime.outcomes import encode
from edgeinfer.runtime.records import timestamp
from edgeinfer.stalls import StallTimer

if TYPE_CHECKING:
    from edgeinfer.rendering.recording import Recording

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_ENDING_TICK_SECONDS = 0.02
_TIDY_SECONDS = 60
_STOP_SECONDS = 4.0
_LAST_WRITE_SECONDS = 0.5
_HEALTH_SECONDS = 10
_LONGEST_LOAD_SECONDS = 1800


class Daemon:
    """Loading runs on other threads, so that the main one always answers signals and the watchdog."""

    def __init__(
        self,
        config: Path,
        stdout: BinaryIO,
        scrubber: Scrubber,
        *,
        may_fall_back: bool = False,
        save: Recording | None = None,
    ) -> None:
        self._config, self._stdout, self._scrubber = config, stdout, scrubber
        self._may_fall_back, self._save = may_fall_back, save
        self._page = Listener(self.health)
        self._registry = Registry()
        self._systemd = Notifier()
        self._wakeups: SimpleQueue[None] = SimpleQueue()  # Unlike an Event, safe in a signal handler.
        self._stops: SimpleQueue[None] = SimpleQueue()
        self._stop_asked = self._reload_asked = False
        self._state = "starting"
        self._started = time.monotonic()
        self._pipeline: Pipeline | None = None
        self._reload: Future[DaemonSetup] | None = None
        self._reloads = 0
        self._tidy_at = self._started + _TIDY_SECONDS
        self._loading_since = self._started
        self._last_good = last_good.Keeper()
        self._timer = StallTimer()
        self._config_problem: str | None = None
        self._fault: str | None = None
        self._published: tuple[object, float] = (None, 0.0)
        self._problems: list[str] = []

    def run(self) -> int:
        """Returns the exit code. Raises `EdgeInferError` if it can't start."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._on_signal)
        threading.Thread(target=self._enforce_stop, name="stop", daemon=True).start()
        for plugin, reason in self._registry.broken.items():
            log.warning("the plugin %s failed to load: %s", plugin, reason)
        with ExitStack() as stack:
            stack.enter_context(serving(self._config, self.health))
            loading = self._in_background(self._load_first)
            while not (loading.done() or self._stop_asked):
                self._sleep()
            if self._stop_asked:
                return 0
            setup = loading.result()
            stack.enter_context(locked(setup.plan.state_dir))
            pipeline = Pipeline(setup, self._scrubber, self._wake, self._save)
            stack.callback(self._stop, pipeline)
            stack.callback(self._page.close)
            self._page.tend(pipeline)
            self._pipeline = pipeline
            self._become_ready(is_new=not self._config_problem)
            del loading, setup  # Or these would keep the first models in memory after a reload.
            self._supervise(pipeline)
            ended_by_itself = pipeline.sources_have_ended() and not self._stop_asked
        return int(bool(self._fault or (ended_by_itself and pipeline.lost_anything())))

    def health(self) -> Json:
        parts = self._pipeline.health() if self._pipeline else {"problems": ["the models are still loading"]}
        problems = [*self._own_problems(), *parts.pop("problems")]
        report = {
            "schema": 1,
            "ok": not problems,
            "problems": list(dict.fromkeys(problems)),
            "state": self._state,
            "device_id": self._pipeline.setup.plan.device_id if self._pipeline else None,
            "config": str(self._config.absolute()),
            "state_dir": str(self._pipeline.setup.plan.state_dir.absolute()) if self._pipeline else None,
            "config_error": self._config_problem,
            "reloads": self._reloads,
            "version": edgeinfer.__version__,
            "pid": os.getpid(),
            "time": timestamp(time.time()),
            "uptime_s": round(time.monotonic() - self._started),
        }
        return dict(scrubbed(report | parts, self._scrubber))

    def _own_problems(self) -> Iterator[str]:
        yield from filter(None, [self._fault, self._config_problem, self._page.problem])
        if self._may_fall_back and self._last_good.error:
            yield f"this config can't be kept to fall back on: {self._last_good.error}; {FAILING_DISK}"
        if self._timer.is_stalled:
            yield stall("the daemon's main thread", "nothing reads its log, or a disk hangs; check those")

    def _supervise(self, pipeline: Pipeline) -> None:
        while not (self._stop_asked or pipeline.has_ended()):
            if fault := pipeline.fatal_fault():
                self._fault = fault
                log.critical("%s; stopping, so that the service is restarted", fault)
                return
            self._systemd.alive()
            with self._timer:
                self._tend(pipeline)
            self._sleep(_ENDING_TICK_SECONDS if pipeline.sources_have_ended() else _TICK_SECONDS)
        self._fault = pipeline.fatal_fault()

    def _tend(self, pipeline: Pipeline) -> None:
        if self._reload and self._reload.done():
            self._finish_reload(pipeline)
        if self._reload_asked and not self._reload:
            self._begin_reload(pipeline.setup)
        self._page.tend(pipeline)
        pipeline.tend()
        self._publish_health(pipeline)
        self._last_good.tend(pipeline.setup, pipeline.has_proved_itself)
        if time.monotonic() > self._tidy_at:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
            release_memory()

    def _load_first(self) -> DaemonSetup:
        try:
            return self._prepare(read_config(self._config, self._registry))
        except RefusedError as error:
            usable = self._may_fall_back and not isinstance(error, DeviceUnavailableError)
            if not (usable and (plan := last_good.read_plan(self._config, self._registry))):
                raise
            log.critical("%s\nFALLING BACK to the last config and models that ran; mend this and reload", error)
            self._config_problem = f"running the last good config, because the present one is refused: {error}"
        return self._prepare(plan)

    def _prepare(self, plan: Plan, running: DaemonSetup | None = None) -> DaemonSetup:
        self._scrubber.learn(plan.secrets())
        if running and plan.state_dir != running.plan.state_dir:
            plan.problems.add(("state_dir",), "this can't change in a reload; restart the daemon")
        return prepare(plan, self._registry, self._stdout, running, measure=True)

    def _begin_reload(self, current: DaemonSetup) -> None:
        log.info("reloading %s", self._config)
        self._reload_asked, self._state, self._loading_since = False, "reloading", time.monotonic()
        self._systemd.reloading()
        self._reload = self._in_background(lambda: self._prepare(read_config(self._config, self._registry), current))

    def _finish_reload(self, pipeline: Pipeline) -> None:
        assert self._reload
        reload, self._reload = self._reload, None
        if error := reload.exception():
            log.error("%s\nthe reload is refused, and the old config keeps running", describe(error))
            self._config_problem = f"the last reload was refused, and the old config is running: {describe(error)}"
            self._become_ready(is_new=False)
        else:
            pipeline.switch(reload.result())
            self._page.tend(pipeline)
            self._config_problem = None
            log.info("reloaded")
            self._become_ready(is_new=True)
        self._reloads += 1
        self._tidy_at = time.monotonic() + _TICK_SECONDS  # Once the frames in progress have let go of the old graph.

    def _become_ready(self, *, is_new: bool) -> None:
        assert self._pipeline
        self._state = "running"
        self._systemd.ready()
        # A run over a few files has no use for copies of its models.
        endless = any(source.endless for source in self._pipeline.setup.sources.values())
        if is_new and (self._may_fall_back or endless):
            self._last_good.ask()

    def _enforce_stop(self) -> None:
        """Ends the process after a stop signal even if the main thread is stuck, as on a log that nobody reads."""
        self._stops.get()
        time.sleep(_STOP_SECONDS)
        threading.Timer(_LAST_WRITE_SECONDS, os._exit, [0]).start()
        if self._pipeline:
            self._pipeline.abandon()
        os._exit(0)

    def _publish_health(self, pipeline: Pipeline) -> None:
        health = self.health()
        gist = health["state"], health["problems"], pipeline.router.senders
        if gist != self._published[0] or time.monotonic() - self._published[1] > _HEALTH_SECONDS:
            self._published = gist, time.monotonic()
            pipeline.router.set_latest(Message("health", "", encode(health)))
            self._systemd.status("; ".join(health["problems"]) or "all is well")
            log_new_stalls(self._problems, health["problems"])
            self._problems = health["problems"]

    def _stop(self, pipeline: Pipeline) -> None:
        self._state = "stopping"
        self._systemd.stopping()
        self._publish_health(pipeline)
        if not self._fault:
            self._last_good.tend(pipeline.setup, pipeline.has_proved_itself)
        pipeline.stop()
        self._last_good.join(0.5)

    def _in_background(self, load: Callable[[], DaemonSetup]) -> Future[DaemonSetup]:
        """Not through an executor, whose threads can't be abandoned at exit."""
        future: Future[DaemonSetup] = Future()

        def run() -> None:
            try:
                future.set_result(load())
            except BaseException as error:
                future.set_exception(error)
            self._wake()

        threading.Thread(target=run, name="loading", daemon=True).start()
        return future

    def _sleep(self, seconds: float = _TICK_SECONDS) -> None:
        if self._state != "running" and time.monotonic() - self._loading_since < _LONGEST_LOAD_SECONDS:
            self._systemd.still_loading()
        with suppress(Empty):
            self._wakeups.get(timeout=min(seconds, (self._systemd.watchdog_seconds or 60) / 4))

    def _wake(self) -> None:
        self._wakeups.put(None)

    def _on_signal(self, number: int, _frame: object) -> None:
        if number == signal.SIGHUP:
            self._reload_asked = True
        else:
            self._stop_asked = True
            self._stops.put(None)
        self._wake()
