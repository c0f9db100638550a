import random
from datetime import datetime

import numpy as np
import pytest

from edgeinfer.api import Classes, Frame, Text
from edgeinfer_plugins.nodes import Filter, Line, Rule, Track, Zone
from edgeinfer_plugins.nodes.rules.hours import Hours
from tests.support.walks import PICTURE, detections, events, node, person, play


def crowd(count):
    return [person(100 + 100 * n) for n in range(count)]


def told(rule, counts, start=1.8e9):
    """`counts` by the second. Gives each event with its second."""
    frames = ((at, Frame("s", at, PICTURE, start + at, at), count) for at, count in counts.items())
    return [
        (at, kind) for at, frame, count in frames for kind, _ in rule.process(frame, detections(crowd(count))).events()
    ]


def seconds(*spans):
    return dict(enumerate(count for count, length in spans for _ in range(length)))


def test_it_is_raised_once_the_test_has_held_and_cleared_once_it_has_failed_for_as_long():
    counts = seconds((4, 3), (3, 1), (4, 6), (0, 3), (4, 1), (0, 5))
    assert told(node(Rule, at_least=4, **{"for": 3}), counts) == [(7, "raised"), (17, "cleared")]


def test_a_cooldown_puts_the_next_alert_off_and_loses_none_that_lasts():
    counts = seconds((1, 2), (0, 2), (1, 2), (0, 2), (1, 6))
    assert told(node(Rule, at_least=1, cooldown=10), counts) == [(0, "raised"), (2, "cleared"), (10, "raised")]


def test_with_repeat_it_is_raised_on_every_frame_or_once_in_each_cooldown():
    counts = seconds((1, 3), (0, 1), (1, 4))
    raised = [
        [at for at, kind in told(node(Rule, at_least=1, repeat=True, cooldown=each), counts) if kind == "raised"]
        for each in (0, 2)
    ]
    assert raised == [[0, 1, 2, 4, 5, 6, 7], [0, 2, 4, 6]]


def test_a_filter_that_could_keep_nothing_is_refused():
    with pytest.raises(ValueError, match="min_area is above max_area"):
        node(Filter, min_area=0.5, max_area=0.1)


def test_a_silence_neither_raises_nor_clears():
    counts = dict.fromkeys([0, 1, 2, 100, 101, 102, 103], 1) | dict.fromkeys([104, 300, 301, 302, 303], 0)
    assert told(node(Rule, at_least=1, **{"for": 3}), counts) == [(103, "raised"), (303, "cleared")]


def test_a_slow_camera_and_a_shut_gate_are_no_silence():
    assert told(node(Rule, at_least=1, **{"for": 100}), dict.fromkeys(range(0, 300, 60), 1)) == [(240, "raised")]
    assert not told(node(Rule, at_least=1, **{"for": 30}), dict.fromkeys([0, 0.1, 60, 200], 1))
    rule, one = node(Rule, at_least=1, **{"for": 30}), detections(crowd(1))
    assert rule.process(Frame("s", 0, PICTURE, 0, 0), one).good_until() == pytest.approx(30)
    assert rule.process(Frame("s", 1, PICTURE, 30, 30, held_s=29.9), one).active


def test_a_successor_with_the_same_memory_raises_nothing_again_and_keeps_the_cooldown():
    first, second, third = (node(Rule, at_least=1, cooldown=100) for _ in range(3))
    second.memory = third.memory = first.memory
    assert told(first, {0: 1}) == [(0, "raised")]
    assert told(second, {0: 1, 1: 0}, start=1.8e9 + 20) == [(1, "cleared")]
    assert told(third, seconds((1, 70)), start=1.8e9 + 40) == [(60, "raised")]


@pytest.mark.parametrize("seed", range(20))
def test_events_alternate_and_each_has_its_cause(seed):
    rng = random.Random(seed)
    hold, cooldown = rng.randrange(4), rng.randrange(12)
    counts = seconds(*((rng.randrange(4), rng.randrange(1, 8)) for _ in range(40)))
    happened = told(node(Rule, at_least=2, cooldown=cooldown, **{"for": hold}), counts)
    assert [kind for _, kind in happened] == [("raised", "cleared")[n % 2] for n in range(max(len(happened), 2))]
    for at, kind in happened:
        assert {counts[each] >= 2 for each in range(at - hold, at + 1)} == {kind == "raised"}
    assert np.diff([at for at, _ in happened[::2]]).min() >= cooldown


@pytest.mark.parametrize(
    ("hours", "inside", "outside"),
    [
        ("Mon-Sat 08:00-20:00", ["2027-01-04 08:00", "2027-01-09 19:59"], ["2027-01-04 20:00", "2027-01-10 12:00"]),
        ("Sun 22:00-06:00", ["2027-01-10 23:00", "2027-01-11 05:59"], ["2027-01-10 05:00", "2027-01-11 23:00"]),
        ("fri-monday", ["2027-01-10 00:00", "2027-01-11 23:59"], ["2027-01-12 00:00"]),
        ("Tue, Thu 9:00 – 24:00", ["2027-01-07 23:59"], ["2027-01-06 10:00", "2027-01-08 00:00"]),
        # The clocks go forward, and then back, so that 02:30 comes twice.
        ("22:00-06:00", ["2027-03-28T03:59Z", "2027-10-31T04:59Z"], ["2027-03-28T04:00Z", "2027-10-31T05:00Z"]),
        ("02:00-03:00", ["2027-10-31T00:30Z", "2027-10-31T01:30Z"], ["2027-03-28T01:30Z", "2027-10-31T02:00Z"]),
    ],
)
def test_hours_go_by_the_local_wall_clock(zone, hours, inside, outside):
    zone()
    moments = [datetime.fromisoformat(each.replace("Z", "+00:00")).timestamp() for each in inside + outside]
    assert [Hours([hours]).at(each)[0] for each in moments] == [True] * len(inside) + [False] * len(outside)


