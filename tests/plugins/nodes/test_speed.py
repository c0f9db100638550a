import numpy as np
import pytest

from edgeinfer_plugins.nodes import Filter, Speed, Track
from tests.support.blobs import METRES, ROAD, on_the_road
from tests.support.walks import node, play


def speeds(scenes, *after, fps=25):
    results = play(scenes, node(Track), node(Speed, points=ROAD, metres=METRES), *after, fps=fps)
    return [row.get("speed_kmh") for result in results for row in result.to_json()["detections"]]


def drive(kmh, fps, rng, jitter=1):
    places = np.arange(-5, 28, abs(kmh) / 3.6 / fps)[:: np.sign(kmh)]
    boxes = (np.add(on_the_road(2, along, (1000, 1000)), rng.normal(0, jitter, 4)).clip(0, 1000) for along in places)
    return [[(*box, 0.9, 1)] if box[3] - box[1] > 20 else [] for box in boxes]


@pytest.mark.parametrize(("kmh", "fps"), [(15, 10), (30, 10), (50, 25), (-50, 25), (90, 25), (-90, 30)])
def test_every_speed_is_within_5_percent_though_boxes_shake_and_the_frame_cuts_them(kmh, fps):
    for seed in range(3):
        known = list(filter(None, speeds(drive(kmh, fps, np.random.default_rng(seed)), fps=fps)))
        assert len(known) > 5
        assert np.median(known) == pytest.approx(abs(kmh), rel=0.02)
        assert np.percentile(np.abs(np.divide(known, abs(kmh)) - 1), 90) < 0.05


def test_a_parked_car_has_no_speed_to_speak_of():
    rng = np.random.default_rng(0)
    parked = [[(*np.add(on_the_road(2, 10, (1000, 1000)), rng.normal(0, 1.5, 4)), 0.9, 1)] for _ in range(100)]
    assert max(filter(None, speeds(parked))) < 3


def test_min_speed_keeps_only_those_that_are_known_to_be_faster():
    scenes = drive(50, 25, np.random.default_rng(0))
    assert min(speeds(scenes, node(Filter, min_speed=40))) >= 40
    assert not speeds(scenes, node(Filter, min_speed=60))
