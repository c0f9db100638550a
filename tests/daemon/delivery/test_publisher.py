"""What sinks are sent: changes, events, states and snapshots, and what Home Assistant is told."""

import io
import json
import re
import subprocess
from pathlib import Path

import jinja2
import pytest
from PIL import Image

from tests.support.commands import cli, wait_for, write
from tests.support.servers import Mosquitto

pytestmark = pytest.mark.usefixtures("stranger")

ODD = 'bay #2 <b>c++/"{{ x }}"'
ODD_LEVEL = 'bay %232 <b>c%2B%2B%2F"{{ x }}"'
ZONE = {"type": "zone", "input": "tracks", "points": [[0.6, 0.4], [1, 0.4], [1, 1], [0.6, 1]]}


def config(sinks, source=None, name="cam", **nodes):
    graph = {
        "people": {"type": "walker", "period": 100000, "publish": False},
        "tracks": {"type": "track", "input": "people"},
        "door": {"type": "line", "input": "tracks", "points": [[0.5, 0], [0.5, 1]]},
    }
    sources = {name: {"type": "paint", "size": [320, 240], "offset_s": 0, **(source or {"frames": 20})}}
    return json.dumps(
        {"device_id": "box", "state_dir": "state", "sources": sources, "graph": graph | nodes, "sinks": sinks}
    )


def run(*arguments, **keywords):
    return cli("run", write("c.yaml", config(*arguments, **keywords)))


def test_a_sink_takes_every_record_or_the_changes_or_the_events():
    everything, changes, events = (
        run({"out": {"type": "stdout", "publish": each}}).records for each in ("all", "changes", "events")
    )
    assert len(everything) == 20
    assert [each["frame"] for each in changes] == [0, 9, 15]
    (event,) = events
    assert {
        "node": "door",
        "type": "crossed",
        "direction": "in",
        "track_id": 2,
        "label": "person",
    }.items() <= event.items()
    assert (event["device_id"], event["source"], event["frame"]) == ("box", "cam", 9)
    assert everything[9]["events"][0].items() <= event.items()


def test_mqtt_has_topics_for_events_states_and_snapshots(broker):
    listing = broker.client("mosquitto_sub", "-t", "+/+/snapshots/#", "-q", 1, "-c", "-i", "pictures")
    subprocess.run([*listing, "-E"], check=True)
    reader = broker.subscribe()
    run({"broker": {"uri": broker.uri, "publish": "events", "snapshots": True}}, name=ODD)
    wait_for(lambda: ("edgeinfer/box/status", "offline") in reader.messages())
    (event,) = reader.records(f"edgeinfer/box/events/{ODD_LEVEL}")
    assert not reader.records("/results/")
    assert json.loads(broker.retained(f"edgeinfer/box/state/{ODD_LEVEL}/door"))["counts"] == {"in": 1, "out": 0}
    topic, _, jpeg = subprocess.run([*listing, "-C", "1", "-N", "-F", "%t\t%p"], capture_output=True).stdout.partition(
        b"\t"
    )
    assert topic.decode() == f"edgeinfer/box/snapshots/{ODD_LEVEL}/door/{event['id']}"
    assert Image.open(io.BytesIO(jpeg)).size == (320, 240)


def test_events_and_snapshots_outlast_an_outage_in_order(cleanup):
    broker = cleanup.enter_context(Mosquitto(running=False))
    sinks = {"broker": {"uri": broker.uri, "publish": "events", "snapshots": True}}
    run(sinks, bay=ZONE)
    broker.start()
    reader = broker.subscribe()
    run(sinks, {"frames": 1})
    wait_for(lambda: ("edgeinfer/box/status", "offline") in reader.messages())
    assert [each["type"] for each in reader.records("/events/")] == ["crossed", "entered"]
    assert [topic.split("/")[4] for topic, _ in reader.messages() if topic.startswith("edgeinfer/box/snap")] == [
        "door",
        "bay",
    ]


def test_a_folder_of_snapshots_keeps_to_its_size_and_to_its_own_files():
    write("shots/holiday.jpg", "mine" * 9000)
    lines = {
        f"l{n}": {"type": "line", "input": "tracks", "points": [[x, 0], [x, 1]]}
        for n, x in enumerate((0.2, 0.3, 0.4, 0.6, 0.7))
    }
    sinks = {
        "shots": {"type": "snapshots", "path": "shots", "max_size": 30000},
        "out": {"type": "stdout", "publish": "events"},
    }
    last = run(sinks, name="../up", **lines).records[-1]
    kept = set(Path("shots").iterdir()) - {Path("shots/holiday.jpg")}
    assert Path(f"shots/%2E%2E%2Fup.l4.{last['id']}.jpg") in kept
    assert len(kept) < 6
    assert sum(path.stat().st_size for path in kept) <= 30000
    assert Path("shots/holiday.jpg").exists()


def announcements(reader):
    return [each["cmps"] for each in reader.records("homeassistant/device/")]