def test_the_wait_begins_with_the_hours_and_their_end_clears_it(zone):
    zone()
    rule, start = node(Rule, at_least=1, during="08:00-08:01", **{"for": 5}), datetime(2027, 1, 4, 7, 59, 50)
    assert told(rule, seconds((1, 90)), start.timestamp()) == [(15, "raised"), (75, "cleared")]


@pytest.mark.parametrize(("keys", "last"), [({"at_least": 1}, False), ({"at_least": 1, "direction": "out"}, True)])
def test_a_line_is_tested_by_in_less_out_unless_a_direction_is_named(keys, last):
    there_and_back = [[person(x)] for x in (*range(400, 600, 10), *range(600, 400, -10))]
    results = play(there_and_back, node(Track), node(Line, points=[[0.5, 0], [0.5, 1]]), node(Rule, **keys))
    assert (results[20].active, results[-1].active) == (not last, last)


@pytest.mark.parametrize("given", [Classes(np.ones(1), np.zeros(1, int), ("Open",)), Text("OPEN", 1)])
def test_is_tests_a_top_class_or_a_text(given):
    frame = Frame("s", 0, PICTURE, 0, 0)
    assert [node(Rule, **{"is": each}).process(frame, given).active for each in (["ajar", "open"], "shut")] == [
        True,
        False,
    ]


def test_each_track_is_raised_once_though_they_overlap_or_hide():
    scenes = [[person(200)] * (n not in range(8, 12)) * (n < 30) + [person(700)] * (5 <= n < 30) for n in range(60)]
    happened = events(play(scenes, node(Track), node(Rule, each=True, **{"for": 0.3})))
    assert [(each["type"], each["track_id"]) for each in happened] == [
        ("raised", 1),
        ("raised", 2),
        ("cleared", 1),
        ("cleared", 2),
    ]


def test_after_a_restart_those_in_view_are_not_raised_again_but_a_newcomer_is():
    before, after = node(Rule, each=True), node(Rule, each=True)
    after.memory = before.memory
    assert len(events(play([[person(200)]] * 3, node(Track), before))) == 1
    happened = events(play([[person(200)]] * 3 + [[person(200), person(700)]] * 3, node(Track), after))
    assert [each["box"][0] for each in happened] == [680]


def test_with_and_without_ask_what_lies_mostly_inside():
    hat, beside = (90, 395, 110, 415, 0.9, 1), (315, 400, 335, 420, 0.9, 1)
    found, frame = detections([person(100), person(300), hat, beside]), Frame("s", 0, PICTURE, 0, 0)

    def lefts(given, **keys):
        return node(Filter, classes="person", **keys).process(frame, given).boxes[:, 0].tolist()

    assert (lefts(found, **{"with": "car"}), lefts(found, without="car")) == ([80], [280])
    assert lefts(found, **{"with": "person"}) == []
    on_crops = found[:2].attach({"hats": (found[2:3], None)})
    assert lefts(on_crops, without="car") == [280]


def test_inside_tests_a_boxs_anchor():
    found, frame = detections([person(100), person(700)]), Frame("s", 0, PICTURE, 0, 0)
    feet = found.boxes[0, 3] / PICTURE.size.height - 0.001
    corner = [[0, feet], [0.5, feet], [0.5, 1], [0, 1]]
    assert node(Filter, inside=corner).process(frame, found).boxes[:, 0].tolist() == [80]
    assert not node(Filter, inside=corner, anchor="center").process(frame, found)


def test_lines_and_zones_take_only_their_classes():
    scenes = [[person(x, 300), person(x, 800, class_id=1)] for x in range(400, 600, 10)]
    line = node(Line, points=[[0.5, 0], [0.5, 1]], classes="car")
    area = node(Zone, points=[[0.5, 0], [1, 0], [1, 1], [0.5, 1]], classes="person")
    assert play(scenes, node(Track), line)[-1].by_class == {"car": {"in": 1, "out": 0}}
    assert play(scenes, node(Track), area)[-1].by_class == {"person": 1}


def test_long_after_a_restart_a_track_is_new_and_the_old_one_is_cleared():
    before, after = node(Rule, each=True), node(Rule, each=True)
    after.memory = before.memory
    play([[person(200)]] * 3, node(Track), before)
    assert sorted(each["type"] for each in events(play([[person(200)]], node(Track), after, time=86400))) == [
        "cleared",
        "raised",
    ]


def test_the_wait_goes_on_from_one_file_of_a_recording_to_the_next():
    rule = node(Rule, at_least=1, **{"for": 3})
    frames = (Frame("s", n, PICTURE, 1e9 + n, 0, f"{n // 2}.mp4", n % 2, shot_at=1e9 + n) for n in range(6))
    assert [rule.process(frame, detections(crowd(1))).active for frame in frames] == [False] * 3 + [True] * 3


def test_is_picks_the_boxes_of_whose_crops_a_model_has_said_so():
    found = detections(crowd(3)).attach({"reader": (Text("AB", 1), None, Text("CD", 1))})
    verdicts = [
        node(Rule, **{"is": ["cd", "ef"]}, **keys).process(Frame("s", 0, PICTURE, 0, 0), found)
        for keys in ({}, {"at_least": 2})
    ]
    assert ([each.active for each in verdicts], len(verdicts[0].culprits)) == ([True, False], 1)
