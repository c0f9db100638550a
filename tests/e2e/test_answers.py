"""Trackers, lines and states in a daemon: the record, votes, regions, tiles, and counts that last."""

import json
from pathlib import Path

import numpy as np
import pytest

import edgeinfer
from edgeinfer.api import Classes, Postprocessing, Size
from edgeinfer.api.boxes import overlaps
from edgeinfer.api.results.selection import Selection
from edgeinfer.graph.tracks import TrackVote
from edgeinfer.models.inference.tiles import tiles_of
from tests.support import graphs
from tests.support.commands import cli, wait_for, write
from tests.support.media import clip, plain, quadrants, save
from tests.support.walks import detections

RED, GREEN = (200, 20, 20), (20, 200, 20)


def run(*nodes, uri="c.mp4", code=0, flags=()):
    lines = [f"sources: {{s: {{uri: {uri}}}}}", "graph:", *(f"  {node}" for node in nodes)]
    return cli("run", write("c.yaml", "\n".join(lines)), *flags, code=code)


@pytest.fixture
def boxes(means):
    clip("c.mp4", [plain(RED)] * 3)
    return graphs.detector("boxes.onnx", [(8, 12, 30, 40, 0.9, 0), (40, 12, 60, 40, 0.15, 1)])


def test_a_model_that_only_a_tracker_reads_is_left_out_and_its_weak_boxes_never_show(boxes):
    results = run("b: {model: boxes.onnx}", "t: {type: track, input: b}").records[-1]["results"]
    assert list(results) == ["t"]
    assert [(each["label"], each["track_id"]) for each in results["t"]["detections"]] == [("person", 1)]
    results = run("b: {model: boxes.onnx}", "t: {type: track, input: b}", "f: {type: filter, input: b}").records[0][
        "results"
    ]
    assert [len(results[name]["detections"]) for name in "btf"] == [1, 1, 1]


def test_a_classifier_votes_over_a_track_and_rests_once_it_is_settled(boxes):
    clip("c.mp4", [plain(GREEN if n in (2, 9) or 20 <= n <= 54 else RED) for n in range(70)])
    records = run(
        "b: {model: boxes.onnx}", "t: {type: track, input: b}", "v: {model: means.onnx, input: t, of: all}"
    ).records
    votes = [each["results"]["t"]["detections"][0]["results"]["v"]["classes"][0] for each in records]
    assert {each["label"] for each in votes} == {"red"}
    changed_at = [n for n in range(1, 70) if votes[n]["score"] != votes[n - 1]["score"]]
    assert changed_at == [2, 3, 4, 54, 55]


def test_views_that_the_frames_edge_cuts_count_only_until_there_is_a_whole_one():
    vote = TrackVote(Classes.vote_type)
    for whole, label in [(False, "dress")] * 9 + [(True, "boot")] + [(False, "dress")] * 9:
        if vote.note_view(whole=whole) and vote.wants_a_look(0):
            vote.add(Classes(np.ones(1), np.array([label == "boot"], int), (label,)), 0, Selection(0))
    assert list(vote.result) == [("boot", 1, 1)]


def test_a_region_has_a_state_that_settles_behind_a_shut_gate(means):
    def lamp(colour):
        picture = plain((20, 20, 200), 128, 96)
        picture[:48, 64:] = colour
        return picture

    clip("c.mp4", [lamp(RED)] * 40 + [lamp(GREEN)] * 40)
    records = run(
        "moving: {type: motion}",
        "seen: {model: means.onnx, input: moving, region: [[0.5, 0], [1, 0.5]]}",
        "lamp: {type: state, input: seen, debounce: 0.5}",
    ).records
    ((frame, event),) = [(each["frame"], event) for each in records for event in each["events"]]
    assert (event["node"], event["type"], event["from"], event["to"]) == ("lamp", "changed", "red", "green")
    assert 52 <= frame <= 56
    assert records[-1]["results"]["lamp"] == {"state": "green", "repeated": True}


