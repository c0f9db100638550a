"""Rules, pictures, clips, the chart and drawing on the live page, in a real Chromium."""

import io
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support.commands import wait_for, write
from tests.support.media import plain, save
from tests.support.viewers import ask, get

pytestmark = pytest.mark.usefixtures("stranger")

CONFIG = """
    state_dir: state
    http: {{listen: "127.0.0.1:{port}"}}
    sources:
        Küche: {source}
    graph:   # four spaces
        people: {{type: walker, period: 30}}
"""
CAMERA = "{type: paint, rate: 20, size: [640, 360], rgb: [60, 60, 60]}"
COUNTING = """\
        tracks: {type: track, input: people, patience: 0.2}
        door: {type: line, input: tracks, points: [[0.5, 0], [0.5, 1]]}
        two: {type: rule, input: tracks, at_least: 2, message: "<b>Two</b> are here"}
"""
CLIPS = "    sinks: {evidence: {type: clips, path: clips, events: [raised], before: 1, after: 1}}"


def open_page(browser, port):
    page = browser.new_page(viewport={"width": 360, "height": 740})
    page.faults = []
    page.on("pageerror", lambda error: page.faults.append(error))
    page.goto(f"http://127.0.0.1:{port}/")
    return page


def test_a_phone_shows_a_rule_its_evidence_and_the_history_and_then_the_saved_counts(start, port, browser):
    daemon = start(CONFIG.format(port=port, source=CAMERA) + COUNTING + CLIPS)
    daemon.wait_for_health()
    page = open_page(browser, port)
    for state in ("raised", "clear"):
        expect(page.locator(".rules li")).to_have_text(f"two: {state}")
    alert = page.locator("#events li.raised").last
    expect(alert).to_contain_text("<b>Two</b> are here: 2")
    expect(alert).to_contain_text(page.evaluate("new Date().getFullYear().toString()"))
    alert.scroll_into_view_if_needed()
    expect(alert.locator("img")).to_have_js_property("naturalWidth", 640)
    clip = wait_for(lambda: next(Path("clips").glob("*.mp4"), None))
    alert.get_by_text("Play the clip").click()
    expect(page.locator("dialog video")).to_have_js_property("videoWidth", 640)
    part = ask(port, "/" + alert.get_by_text("Save").get_attribute("href"), Range="bytes=4-7")
    assert (part.status, part.body) == (206, clip.read_bytes()[4:8])
    page.keyboard.press("Escape")

    expect(page.locator("#series option:checked")).to_have_text("Küche · door · in")
    expect(page.locator("#bars span").last).to_be_visible()
    with page.expect_download() as download:
        page.get_by_text("Download CSV").click()
    assert ",Küche,door,person,in," in Path(download.value.path()).read_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [get(port, path)[0] for path in ("/clip?event=../c", "/picture", "/history?by=minute&last=9999")] == [
        404,
        404,
        400,
    ]

    daemon.stop()
    expect(page.locator("#problems")).to_contain_text("What is shown below is from")
    start(CONFIG.format(port=port, source="{uri: 'rtsp://127.0.0.1:9/'}") + COUNTING)
    expect(page.locator(".age")).to_have_text("These figures are as they were saved.")
    expect(page.locator(".counts tr").last).to_contain_text("person")
    assert not page.faults


def test_a_zone_is_drawn_by_keyboard_and_its_yaml_runs_where_there_was_no_tracker(start, port, browser):
    daemon = start(CONFIG.format(port=port, source=CAMERA))
    daemon.wait_for_health()
    page = open_page(browser, port)
    expect(page.locator("#verdict")).to_have_text("healthy")
    page.locator(".view svg").focus()
    for key in ["Enter", "ArrowRight", "Enter", "ArrowDown", "ArrowLeft", "Enter", "ArrowRight", "Enter"]:
        page.keyboard.press(key)
    expect(page.locator(".advice")).to_contain_text("crosses itself")
    page.keyboard.press("Backspace")
    page.get_by_label("Name").fill("people")
    expect(page.locator(".advice")).to_contain_text("has a people already")
    page.get_by_label("Name").fill("bay: ${1}")
    write(daemon.config, daemon.config.read_text() + page.locator(".sketch pre").text_content())
    assert daemon.reload()["ok"]
    expect(page.locator(".counts dt")).to_have_count(3)


def test_a_zone_that_a_reload_adds_shows_on_an_idle_source(start, port):
    Path("in").mkdir()
    save("in/1.png", plain((60, 60, 60), 320, 240))
    daemon = start(text := CONFIG.format(port=port, source="{uri: in, watch: true}") + COUNTING)
    daemon.wait_for_health(lambda health: health["sources"]["Küche"]["processed"])
    before = ask(port, "/snapshot")
    daemon.reload(text + "        bay: {type: zone, input: tracks, points: [[0, 0], [0.4, 0], [0, 0.5]]}")
    after = get(port, f"/snapshot?after={before.headers['X-Frame']}")[1]
    blues = [Image.open(io.BytesIO(each)).getpixel((20, 60))[2] for each in (before.body, after)]
    assert blues[1] > blues[0] + 20