def test_home_assistant_is_told_of_each_entity_and_can_read_it(broker, start):
    reader = broker.subscribe()
    start(
        config({"broker": {"uri": broker.uri, "home_assistant": True, "snapshots": True}}, {"rate": 30}, ODD, bay=ZONE)
    )
    wait_for(lambda: len(reader.records("/events/")) >= 2 and any(each["ok"] for each in reader.records("/health")))
    components = announcements(reader)[-1]
    assert all(re.fullmatch(r"[\w-]+", each["unique_id"], re.ASCII) for each in components.values())

    def read(keys, topic):
        payload = broker.retained(keys[topic])
        template = jinja2.Template(keys.get("value_template", "{{ value }}"), undefined=jinja2.StrictUndefined)
        return template.render(value=payload, value_json=json.loads(payload) if payload.startswith("{") else None)

    shown = {each["name"].removeprefix(f"{ODD} "): each for each in components.values()}
    assert {name for name, each in shown.items() if each["p"] == "image"} == {"door snapshot", "bay snapshot"}
    values = {name: read(each, "state_topic") for name, each in shown.items() if each["p"] != "image"}
    assert values.keys() == {"Problem", "connected", "tracks", "door in", "door out", "bay", "bay occupied"}
    assert [values[name] for name in ("Problem", "connected", "door in", "door out")] == ["OFF", "ON", "1", "0"]
    assert [read(each, "topic") for each in shown["door in"]["availability"]] == ["online", "online"]

    before = len(announcements(reader))
    broker.publish("homeassistant/status", b"online")
    wait_for(lambda: len(announcements(reader)) > before)


@pytest.mark.parametrize("how", ["reload", "restart"])
def test_entities_that_leave_the_config_are_removed(broker, start, how):
    reader = broker.subscribe()
    sinks = {"broker": {"uri": broker.uri, "home_assistant": True}}
    daemon = start(config(sinks, {"rate": 30}, bay=ZONE))
    wait_for(lambda: broker.retained("edgeinfer/box/state/cam/bay"))
    if how == "reload":
        daemon.reload(config(sinks, {"rate": 30}))
    else:
        daemon.stop()
        start(config(sinks, {"rate": 30}))
    wait_for(lambda: len(announcements(reader)) >= 3)
    first, removal, last = announcements(reader)[:3]
    gone = {key: {"p": each["p"]} for key, each in first.items() if "bay" in each["name"]}
    assert len(gone) == 2
    assert removal == last | gone
    assert last.keys() == first.keys() - gone.keys()
    wait_for(lambda: not broker.retained("edgeinfer/box/state/cam/bay"))


RULE = {"type": "rule", "input": "bay", "at_least": 1}


def test_nodes_and_events_narrow_a_sink():
    def records(**keys):
        return run({"out": {"type": "stdout", **keys}}, bay=ZONE, busy=RULE).records

    of_the_rule = records(nodes="busy", publish="changes")
    assert [(each["results"], [event["type"] for event in each["events"]]) for each in of_the_rule] == [
        ({"busy": {"active": False}}, []),
        ({"busy": {"active": True}}, ["raised"]),
    ]
    (entered,) = records(events="entered")
    assert (list(entered["results"]), len(entered["events"])) == (["tracks", "door", "bay", "busy"], 1)
    assert [each["type"] for each in records(nodes=["door", "busy"], publish="events")] == ["crossed", "raised"]


def test_home_assistant_gets_a_rules_state_its_events_and_its_last_picture(broker):
    reader = broker.subscribe()
    name = ODD.replace("/", "")
    run({"broker": {"uri": broker.uri, "home_assistant": True, "nodes": ["door", name]}}, bay=ZONE, **{name: RULE})
    wait_for(lambda: ("edgeinfer/box/status", "offline") in reader.messages())
    entities = {each["p"]: each for each in reader.records("/config")[-1]["cmps"].values() if name in each["name"]}

    def rendered(platform, payload):
        return jinja2.Template(entities[platform]["value_template"]).render(value_json=payload)

    assert rendered("binary_sensor", json.loads(broker.retained(entities["binary_sensor"]["state_topic"]))) == "ON"
    crossed, raised = (rendered("event", each) for each in reader.records(entities["event"]["state_topic"]))
    assert (crossed, json.loads(raised)["event_type"]) == ("", entities["event"]["event_types"][0])
    fetch = broker.client("mosquitto_sub", "-t", entities["image"]["image_topic"], "-C", 1, "-N", "-W", 5)
    assert Image.open(io.BytesIO(subprocess.run(fetch, capture_output=True).stdout)).size == (320, 240)
    assert "edgeinfer/box/state/cam/bay" not in dict(reader.messages())


def test_an_event_is_sent_although_a_later_node_fails_on_its_frame(install):
    install("""
        class Brittle(api.Node):
            name, accepts, produces = "brittle", "crossings", "crossings"

            def __init__(self, options): ...

            def process(self, frame, given):
                assert not given.events()
                return given

        @api.hookimpl
        def edgeinfer_nodes():
            return [Brittle]
    """)
    text = config({"out": {"type": "stdout", "events": "crossed"}}, last={"type": "brittle", "input": "door"})
    (record,) = cli("run", write("c.yaml", text), code=1).records
    assert (record["error"][:5], record["events"][0]["node"]) == ("last:", "door")
