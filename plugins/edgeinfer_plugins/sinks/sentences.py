"""An event in plain words."""

from __future__ import annotations

from datetime import datetime

from edgeinfer.api import Json

_LATE_SECONDS = 30


def sentence_for(event: Json, now: float) -> str:
    """An event that is delivered late also says when it happened, in local time."""
    text = f"{event['message'].rstrip('. ')} ({_facts(event)})" if event.get("message") else _account(event)
    moment = datetime.fromisoformat(event["time"].replace("Z", "+00:00")).astimezone()
    when = f" This happened at {moment:%H:%M:%S} on {moment:%Y-%m-%d}." * (now - moment.timestamp() > _LATE_SECONDS)
    return f"{text}.{when}"


def _account(event: Json) -> str:
    node, source, who = event["node"], event["source"], _who(event)
    match event["type"]:
        case "raised":
            return f"{node} is raised at {source}: {_facts(event)}"
        case "cleared":
            return f"{node} is over at {source}"
        case "crossed":
            return f"{who} crossed {node} at {source}, going {event.get('direction')}"
        case "entered":
            return f"{who} entered {node} at {source}"
        case "left":
            return f"{who} left {node} at {source} after {event.get('dwell_s', 0):.0f} s"
        case "loitering":
            return f"{who} has been in {node} at {source} for {event.get('dwell_s', 0):.0f} s"
        case "changed" if "to" in event:
            return f"{node} at {source} changed from {event.get('from')} to {event['to']}"
        case "read":
            return f"{node} at {source} read {event.get('text')}"
    return f"{node} at {source}: {event['type']}{f', {who}' * ('label' in event)}"


def _who(event: Json) -> str:
    speed = f" at {event['speed_kmh']:.0f} km/h" if "speed_kmh" in event else ""
    return f"{event.get('label', 'something')}{speed}"


def _facts(event: Json) -> str:
    if "label" in event:
        facts = _who(event)
    elif by_class := event.get("by_class"):
        facts = ", ".join(f"{count} x {label}" for label, count in by_class.items())
    else:
        facts = "its test holds" if isinstance(value := event.get("value"), bool) else f"now {value}"
    return facts + (f", for {event['for_s']:g} s" if event.get("for_s", 0) >= 1 else "")
