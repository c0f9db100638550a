"""The live page, in a real Chromium, and the addresses beside it."""

import json
import re
import socket

import pytest
import yaml
from playwright.sync_api import expect
from prometheus_client.parser import text_string_to_metric_families

from tests.support.commands import cli, on_terminal, wait_for, write
from tests.support.servers import free_port
from tests.support.viewers import Crowd, answer_on, ask, get, request_for

pytestmark = pytest.mark.usefixtures("stranger")

ODD = '<b>bay #2</b> c++ "&'
LABEL = "<img src=x onerror=alert(1)>"
TOKEN = "correct-horse-battery"


def config(port, size=(640, 360), **http):
    graph = {
        "people": {"type": "walker", "period": 100000, "label": LABEL, "publish": False},
        "tracks": {"type": "track", "input": "people"},
        "door": {"type": "line", "input": "tracks", "points": [[0.5, 0], [0.5, 1]]},
    }
    sources = {ODD: {"type": "paint", "rate": 20, "offset_s": 0, "size": size, "rgb": [60, 60, 60]}}
    return json.dumps({"sources": sources, "graph": graph, "http": {"listen": f"127.0.0.1:{port}", **http}})


def test_the_page_shows_the_camera_its_counts_and_events_and_gives_yaml_that_runs(start, port, browser):
    daemon = start(config(port, token=TOKEN))
    daemon.wait_for_health()
    page, asked, faults = browser.new_page(), [], []
    page.on("request", lambda request: asked.append(request))
    page.on("pageerror", lambda error: faults.append(error))
    page.goto(f"http://127.0.0.1:{port}/?token={TOKEN}")
    assert TOKEN not in page.url
    expect(page.locator("#verdict")).to_have_text("healthy")
    expect(page.locator(".camera h2")).to_have_text(ODD)
    expect(page.locator(".counts")).to_contain_text("1 in, 0 out")
    expect(page.locator("#events li")).to_contain_text(f"{LABEL} #2 crossed in")
    picture = page.locator(".view img")
    expect(picture).to_have_js_property("naturalWidth", 640)
    expect(picture).not_to_have_attribute("src", picture.get_attribute("src"))
    assert (page.locator("img[src=x]").count(), page.locator("b").count()) == (0, 0)

    drawn, box = {}, picture.bounding_box()
    for x, y in (0.25, 0.1), (0.25, 0.9), (0.75, 0.5):
        page.locator(".view svg").click(position={"x": box["width"] * x, "y": box["height"] * y})
        if "type:" in (text := page.locator(".sketch pre").text_content()):
            drawn |= yaml.safe_load(text)
    assert [each for point in drawn["zone-1"]["points"] for each in point] == pytest.approx(
        [0.25, 0.1, 0.25, 0.9, 0.75, 0.5], abs=0.01
    )
    pasted = json.loads(config(port, token=TOKEN))
    pasted["graph"] |= drawn
    assert daemon.reload(json.dumps(pasted))["ok"]
    expect(page.locator(".counts dt")).to_have_text(["tracks", "door", "line-1", "zone-1"])

    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    daemon.stop()
    expect(page.locator("#verdict")).to_have_text("unreachable")
    assert not faults
    assert all(each.method == "GET" and f"http://127.0.0.1:{port}/" in each.url for each in asked)
    assert TOKEN not in daemon.log


def test_health_metrics_records_and_snapshots(start, port):
    daemon = start(config(port))
    daemon.wait_for_health()
    daemon.wait_for_records(15)
    assert get(port, "/healthz")[0] == 200
    samples = [
        each for family in text_string_to_metric_families(get(port, "/metrics")[1].decode()) for each in family.samples
    ]
    crossed = [each for each in samples if each.name == "edgeinfer_counted_total" and each.labels["what"] == "in"]
    assert [(each.labels["source"], each.value) for each in crossed] == [(ODD, 1)]
    assert json.loads(get(port, "/record")[1])["source"] == ODD
    assert get(port, "/snapshot?width=x")[1].startswith(b"\xff\xd8")
    assert [get(port, path)[0] for path in ("/snapshot?source=other", "/../page.py", "/record?source=")] == [
        404,
        404,
        200,
    ]
    assert [get(port, "/", method)[0] for method in ("POST", "BREW")] == [501, 501]
    assert [get(port, path)[0] for path in ("//healthz", f"http://localhost:{port}/healthz")] == [200, 200]
    for answer in ask(port, "/snapshot", "HEAD"), ask(port, "/other"), ask(port, "/", "POST"):
        assert answer.headers["Content-Security-Policy"].startswith("default-src 'self'")
        assert (answer.headers["Cache-Control"], answer.headers["Server"]) == ("no-store", None)
    daemon.reload(config(port).replace("walker", "unknown"))
    assert get(port, "/healthz")[0] == 503


