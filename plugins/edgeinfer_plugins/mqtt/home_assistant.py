"""The message by which Home Assistant discovers a device and all of its entities."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterator

from edgeinfer.api import Json
from edgeinfer.documents import utf8_safe
from edgeinfer_plugins.mqtt.topics import Publication, topic_level

_STATE_CLASSES = {"total": "total_increasing", "count": "measurement"}


class Discovery:
    def __init__(self, prefix: str, root: str, device_id: str, *, snapshots: bool | None) -> None:
        self._root, self._device_id, self._snapshots = root, device_id, snapshots
        self._id = _identifier("edgeinfer", device_id)
        self.config_topic, self.birth_topic = f"{prefix}/device/{self._id}/config", f"{prefix}/status"

    def announcements(self, layout: Json, earlier: bytes) -> Iterator[Publication]:
        """`earlier` is the config that the broker holds. Entities that it has and `layout` lacks are removed."""
        components = dict(self._components(layout["sources"]))
        config = {
            "dev": {
                "identifiers": [self._id],
                "name": self._device_id,
                "model": "edgeinfer",
                "sw_version": layout["version"],
            },
            "o": {"name": "edgeinfer", "sw_version": layout["version"]},
            "cmps": components,
        }
        gone = {key: each for key, each in _components_in(earlier).items() if key not in components}
        if gone:  # A component with nothing but its platform removes the entity.
            stubs = {key: {"p": each.get("p")} for key, each in gone.items()}
            yield Publication(self.config_topic, _encode(config | {"cmps": components | stubs}))
        yield Publication(self.config_topic, _encode(config), retain=True)
        for topic in _topics_of(gone) - _topics_of(components):
            if topic.startswith((f"{self._root}/state/", f"{self._root}/pictures/")):
                yield Publication(topic, b"", retain=True)

    def _components(self, sources: Json) -> Iterator[tuple[str, Json]]:
        online, health = {"topic": f"{self._root}/status"}, f"{self._root}/health"
        diagnostic = {
            "p": "binary_sensor",
            "entity_category": "diagnostic",
            "state_topic": health,
            "availability": [online],
        }
        yield self._entity(
            ["problem"],
            "Problem",
            diagnostic
            | {
                "device_class": "problem",
                "value_template": "{{ 'OFF' if value_json.ok else 'ON' }}",
                "json_attributes_topic": health,
                "json_attributes_template": "{{ {'problems': value_json.problems} | tojson }}",
            },
        )
        for source, nodes in sources.items():
            is_up = f"value_json.get('sources', {{}}).get({_literal(source)}, {{}}).get('state') in ('running', 'idle')"
            connected = {"device_class": "connectivity", "value_template": f"{{{{ 'ON' if {is_up} else 'OFF' }}}}"}
            yield self._entity([source, "connected"], f"{source} connected", diagnostic | connected)
            seeing = {"topic": health, "value_template": f"{{{{ 'online' if {is_up} else 'offline' }}}}"}
            for node, about in nodes.items():
                place = f"{topic_level(source)}/{topic_level(node)}"
                common = {
                    "state_topic": f"{self._root}/state/{place}",
                    "availability": [online, seeing],
                    "availability_mode": "all",
                }
                for reading in about["readings"]:
                    name = f"{source} {node} {reading['title']}".strip()
                    yield self._entity(
                        [source, node, reading["kind"], reading["title"]], name, common | _sensor(reading)
                    )
                if about.get("alerts"):
                    yield from self._of_a_rule(source, node, about["alerts"], online)
                elif about["events"] and self._snapshots:
                    image = {"p": "image", "image_topic": f"{self._root}/snapshots/{place}/+", "availability": [online]}
                    yield self._entity([source, node, "snapshot"], f"{source} {node} snapshot", image)

    def _of_a_rule(self, source: str, node: str, types: list[str], online: Json) -> Iterator[tuple[str, Json]]:
        # All of a source's events share a topic, and Home Assistant passes over an empty payload.
        own = f"dict(value_json, event_type=value_json.type) | tojson if value_json.node == {_literal(node)} else ''"
        event = {"p": "event", "event_types": types, "value_template": f"{{{{ {own} }}}}", "availability": [online]}
        topic = f"{self._root}/events/{topic_level(source)}"
        yield self._entity([source, node, "event"], f"{source} {node} event", event | {"state_topic": topic})
        if self._snapshots is not False:
            topic = f"{self._root}/pictures/{topic_level(source)}/{topic_level(node)}"
            yield self._entity(
                [source, node, "picture"], f"{source} {node} picture", {"p": "image", "image_topic": topic}
            )

    def _entity(self, parts: list[str], name: str, keys: Json) -> tuple[str, Json]:
        key = _identifier(*parts)
        return key, {"name": name, "unique_id": f"{self._id}_{key}", **keys}


def _topics_of(components: Json) -> set[str]:
    return {str(each.get("state_topic") or each.get("image_topic")) for each in components.values()}


def _sensor(reading: Json) -> Json:
    value = "value_json" + "".join(f"[{_literal(key)}]" for key in reading["keys"])
    if reading["kind"] in ("flag", "alarm"):
        binary = {"p": "binary_sensor", "value_template": f"{{{{ 'ON' if {value} else 'OFF' }}}}"}
        return binary | ({"device_class": "occupancy"} if reading["kind"] == "flag" else {})
    sensor = {"p": "sensor", "value_template": f"{{{{ {value} }}}}"}
    return sensor | ({"state_class": _STATE_CLASSES[reading["kind"]]} if reading["kind"] in _STATE_CLASSES else {})


def _literal(text: str) -> str:
    """Inside quotes, Jinja acts on nothing that JSON leaves unescaped."""
    return utf8_safe(json.dumps(text, ensure_ascii=False))


def _encode(config: Json) -> bytes:
    """A lone surrogate in one label would make Home Assistant refuse the whole device."""
    return json.dumps(config, ensure_ascii=False).encode(errors="replace")


def _identifier(*parts: str) -> str:
    """Ids allow few characters, so a hash keeps `bay #2` apart from `bay +2`."""
    readable = re.sub(r"[^a-zA-Z0-9]+", "_", " ".join(parts)).strip("_")[:60]
    return f"{readable}_{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:8]}"


def _components_in(config: bytes) -> dict[str, Json]:
    try:
        return {key: dict(each) for key, each in json.loads(config)["cmps"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}
