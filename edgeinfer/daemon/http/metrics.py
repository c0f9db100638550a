"""Health and counts, as Prometheus reads them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter
from types import SimpleNamespace
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from edgeinfer.api import Json
from edgeinfer.documents.text import utf8_safe

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Reader = Callable[[Json], float | None]

_COUNTERS = {
    "source": {
        "processed": "Frames with a record.",
        "dropped": "Frames dropped to keep up.",
        "damaged": "Frames lost.",
    },
    "model": {"failures": "Frames on which the model failed."},
    "sink": {
        "produced": "Messages produced for the sink.",
        "delivered": "Messages delivered.",
        "dropped": "Messages lost.",
    },
}


def metrics(health: Json, layout: Mapping[str, Mapping[str, Json]], states: Mapping[tuple[str, str], Json]) -> bytes:
    families = [*_of_health(health), *_of_nodes(layout, states)]
    return generate_latest(SimpleNamespace(collect=lambda: families))


def _of_health(health: Json) -> Iterator[Metric]:
    def family(
        kind: type[CounterMetricFamily | GaugeMetricFamily], part: str, name: str, text: str, read: Reader
    ) -> Metric:
        made = kind(f"edgeinfer_{part}_{name}", text, labels=[part])
        for label, entry in health[f"{part}s"].items():
            if (value := read(entry)) is not None:
                made.add_metric(_labels(label), value)
        return made

    yield GaugeMetricFamily("edgeinfer_healthy", "1 if nothing is wrong.", health["ok"])
    yield GaugeMetricFamily("edgeinfer_uptime_seconds", "Seconds since the daemon started.", health["uptime_s"])
    for part, counters in _COUNTERS.items():
        for key, text in counters.items():
            yield family(CounterMetricFamily, part, key, text, itemgetter(key))
    yield family(GaugeMetricFamily, "source", "up", "1 while the source is running or idle.", _is_up)
    yield family(GaugeMetricFamily, "sink", "up", "1 while the sink is connected and not stalled.", _is_up)
    yield family(GaugeMetricFamily, "sink", "queued", "Messages in the sink's queue.", itemgetter("queued"))
    yield family(
        GaugeMetricFamily,
        "model",
        "latency_seconds",
        "The median time of the model's latest runs.",
        lambda each: each["latency_ms"] and each["latency_ms"] / 1000,
    )


def _is_up(part: Json) -> bool:
    return part["state"] in ("running", "idle", "up") and not part["stalled"]


def _of_nodes(layout: Mapping[str, Mapping[str, Json]], states: Mapping[tuple[str, str], Json]) -> Iterator[Metric]:
    where = ["source", "node"]
    totals = CounterMetricFamily("edgeinfer_counted", "Totals, such as a line's crossings.", labels=[*where, "what"])
    counts = GaugeMetricFamily("edgeinfer_objects", "Objects in view, or in a zone.", labels=where)
    texts = GaugeMetricFamily("edgeinfer_state", "1 for the present state or top class.", labels=[*where, "state"])
    alarms = GaugeMetricFamily("edgeinfer_active", "1 while a rule is raised.", labels=where)
    for source, nodes in layout.items():
        for node, about in nodes.items():
            for reading in about["readings"] if (state := states.get((source, node))) else ():
                value: Any = state
                for key in reading["keys"]:
                    value = value[key]
                if reading["kind"] == "total":
                    totals.add_metric(_labels(source, node, reading["title"]), value)
                elif reading["kind"] == "count":
                    counts.add_metric(_labels(source, node), value)
                elif reading["kind"] == "alarm":
                    alarms.add_metric(_labels(source, node), bool(value))
                elif reading["kind"] == "text" and value is not None:
                    texts.add_metric(_labels(source, node, value), 1)
    yield from (totals, counts, alarms, texts)


def _labels(*values: object) -> list[str]:
    """The library escapes quotes and newlines."""
    return [utf8_safe(str(each)) for each in values]