def test_a_strange_host_name_or_a_missing_token_is_turned_away(start, port):
    daemon = start(config(port))
    daemon.wait_for_health()
    names = (f"localhost:{port}", "[::1]", "elsewhere.example", "127.0.0.1.elsewhere.example", "")
    assert [get(port, "/record", Host=name)[0] for name in names] == [200, 200, 403, 403, 403]
    daemon.reload(config(port, token=TOKEN, hosts="gate.example"))
    assert {get(port, path)[0] for path in ("/", "/healthz", "/metrics", "/snapshot", "/?token=wrong%FF")} == {401}
    assert get(port, "/metrics", Host="gate.example", Authorization=f"Bearer {TOKEN}")[0] == 200


def test_another_address_needs_a_token(port):
    error = cli("check", write("c.yaml", config(port).replace("127.0.0.1", "0.0.0.0")), code=78).err
    assert "add a `token`" in error


def test_a_port_that_is_taken_is_reported_and_tried_again(start, port):
    with socket.create_server(("127.0.0.1", port)):
        daemon = start(config(port))
        daemon.wait_for_records()
        daemon.wait_for_health(lambda health: "can't listen" in str(health["problems"]))
    daemon.wait_for_health()
    assert wait_for(lambda: get(port, "/healthz"))[0] == 200


def test_a_reload_adds_moves_and_drops_the_server_which_is_imported_only_then(start, port):
    without = json.dumps({key: each for key, each in json.loads(config(port)).items() if key != "http"})
    daemon = start(without, env={"PYTHONPROFILEIMPORTTIME": "1"})
    daemon.wait_for_records(3)
    assert "edgeinfer.daemon.service" in daemon.log
    assert not re.search("tornado|webserver|prometheus", daemon.log)
    for listening, closed in (port, None), (other := free_port(), port), (None, other):
        with Crowd(closed) as crowd:
            viewer = closed and crowd.join(request_for("/"))
            assert not viewer or answer_on(viewer).status == 200
            daemon.reload(config(listening) if listening else without)
            if listening:
                assert get(listening, "/snapshot")[0] == 200
            if closed:
                assert viewer.recv(1) == b""
                with pytest.raises(ConnectionRefusedError):
                    get(closed, "/healthz")
    assert "tornado" in daemon.log


def test_a_token_with_any_characters_can_be_pasted_or_typed_and_a_change_is_explained(start, port, browser):
    token, address = "a+b&c=d#e%41 ü#f", f"http://127.0.0.1:{port}/"
    daemon = start(config(port, token=token))
    daemon.wait_for_health()
    page = browser.new_page()
    page.goto(address)
    expect(page.get_by_role("alert")).to_contain_text("A token is needed")
    page.goto(f"{address}?token=wrong#too", wait_until="commit")
    expect(page).to_have_url(f"{address}?token=wrong%23too")
    expect(page.get_by_role("alert")).to_contain_text("That token is wrong")
    page.goto(f"{address}?token={token}", wait_until="commit")
    expect(page.locator("#verdict")).to_have_text("healthy")
    assert page.url == address

    daemon.reload(config(port, token=token[::-1]))
    expect(page.locator("#verdict")).to_have_text("needs the token")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("The token has changed")
    page.get_by_label("Token").fill(token[::-1])
    page.keyboard.press("Enter")
    expect(page.locator("#verdict")).to_have_text("healthy")


