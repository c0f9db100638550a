from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from edgeinfer.api import Anomaly, Size
from edgeinfer.datasets import Sample
from edgeinfer.evaluation.average_precision import ClassTally
from edgeinfer.evaluation.class_matching import match_classes
from edgeinfer.evaluation.comparison import compare
from edgeinfer.evaluation.scorers.anomalies import AnomalyScorer
from tests.support import graphs
from tests.support.commands import cli, on_terminal, write
from tests.support.media import plain, save

PERSON, CAR = (8, 12, 30, 40, 0.9, 0), (40, 12, 60, 40, 0.6, 1)


@pytest.fixture
def data():
    write("d/classes.txt", "person\ncar\n")
    for n in range(12):
        save(f"d/{n}.png", plain((n, 0, 0), 64, 64))
        write(f"d/{n}.txt", "0 0.297 0.406 0.344 0.437\n" + "1 0.781 0.406 0.312 0.437\n" * (n < 8))
    return "d"


def test_a_model_that_loses_a_class_is_worse_and_the_pictures_show_it(data):
    old, new = graphs.detector("old.onnx", [PERSON, CAR]), graphs.detector("new.onnx", [PERSON], ["person"])
    done = cli("eval", new, data, "--against", old, "--save", "out")
    report = done.report
    assert (report["verdict"], report["map50"], report["against"]["per_class"]["car"]["boxes"]) == ("worse", 1, 8)
    assert {name: each["verdict"] for name, each in report["difference"]["per_class"].items()} == {
        "person": "unclear",
        "car": "worse",
    }
    assert ("worse on car" in done.err, report["against"]["best_threshold"] < 0.6) == (True, True)
    assert report["worse_pictures"] == [f"d/{n}.png" for n in range(8)]
    assert Image.open(next(Path("out/worse").iterdir())).width > 128
    assert cli("eval", old, data, "--against", new).report["verdict"] == "better"
    assert "It is unclear which is better" in on_terminal("eval", old, data, "--against", old)


def test_a_class_in_a_few_pictures_gets_no_verdict(data):
    for n in range(2, 8):
        write(f"d/{n}.txt", "0 0.297 0.406 0.344 0.437\n")
    old, new = graphs.detector("old.onnx", [PERSON, CAR]), graphs.detector("new.onnx", [PERSON])
    car = cli("eval", new, data, "--against", old).report["difference"]["per_class"]["car"]
    assert (car["value"] < 0, car["verdict"]) == (True, "unclear")


def test_labels_also_name_the_classes_of_an_old_model_that_has_none(data, assets):
    old = assets / "models/yolox_nano.onnx"
    flags = "--labels", "coco", "--classes", "person", "--backend", "onnxruntime"
    assert list(cli("eval", old, data, "--against", old, *flags).report["against"]["per_class"]) == ["person"]


def test_models_of_two_kinds_are_refused(data, means):
    assert (
        "compare two of one kind"
        in cli("eval", graphs.detector("n.onnx", [PERSON]), data, "--against", means, code=78).err
    )


@pytest.mark.parametrize("seed", range(5))
def test_weighting_a_picture_is_the_same_as_repeating_it(seed):
    rng = np.random.default_rng(seed)
    pictures = [(rng.random(4), rng.integers(-1, 2, (10, 4)).astype(np.int8), 4) for _ in range(8)]
    times, weighted, repeated = rng.multinomial(8, [1 / 8] * 8), ClassTally(), ClassTally()
    for n, each in enumerate(pictures):
        weighted.add(*each, n)
        for _ in range(times[n]):
            repeated.add(*each)
    assert weighted.resampled(times[None].astype(float))[0][0] == pytest.approx(repeated.average_precisions().mean())


def scored(scores, truths):
    scorer = AnomalyScorer(match_classes(["good", "bad"], ["good", "bad"]))
    for score, truth in zip(scores, truths, strict=True):
        scorer.add(Sample("", None, int(truth)), Anomaly(np.full((1, 1), score), np.arange(4)), Size(1, 1))
    return SimpleNamespace(scorer=scorer, report=scorer.report(), badness=dict.fromkeys(range(len(scores)), 0))


def test_auroc_counts_a_tie_as_half():
    report = scored([0.1, 0.4, 0.6, 0.4, 0.9], [0, 0, 0, 1, 1]).report
    assert (report["auroc"], report["misses"], report["false_alarms"]) == (0.75, 1, 1)


def test_two_equally_good_models_are_seldom_told_apart_and_a_small_steady_gain_is():
    rng, truths = np.random.default_rng(0), np.arange(200) % 2
    verdicts = [compare(*(scored(rng.normal(truths), truths) for _ in "ab"), {})["verdict"] for _ in range(40)]
    assert verdicts.count("unclear") >= 35
    assert (
        compare(scored((noisy := rng.normal(truths)) + truths / 10, truths), scored(noisy, truths), {})["verdict"]
        == "better"
    )
