"""The report that `edgeinfer status` prints and the `health` topic carries."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable, Iterator, Mapping
from statistics import median
from typing import Any

from edgeinfer import stalls
from edgeinfer.api import Json, Node, Sink, Source, describe
from edgeinfer.daemon.delivery.outbox import DAMAGED
from edgeinfer.daemon.setup import DaemonSetup
from edgeinfer.daemon.state import disagreements
from edgeinfer.graph.graph import Graph

log = logging.getLogger(__name__)

LONG_TAKEOVER_SECONDS = 20
RECENT_LOSS_SECONDS = 25
RECENT_DAMAGE_SECONDS = 300  # Damage is found once, usually at a boot that nobody watches.
HUNG_DISK = "the state folder's disk doesn't answer; look in `dmesg`, and replace the card or disk"
FAILING_DISK = "free some space for the state folder, or mend its disk"

_STALLED = "has stalled for over"
_FREE_TEXT_KEYS = ("error", "loss", "problems", "refusal")


def model_health(graph: Graph, failures: Mapping[str, int]) -> Json:
    return {
        name: {
            **node.step.model.summary(),
            "latency_ms": round(median(node.stats.seconds.copy()) * 1000, 1) if node.stats.seconds else None,
            "failures": failures.get(name, 0),
            **({"guard": node.step.model.guard.health()} if node.step.model.guard else {}),
        }
        for name, node in graph.nodes.items()
        if node.step.model
    }


def source_problems(sources: Json) -> Iterator[str]:
    """A source that has opened but given no picture is not yet healthy."""
    for name, source in sources.items():
        if source["state"] == "connecting":
            yield f"source {name} has given no picture yet"
        elif source["state"] in ("down", "failed"):
            yield f"source {name} is down: {source['last_error']}"
        elif source["stalled"]:
            yield stall(f"source {name}", "it gives no picture and no error; check its camera, cable or share")


def sink_problems(sinks: Json) -> Iterator[str]:
    for name, sink in sinks.items():
        if sink["state"] == "connecting":
            yield f"sink {name} is not connected yet"
        elif sink["state"] in ("down", "failed"):
            yield f"sink {name} is down: {sink['last_error']}"
        elif sink["spool_stalled"]:
            yield stall(f"the spool of sink {name}", HUNG_DISK)
        elif sink["stalled"]:
            reader = "the program that reads standard output" if sink["type"] == "stdout" else "its far end"
            yield stall(f"sink {name}", f"{reader} takes nothing, so messages are queued; check or restart it")
        elif sink["falling_behind"]:
            yield f"sink {name} is too slow, and its queue keeps growing; send it less, with `publish` or a lower `fps`"
        if sink["refusal"]:
            yield f"sink {name}: {sink['refusal']}"
        if sink["spool_error"]:
            yield f"sink {name} can't write its spool: {sink['spool_error']}; {FAILING_DISK}"
        shown_for = RECENT_DAMAGE_SECONDS if str(sink["last_loss"]).startswith(DAMAGED) else RECENT_LOSS_SECONDS
        if sink["last_loss"] and sink["last_loss_age_s"] < shown_for:
            yield f"sink {name} {'has lost messages:' if sink['dropped'] else 'lost nothing, but'} {sink['last_loss']}"


def count_problems(counts: Json) -> Iterator[str]:
    if counts["stalled"]:
        yield stall("saving the counts", HUNG_DISK)
    if counts["last_error"]:
        yield f"the counts can't be saved: {counts['last_error']}; {FAILING_DISK}"
    if counts["last_loss"] and counts["last_loss_age_s"] < RECENT_DAMAGE_SECONDS:
        yield counts["last_loss"]


def stall(part: str, cause_and_fix: str) -> str:
    """The text holds no elapsed time, since health is published again whenever a problem's text changes."""
    return f"{part} {_STALLED} {stalls.PATIENCE_SECONDS:g} s: {cause_and_fix}"


def log_new_stalls(before: list[str], problems: list[str]) -> None:
    """A stuck part can't log for itself. This logs on a new thread, since the log's own reader may be what is stuck."""
    if lines := [line for line in problems if _STALLED in line and line not in before]:
        threading.Thread(target=log.error, args=["%s", "\n".join(lines)], name="log", daemon=True).start()


def plugin_problems(setup: DaemonSetup) -> Iterator[str]:
    """The problems that the sources, nodes and sinks report through `health_problem`."""
    parts: dict[str, Source | Node | Sink] = {f"source {name}": each for name, each in setup.sources.items()}
    for name, node in setup.graph.nodes.items():
        parts |= {f"source {source}, node {name}": each for source, each in node.step.by_source.items()}
    parts |= {f"sink {name}": each for name, each in setup.sinks.items()}
    for title, part in parts.items():
        try:
            problem = part.health_problem()
        except Exception as error:
            problem = f"its health check failed: {describe(error)}"
        if problem:
            yield f"{title}: {problem}"


def guard_problems(setup: DaemonSetup) -> Iterator[str]:
    """A short takeover, as for a passing dog, is no problem: the answers are right all along."""
    for name, model in setup.graph.models.items():
        for source, takeover in model.guard.takeovers().items() if model.guard else ():
            if source in setup.graph.nodes[name].sources and takeover.needed_for > LONG_TAKEOVER_SECONDS:
                kept = disagreements.folder_of(setup.plan.state_dir, name, source)
                yield (
                    f"source {source}, node {name}: the slower teacher answers, since {takeover.reason}; if that is to "
                    f"last, run `distill` again, and add `--like {kept}`"
                )


def scrubbed(value: Any, scrub: Callable[[str], str], is_free_text: bool = False) -> Any:
    """Only errors are scrubbed: a password that equals a source's name mustn't rename the source."""
    if isinstance(value, dict):
        return {key: scrubbed(each, scrub, key.endswith(_FREE_TEXT_KEYS)) for key, each in value.items()}
    if isinstance(value, list):
        return [scrubbed(each, scrub, is_free_text) for each in value]
    return scrub(value) if is_free_text and isinstance(value, str) else value
