from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgeinfer.api import InputError
from edgeinfer.datasets import open_dataset
from edgeinfer.datasets.merging import merged
from edgeinfer.training.data.splits import split_dataset
from edgeinfer.training.recipe import Recipe
from edgeinfer.training.tasks.classifier.labels import ClassLabels
from tests.support import labelled
from tests.support.commands import write
from tests.support.media import save


def joined(*folders):
    return merged({Path(each): open_dataset(Path(each)) for each in folders})


def test_classes_are_joined_by_name_and_a_folder_without_a_val_split_is_validated_on_too(caplog):
    for folder, names in (("a/train", "cat\ndog"), ("a/val", "cat\ndog"), ("b", "bird\nDog")):
        write(f"{folder}/classes.txt", names)
        write(save(f"{folder}/1.jpg").with_suffix(".txt"), "0 0.5 0.5 0.1 0.1\n1 0.5 0.5 0.2 0.2")
    data = joined("a", "b")
    assert (data.names, [each.class_ids for each in data.splits["train"]]) == (
        ["cat", "dog", "bird"],
        [[0, 1], [0, 1], [2, 1]],
    )
    assert "b has no class cat" in caplog.text
    with pytest.raises(InputError, match="train on one kind"):
        joined("a", labelled.write_colours("c", 2))


def stamped(path, seed, burst, n):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = f"2026:05:01 {burst:02}:00:{n * 5:02}"
    save(path, labelled.speckled((99, 99, 99), seed), exif=exif)


@pytest.mark.parametrize(
    "name",
    [
        "{burst:x}0a1b2c3-20260501-{burst:02}00{n:02}-000_cam",
        "20260501-{burst:02}00{n:02}-000_cam_unsure_0a1b2c3d",
        "MOV_0001-frame-{far}",
        "clip{burst}-frame-{frame:06}",
        "yard_frame_{far}",
        "IMG_{seed}",
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_frames_that_are_close_in_time_stay_on_one_side(name, seed):
    bursts = {}
    for burst, n in np.ndindex(16, 5):
        path = f"d/{'ab'[burst % 2]}/{name.format(burst=burst, n=n, frame=25 * n, far=burst * 5000 + n, seed=burst * 5 + n)}.jpg"
        bursts[path] = burst
        stamped(path, burst * 5 + n, burst, n) if "IMG" in name else save(
            path, labelled.speckled((99, 99, 99), burst * 5 + n)
        )
    data = open_dataset(Path("d"))
    splits = split_dataset(data, ClassLabels(), Recipe(seed=seed), lambda: None).applied_to(data).splits
    train, val = ({bursts[each.name] for each in splits[side]} for side in ("train", "val"))
    assert (train & val, len(train) > len(val) >= 2) == (set(), True)


def test_one_long_video_gives_whole_runs_to_validation():
    for n in range(100):
        save(f"d/{'ab'[n % 2]}/yard-frame-{n * 25:06}.jpg", labelled.speckled((99, 99, 99), n))
    data = open_dataset(Path("d"))
    val = split_dataset(data, ClassLabels(), Recipe(), lambda: None).applied_to(data).splits["val"]
    runs = {int(each.name[-10:-4]) // 250 for each in val}
    assert 10 <= len(val) == 10 * len(runs) <= 30
