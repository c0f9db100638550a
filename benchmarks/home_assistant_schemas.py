"""Runs in Home Assistant's environment. Reads the last payload of each topic from stdin, as JSON."""

import asyncio
import importlib
import json
import sys
import tempfile

from homeassistant.components.mqtt import discovery
from homeassistant.core import HomeAssistant


async def main() -> None:
    seen = json.load(sys.stdin)
    hass = HomeAssistant(tempfile.mkdtemp())
    ((topic, payload),) = [pair for pair in seen.items() if pair[0].startswith("homeassistant/device/")]
    assert discovery.TOPIC_MATCHER.match(topic.removeprefix("homeassistant/"))
    device = json.loads(payload)
    discovery._replace_all_abbreviations(device)
    discovery.DEVICE_DISCOVERY_SCHEMA(device)
    for keys in device["components"].values():
        platform = importlib.import_module(f"homeassistant.components.mqtt.{keys.pop('platform')}")
        checked = platform.DISCOVERY_SCHEMA(keys | {"device": device["device"], "origin": device["origin"]})
        assert keys.keys() <= checked.keys(), "Home Assistant ignored a key"

        def read(section: dict, topic: str, template: str = "value_template") -> str | None:
            payload = seen.get(section.get(topic))
            if payload is None or template not in section:
                return payload
            section[template].hass = hass
            return section[template].async_render_with_possible_json_value(payload, "FAILED")

        shown = [read(checked, "state_topic"), *(read(each, "topic") for each in checked["availability"])]
        shown += filter(None, [read(checked, "json_attributes_topic", "json_attributes_template")])
        assert "FAILED" not in shown
        assert shown[0] is not None or "state_topic" not in checked
        print(checked["name"], shown)


asyncio.run(main())
