import io
import os
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from edgeinfer.api import Classes, Frame, Input, InputError, Observation, Picture, SinkContext, Size
from edgeinfer.datasets import open_dataset
from edgeinfer.vision import StoredPicture
from edgeinfer_plugins.nodes import Track
from edgeinfer_plugins.sinks import Collect
from tests.support.media import plain, save
from tests.support.walks import detections, node, person


def picture(seed):
    return Picture.of(np.random.default_rng(seed).integers(0, 255, (10, 10, 3), np.uint8).repeat(20, 0).repeat(20, 1))


def small(x, score=0.9, class_id=0):
    return (*(each / 5 for each in person(x)[:4]), score, class_id)


def collect(answers, step=1.0, pictures=picture, sources="a", tracked=False, about=lambda n: {}, **keys):
    """Returns the reason for each sample, by its second."""
    sink = Collect(Collect.Options(**{"path": "samples", "random": 0} | keys), SinkContext("s", "b", "i", io.BytesIO()))
    tracker = node(Track)
    for n, answer in enumerate(answers):
        for source in sources:
            frame = Frame(source, n, pictures(n), 1_800_000_000 + n * step, n * step)
            results = {"m": answer if isinstance(answer, Classes) else detections(answer)}
            results |= {"t": tracker.process(frame, results["m"])} if tracked else {}
            sink.observe(Observation(frame, results, (), **about(n)))
    sink.close()
    collect.problem = sink.health_problem()
    return [each.name.split("_")[1:3] for each in sorted(Path("samples").rglob("*.jpg"), key=lambda each: each.name)]


def test_the_least_sure_frame_of_a_stretch_is_kept_undrawn_and_train_reads_it():
    scores = [0.9] * 30
    scores[20:23] = 0.5, 0.3, 0.6
    assert collect([[small(500, score, 1)] for score in scores]) == [["a", "unsure"]]
    data = open_dataset(Path("samples"))
    (sample,) = data.splits["all"]
    assert np.abs(sample.read().astype(int) - picture(21).rgb()).mean() < 8
    assert [data.names[each] for each in sample.class_ids] == ["car"]
    assert sample.truth.in_pixels(sample.open().size)[0] == pytest.approx(small(500)[:4], abs=0.01)
    assert "a model's answers" in Path("samples/README.md").read_text()


def test_picks_are_capped_and_spread_over_the_hours_and_the_cameras():
    picks = collect([[small(100 + n * 37 % 800, 0.4)] for n in range(1080)], step=10, sources="ab", per_hour=10)
    times = Counter((each.name[9:11], each.name.split("_")[1]) for each in Path("samples/images").iterdir())
    assert Counter(source for source, _ in picks) == {"a": len(picks) / 2, "b": len(picks) / 2}
    assert (len(times), min(times.values()) >= 8, max(times.values()) <= 11) == (6, True, True), times


def test_near_copies_and_a_doubt_that_never_moves_are_kept_once():
    assert len(collect([[small(100 + 20 * n, 0.4)] for n in range(40)], pictures=lambda _: picture(0))) == 1
    assert len(collect([[small(500, 0.4)]] * 40, path="samples/other")) == 2


@pytest.mark.parametrize(
    ("odd", "reason"),
    [([], "flicker"), ([small(500, class_id=2)], "changed"), ([small(500), small(100, class_id=1)], "rare")],
)
def test_a_missed_track_a_changed_class_and_a_rare_one_are_worth_labelling(odd, reason):
    before = 120 if reason == "rare" else 10
    scenes = [[small(500)]] * before + [odd] + [[small(500)]] * 5
    assert collect(scenes, step=0.1, pictures=lambda _: picture(0), tracked=True) == [["a", reason]]


def test_some_sure_frames_are_picked_at_random():
    assert {reason for _, reason in collect([[small(500)]] * 200, per_hour=3600, random=0.1)} == {"random"}


def test_a_full_folder_loses_its_oldest_samples_but_none_that_a_person_has_touched():
    scenes = [[small(100 + 20 * n, 0.4)] for n in range(40)]
    collect(scenes[:5], per_hour=3600)
    edited, confirmed, annotated, untouched = sorted(Path("samples/labels").iterdir())
    stamp = edited.stat().st_mtime
    edited.write_text("0 0.5 0.5 0.1 0.1\n")
    os.utime(edited, (stamp, stamp))
    os.utime(confirmed, (stamp + 60, stamp + 60))
    Path(f"samples/images/{annotated.stem}.json").write_text("{}")
    collect(scenes, step=2, sources="b", per_hour=3600, max_size="100KB")
    assert [each.exists() for each in (edited, confirmed, annotated, untouched)] == [True, True, True, False]
    assert sum(each.stat().st_size for each in Path("samples").rglob("*.*")) <= 100_000
    assert collect.problem is None

    for each in Path("samples/labels").iterdir():
        each.write_text("")
    kept = set(Path("samples").rglob("*"))
    collect(scenes, sources="c", per_hour=3600, max_size="70KB")
    assert (set(Path("samples").rglob("*")), "full of files that have been corrected" in collect.problem) == (
        kept,
        True,
    )


def test_a_class_is_a_folder_which_no_label_escapes_and_a_moved_picture_stays():
    answers = [Classes(np.array([0.5, 0.4]), np.arange(2), ("../up", "b"))] * 30
    collect(answers[:2], per_hour=3600)
    moved = next(Path("samples").glob("*/*.jpg"))
    assert moved.parent.name == "%2E.%2Fup"
    Path("samples/b").mkdir()
    moved = moved.rename(Path("samples/b", moved.name))
    collect(answers, sources="b", per_hour=3600, max_size="70KB")
    assert moved.exists()


def test_pictures_that_an_export_may_name_are_not_deleted():
    scenes = [[small(100 + 20 * n, 0.4)] for n in range(40)]
    collect(scenes[:5], per_hour=3600)
    exported = set(Path("samples/images").iterdir())
    Path("samples/project-1.json").write_text("[]")
    collect(scenes, step=2, sources="b", per_hour=3600, max_size="100KB")
    assert exported < set(Path("samples/images").iterdir())


def test_a_pick_from_before_blur_was_added_is_not_kept():
    scenes = [[small(500)]] * 6 + [[small(100, 0.3)]] + [[small(500)]] * 3
    assert collect(scenes, about=lambda n: {"is_blurred": n > 7}) == []
    assert collect(scenes) == [["a", "unsure"]]


def test_only_the_region_that_the_model_saw_is_kept():
    seen = Input("m", "detections", (), frozenset(), ["person"], False, region=[(0.25, 0), (1, 1)])
    collect([[small(500, 0.4)]], about=lambda _: {"nodes": {"m": seen}})
    (sample,) = open_dataset(Path("samples")).splits["all"]
    assert sample.open().size == (150, 200)
    assert sample.truth.in_pixels(sample.open().size)[0] == pytest.approx(
        np.subtract(small(500)[:4], [50, 0, 50, 0]), abs=0.01
    )


def test_a_large_photo_that_is_overwritten_is_never_given_the_earlier_ones_answers():
    def stored(n):
        save("snap.jpg", plain((200 * n, 0, 0), 2000, 1500))
        return StoredPicture(Path("snap.jpg"))

    collect([[small(500, 0.3)], [small(500)]], step=0.1, pictures=stored)
    assert open_dataset(Path("samples")).splits["all"][0].read().max() < 10

    first = stored(0)
    first.reduced(Size(200, 150))
    stored(1)
    with pytest.raises(InputError, match="has changed"):
        first.rgb()