@pytest.mark.parametrize("second_gate", ["one", "other"])
def test_an_object_that_stands_still_behind_gates_stays_and_loiters_on_time(boxes, second_gate):
    clip("c.mp4", [plain(RED)] * 70, rate=2)
    records = run(
        "one: {type: motion, interval: 12}",
        "other: {type: motion, interval: 14}",
        "a: {model: boxes.onnx, input: one}",
        f"b: {{model: boxes.onnx, input: {second_gate}}}",
        "t: {type: track, input: [a, b]}",
        "bay: {type: zone, input: t, points: [[0, 0], [1, 0], [1, 1], [0, 1]], loiter: 5}",
    ).records
    assert [(each["offset_s"], event["type"]) for each in records for event in each["events"]] == [
        (0, "entered"),
        (5, "loitering"),
    ]


def test_a_reload_that_changes_only_the_gate_keeps_the_tracks(boxes, stranger, start):
    config = """
        sources: {s: {type: paint, rate: 30}}
        graph:
          moving: {type: motion, threshold: %d}
          b: {model: boxes.onnx, input: moving}
          t: {type: track, input: b}
        """
    daemon = start(config % 12)
    daemon.wait_for_records(10)
    daemon.reload(config % 13)
    records = daemon.wait_for_records(5)
    assert {found["track_id"] for each in records for found in each["results"]["t"]["detections"]} == {1}


def test_a_detectors_region_gives_boxes_in_the_whole_frame(boxes):
    (found,) = cli("predict", boxes, save("p.png", quadrants(128, 128)), "--region", "0.5,0.5,1,1").records
    assert found["results"]["model"]["detections"][0]["box"] == [72, 76, 94, 104]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("{type: line, input: t, points: [[320, 0], [320, 480]]}", "fractions, not pixels"),
        ("{type: line, input: t, points: [[0.5, 0.5], [0.5, 0.5]]}", "two different points"),
        ("{type: line, input: t, points: [[0, 0], [1, 1]], reset: weekly}", "expected daily"),
        ("{type: line, input: b, points: [[0, 0], [1, 1]]}", "put a `type: track` node before it"),
        ("{type: zone, input: t, points: [[0, 0], [1, 1], [1, 0], [0, 1]]}", "crosses itself"),
        ("{type: zone, input: t, points: [[0, 0], [0.5, 0.5], [1, 1]]}", "no area"),
        ("{type: state, input: t}", "needs classes"),
        ("{model: means.onnx, region: [10, 10, 200, 200]}", "fractions, not pixels"),
        ("{model: means.onnx, tiles: 2x2}", "only a detector"),
    ],
)
def test_bad_geometry_is_refused_with_its_line(boxes, node, message):
    error = run("b: {model: boxes.onnx}", "t: {type: track, input: b}", f"x: {node}", code=78).err
    assert "c.yaml:5: graph.x" in error
    assert message in error


def test_tiles_cover_the_frame_and_overlap():
    assert tiles_of(Size(900, 500), Size(2, 1), Size(64, 64), 0.2) == [(0, 0, 500, 500), (400, 0, 500, 500)]
    assert len(tiles_of(Size(3840, 2160), None, Size(640, 640), 0.2)) == 7 * 4
    assert len(tiles_of(Size(640, 480), None, Size(640, 640), 0.2)) == 1


@pytest.mark.parametrize(
    ("left", "right", "whole", "merged"),
    [
        ([(420, 10, 470, 60)], [(421, 10, 471, 60)], [], [(420, 10, 470, 60)]),  # Seen by both.
        ([(450, 10, 500, 60)], [(450, 10, 560, 60)], [], [(450, 10, 560, 60)]),  # A piece of what the other sees whole.
        ([(200, 10, 500, 90)], [(400, 12, 700, 90)], [], [(200, 10, 700, 90)]),  # Two pieces.
        ([(200, 10, 500, 90)], [(400, 12, 700, 90)], [(205, 9, 690, 92)], [(205, 9, 690, 92)]),
        ([(200, 10, 500, 90)], [(400, 200, 700, 290)], [], [(200, 10, 500, 90), (400, 200, 700, 290)]),
    ],
)
def test_boxes_are_merged_across_a_seam(left, right, whole, merged):
    left, right, whole = (detections([(*box, 0.9, 0) for box in each]) for each in (left, right, whole))
    tiles = np.array([(0, 0, 500, 500), (400, 0, 900, 500)])
    assert whole.merged_with_tiles(
        [left, right], tiles, Size(900, 500), Postprocessing(Selection(0.25))
    ).boxes.tolist() == [*map(list, merged)]


