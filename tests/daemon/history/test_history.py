import csv
import io
import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime
from pathlib import Path

import pytest

from edgeinfer.daemon.history.ledger import WATCHED, Ledger, Series
from edgeinfer.daemon.history.reading import Query, read_history
from edgeinfer.daemon.history.store import FILE, Store
from edgeinfer.documents.spreadsheets import text_cell
from tests.support.blobs import FINDER, PERSON, painted
from tests.support.commands import cli, on_terminal, wait_for, write
from tests.support.media import clip

DOOR = {"type": "line", "input": "tracks", "points": [[0.5, 0], [0.5, 1]]}
IN, SEEN = Series("cam", "door", "person", "in", "sum"), Series("cam", "door", "", "in out", WATCHED)


def config(source, finder=None, **nodes):
    graph = {"seen": (finder or {"type": "blobs"}) | {"publish": False}, "tracks": {"type": "track", "input": "seen"}}
    return json.dumps({"state_dir": "state", "sources": {"cam": source}, "graph": graph | {"door": DOOR} | nodes})


def table(rows, node):
    return {
        (row["start"][11:16], row["measure"]): (row["value"], row["coverage"]) for row in rows if row["node"] == node
    }


@pytest.fixture
def recording(install, zone):
    """Somebody walks through the right half in 20 s, and then nobody comes."""
    install(FINDER)
    zone()
    clip("a.mp4", [painted((PERSON, (4 * n - 20, 100, 4 * n + 20, 200))) for n in range(300)], rate=2)
    bay = {"type": "zone", "input": "tracks", "points": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]}
    nodes = {"bay": bay, "busy": {"type": "rule", "input": "bay", "at_least": 1}}
    return lambda start: write("c.yaml", config({"uri": "a.mp4", "start": start}, **nodes))


def test_a_recording_is_dated_from_its_start_and_quiet_minutes_differ_from_unwatched_ones(recording):
    records = cli("run", recording("2027-01-05 08:00")).records
    assert (records[0]["time"], records[-1]["time"]) == ("2027-01-05T07:00:00.000Z", "2027-01-05T07:02:29.500Z")
    cli("run", recording("2027-01-05T07:05Z"))
    rows = cli("history", "c.yaml", "--by", "minute").records
    door, bay = table(rows, "door"), table(rows, "bay")
    assert [door[f"08:0{n}", "in"] for n in range(6)] == [(1, 1), (0, 1), (0, 0.492), (0, 0), (0, 0), (1, 1)]
    assert [bay["08:00", each][0] for each in ("entered", "peak", "dwell_s", "occupancy")] == pytest.approx(
        [1, 1, 22, 0.4], rel=0.1
    )
    assert table(rows, "busy")["08:00", "raised"] == (1, 1)
    assert table(rows, "tracks")["08:00", "count"][0] == pytest.approx(0.7, abs=0.03)

    cli("run", recording("2027-01-05 08:00"))  # Again, as when a config is being tuned.
    assert table(cli("history", "c.yaml", "--by", "day").records, "door")["00:00", "in"] == (2, 0.003)
    span = ["--since", "2027-01-05 08:01", "--until", "2027-01-05 08:03"]
    assert {each["start"][11:16] for each in cli("history", "c.yaml", "--by", "minute", *span).records} == {
        "08:01",
        "08:02",
    }
    assert "2027-01-05 08:00  cam" in on_terminal("history", "c.yaml")
    assert "such as 2027-01-05" in cli("history", "c.yaml", "--since", "5/1/27", code=2).err


GAUGE = """
    class Depth(api.Result):
        kind, state_readings = "depth", {readings}

        def to_json(self):
            return {{}}

        def measures(self):
            return [api.Measure("tank", "depth", 3, "{how}")]

    class Gauge(api.Node):
        name, accepts, produces = "gauge", api.FRAME, "depth"

        def __init__(self, options): ...

        def process(self, frame, given):
            return Depth()

    @api.hookimpl
    def edgeinfer_nodes():
        return [Gauge]
"""


@pytest.mark.parametrize(
    ("readings", "how"), [("()", "mean"), ('(api.Reading(("n",), "count"),)', "mean"), ("()", "avg")]
)
def test_a_plugins_result_gets_the_rows_that_it_measures_and_no_others(install, readings, how):
    install(GAUGE.format(readings=readings, how=how))
    clip("a.mp4", [painted()] * 4, rate=2)
    sources = {"cam": {"uri": "a.mp4", "start": "2027-01-05 08:00"}}
    ran = cli("run", write("c.yaml", json.dumps({"sources": sources, "graph": {"g": {"type": "gauge"}}})))
    rows = [
        (each["measure"], each["value"], each["coverage"]) for each in cli("history", "c.yaml", "--by", "day").records
    ]
    assert (rows, "use sum, level" in ran.err) == (([("depth", 3, 0.001)], False) if how == "mean" else ([], True))