ODD_NODE = """
    import json, pathlib
    from dataclasses import dataclass

    TEXT = json.loads(pathlib.Path("text.json").read_text())

    @dataclass(frozen=True)
    class Said(api.Result):
        kind = "said"
        state_readings = (api.Reading(("text",), "text"), api.Reading(("n",), "total", TEXT["label"]))

        def to_json(self):
            return {"text": TEXT["label"], "n": 1}

        state = to_json

        def events(self):
            return [api.Event("changed", {"from": None, "to": TEXT["label"]})]

        def draw_on(self, canvas):
            canvas.caption(TEXT["label"], (255, 255, 255))

    class Odd(api.Node):
        name, accepts, produces, stateful = "odd", api.FRAME, Said.kind, True

        def __init__(self, options): ...

        def process(self, frame, given):
            return Said()

        def health_problem(self):
            return TEXT["problem"]

    @api.hookimpl
    def edgeinfer_nodes():
        return [Odd]
"""


@pytest.fixture
def start_odd(start, install, port):
    """A daemon with one node for each name, which gives this label and reports this problem."""

    def start_odd(source, nodes, **text):
        write("text.json", json.dumps(text))
        install(ODD_NODE)
        sources = {source: {"type": "paint", "rate": 5, "size": [640, 360]}}
        graph = {name: {"type": "odd"} for name in nodes}
        daemon = start(yaml.safe_dump({"sources": sources, "graph": graph, "http": {"listen": f"127.0.0.1:{port}"}}))
        daemon.wait_for_health(lambda health: health["state"] == "running")
        daemon.wait_for_records(2)
        return daemon

    return start_odd


def test_no_name_or_label_breaks_an_address_the_page_or_status(start_odd, port, browser):
    name = '\U0001ffff\uffff"\\n{a="b"} [red]\u2028&+%41'
    label = f"{name}\udcff\ud800\n\r\x00\x1b[2J"
    daemon = start_odd(name, [f"n{name}"], label=label, problem=label)

    status, body = get(port, "/metrics")
    samples = {each.name: each for family in text_string_to_metric_families(body.decode()) for each in family.samples}
    written = {"source": name, "node": f"n{name}", "state": label}
    assert (status, samples["edgeinfer_counted_total"].value) == (200, 1)
    assert samples["edgeinfer_state"].labels == {
        key: each.replace("\udcff", r"\udcff").replace("\ud800", r"\ud800") for key, each in written.items()
    }
    for health in json.loads(get(port, "/healthz")[1]), cli("status", daemon.config, code=1).report:
        assert (list(health["sources"]), health["problems"]) == ([name], [f"source {name}, node n{name}: {label}"])
    assert get(port, "/record?source=%FF")[0] == 404
    shown = on_terminal("status", daemon.config)
    assert (r"\udcff" in shown, r"\x1b[2J" in shown, "\x1b[2J" in shown, "Traceback" in shown) == (
        True,
        True,
        False,
        False,
    )

    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{port}/")
    expect(page.locator(".view img")).to_have_js_property("naturalWidth", 640)
    for part in ".camera h2", ".counts", "#problems", "#events":
        expect(page.locator(part)).to_contain_text('{a="b"} [red]')
    assert "error" not in daemon.log


def test_long_problems_can_be_read_and_copied_and_leave_the_camera_in_view(start_odd, port, browser):
    problem = (
        f"objects move too far between frames, so it needs about 8 frames a second; see /{'long' * 30}.\nThen reload."
    )
    start_odd("belt", "abcdef", label="coat", problem=problem)
    page = browser.new_page()
    page.goto(f"http://127.0.0.1:{port}/")
    problems = page.locator("#problems li")
    expect(problems).to_have_count(6)
    expect(page.locator("#verdict")).to_have_text("6 problems")
    for width, height in (1280, 800), (360, 740):
        page.set_viewport_size({"width": width, "height": height})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator(".view")).to_be_in_viewport(ratio=0.5)
        problems.last.scroll_into_view_if_needed()
        expect(problems.last).to_be_in_viewport(ratio=0.9)
    problems.last.select_text()
    for _ in range(2):
        page.wait_for_event("requestfinished", lambda request: request.url.endswith("/overview"))
    assert page.evaluate("getSelection().toString()") == f"source belt, node f: {problem}"