def test_tiles_find_small_people_that_the_whole_frame_misses(assets):
    import av

    frame = next(av.open(assets / "video/vtest.avi").decode(video=0)).to_ndarray(format="rgb24")[::2, ::2]
    large = np.pad(frame, ((500, 112), (700, 516), (0, 0)), constant_values=114)
    whole, tiled = (
        edgeinfer.load(assets / "models/yolo11n_320.onnx", classes="person", **keys) for keys in ({}, {"tiles": "auto"})
    )
    assert len(whole.predict(large)) == 0
    truth = np.loadtxt(assets / "video/vtest.gt.txt", delimiter=",", max_rows=3)[:, 2:6] / 2
    corners = np.hstack([truth[:, :2], truth[:, :2] + truth[:, 2:]]) + (700, 500) * 2
    assert (overlaps(corners, tiled.predict(large).boxes) > 0.4).sum(axis=1).tolist() == [1, 1, 1]


DOOR = """
    state_dir: state
    sources: {cam: {type: paint, offset_s: 0, %s}}
    graph:
      people: {type: walker, period: 100000}
      tracks: {type: track, input: people}
      door: {type: line, input: tracks, points: [[%s, 0], [%s, 1]]}
    """


def count_of(daemon):
    return daemon.wait_for_records(2)[-1]["results"]["door"]["counts"]["in"]


def test_counts_outlive_reloads_kills_and_restarts_until_they_are_reset(stranger, start):
    def config(x=0.5):
        return DOOR % ("rate: 30", x, x)

    daemon = start(config())
    wait_for(lambda: count_of(daemon) == 1)
    daemon.reload(config(0.6))
    assert count_of(daemon) == 1
    wait_for(Path("state/counts.json").exists)
    daemon.kill()
    daemon = start(config())
    wait_for(lambda: count_of(daemon) == 2)
    daemon.stop()
    daemon = start(config())
    wait_for(lambda: count_of(daemon) == 3)
    assert "did you mean door" in cli("reset", daemon.config, "dor", code=1).err
    assert cli("reset", daemon.config, "door").report == {"done": True}
    assert count_of(daemon) == 0


def test_a_reset_waits_for_a_stopped_daemon_and_damaged_counts_are_set_aside(stranger, start):
    def first_count():
        daemon = start(DOOR % ("rate: 30", 0.5, 0.5))
        wait_for(lambda: any(each["events"] for each in daemon.records))
        daemon.stop()
        return daemon.records[0]["results"]["door"]["counts"]["in"], daemon.log

    first_count()
    assert cli("reset", "daemon.yaml").report == {"done": False}
    write("state/reset-broken.json", "{")
    count, log = first_count()
    assert (count, log.count("reset-broken.json is ignored")) == (0, 1)
    stored = Path("state/counts.json")
    stored.write_text(stored.read_text().replace('"in": 1', '"in": 7'))
    count, log = first_count()
    assert (count, "is damaged" in log, Path("state/counts.corrupt").exists()) == (0, True, True)
    stored.write_text(json.dumps({"format": 2}))
    assert "newer edgeinfer" in cli("run", "daemon.yaml", code=78).err


def test_counts_of_files_start_from_zero_and_run_can_save_a_video(stranger):
    config = write("c.yaml", DOOR % ("frames: 20, size: [320, 240]", 0.5, 0.5))
    for _ in range(2):
        assert cli("run", config, "--save", "out").records[-1]["results"]["door"]["counts"] == {"in": 1, "out": 0}
    assert sorted(path.name for path in Path("out").iterdir()) == ["cam-2.mp4", "cam.mp4"]
    import av

    frames = [each.to_ndarray(format="rgb24") for each in av.open("out/cam.mp4").decode(video=0)]
    assert len(frames) == 20
    assert frames[-1][200, 158:162, 2].max() > 120, "the line is drawn on a picture with no blue"