def test_sums_equal_the_counts_through_kills_and_while_it_runs_and_no_alert_comes_twice(stranger, start):
    label = '=HYPERLINK("x"), Küche'
    text = config(
        {"type": "paint", "rate": 200},
        {"type": "walker", "label": label},
        tracks={"type": "track", "input": "seen", "patience": 0.01},
        there={"type": "rule", "input": "tracks", "at_least": 1},
    )

    def summed(measure):
        return sum(each["value"] for each in cli("history", "daemon.yaml").records if each["measure"] == measure)

    def saved():
        rows = json.loads(Path("state/counts.json").read_text())["counts"]
        return sum(each["in"] for row in rows for each in row[3].get("by_class", {}).values())

    raised, rng = [], random.Random(0)
    for records in (300, 1200, 200):  # The longest outlasts the first write of the history.
        daemon = start(text)
        daemon.wait_for_records(records + rng.randrange(20))
        wait_for(Path("state/counts.json").exists)
        assert saved() <= summed("in") <= saved()
        daemon.kill()
        assert summed("in") == saved() > 0
        raised += [event for each in daemon.records for event in each["events"] if event["node"] == "there"]
    (daemon := start(text)).wait_for_records(50)
    cli("reset", "daemon.yaml", "--source", "cam")
    daemon.stop()
    assert summed("in") > saved()
    assert (len(raised), summed("raised")) == (1, 1)
    assert json.loads(Path("state/counts.json").read_text())["counts"][-1][3]["active"]
    out = cli("history", "daemon.yaml", "--csv").out
    assert out.startswith("\ufeffstart,source,node,label,measure,value,coverage")
    assert f"'{label}" in {each["label"] for each in csv.DictReader(io.StringIO(out))}


def stored(minutes, limit=1 << 30):
    with closing(Store(Path(FILE))) as store:
        for start in range(0, len(minutes), 500):
            ledger = Ledger()
            for minute in minutes[start : start + 500]:
                ledger.add(minute, SEEN, 60)
                ledger.add(minute, IN, 1)
            store.add(ledger, is_journaled=False)
            store.trim(limit)


def read(by):
    periods = read_history(Path(), {}, Query(by))
    return [
        (start, value, share) for start, values, _ in periods for name, value, share in values if name.measure == "in"
    ]


@pytest.mark.parametrize("rule", ["CET-1CEST,M3.5.0,M10.5.0/3", "IST-5:30"])
def test_each_minute_is_in_exactly_one_row_through_clock_changes_jumps_and_rolling_up(zone, rule):
    zone(rule)
    first = int(datetime(2027, 10, 15).timestamp())
    minutes = [
        *range(60, 660, 60),
        *range(first, int(datetime(2027, 11, 4).timestamp()), 60),
        *range(first + 3600, first + 7200, 60),
    ]
    stored(minutes, limit=700_000)
    assert Path(FILE).stat().st_size < 700_000
    for by in ("minute", "hour", "day"):
        rows = read(by)
        assert sum(value for _, value, _ in rows) == len(minutes)
        assert len({start.timestamp() for start, *_ in rows}) == len(rows)
        assert {share for start, _, share in rows if start.year > 1970} == {1}
    assert {start.minute for start, *_ in read("hour")} == {0}
    assert Counter(value for _, value, _ in read("day"))[1500] == 1 + rule.startswith("CET")
    assert Counter(value for _, value, _ in read("minute")).keys() == {1, 10, 60, 120}


def test_a_damaged_history_is_set_aside_and_a_newer_one_is_refused(recording):
    write(f"state/{FILE}", "junk" * 2000)
    assert "is damaged" in cli("run", recording("2027-01-05 08:00")).err
    assert Path("state/history.corrupt").exists()
    assert table(cli("history", "c.yaml").records, "door")["08:00", "in"][0] == 1
    with closing(sqlite3.connect(f"state/{FILE}")) as db:
        db.execute("PRAGMA user_version = 2")
    assert all("upgrade" in cli(each, "c.yaml", code=78).err for each in ("run", "history"))


@pytest.mark.parametrize("text", ["=1+1", " +x", "@a", "-3", "\tx", "007", "3-4", "1e5", "1/2"])
def test_what_a_spreadsheet_would_act_on_stays_text(text):
    assert next(csv.reader([text_cell(text)])) == [f"'{text}"]


@pytest.mark.parametrize("text", ["person", 'a,"b"', "12", "0", "3rd floor"])
def test_other_text_is_unchanged(text):
    assert next(csv.reader([text_cell(text)])) == [text]
