"""The formats for classifiers, written from real pictures."""

import json
import os
import tracemalloc
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from edgeinfer.api import EdgeInferError, InputError
from edgeinfer.datasets import open_dataset
from edgeinfer.vision.pictures import StoredPicture
from tests.support import labelled
from tests.support.commands import cli, write
from tests.support.media import jpeg, plain, save


def contents(data, split):
    return [(data.names[each.truth], each.read().tobytes()) for each in data.splits[split]]


@pytest.fixture(scope="module")
def photos(assets):
    return labelled.cifar_pictures(assets, "train", 2)


@pytest.mark.parametrize("zipped", [False, True])
def test_idx_gives_its_pictures_and_labels(assets, zipped):
    pictures, labels = labelled.mnist(assets, "t10k", 40)
    labelled.write_idx("d", "train", pictures[:30, :, :20], labels[:30], zipped=zipped)
    data = open_dataset(labelled.write_idx("d", "t10k", pictures[30:], labels[30:], zipped=zipped))
    assert contents(data, "test") == [
        (str(label), np.dstack([each] * 3).tobytes()) for each, label in zip(pictures[30:], labels[30:], strict=True)
    ]
    assert data.splits["train"][-1].read().shape == (28, 20, 3)


def test_idx_takes_names_from_a_file_beside_it_and_ignores_a_second_copy():
    for zipped in (False, True):
        labelled.write_idx("d", "train", np.zeros((2, 4, 4)), [1, 0], zipped=zipped)
    write("d/classes.txt", "no\nyes\n")
    assert [name for name, _ in contents(open_dataset(Path("d")), "train")] == ["yes", "no"]


def test_cifar_batches_give_their_pictures_and_names(photos):
    data = open_dataset(labelled.write_cifar("d", photos[:15], photos[15:]))
    wanted = [(labelled.CIFAR_NAMES[label], rgb.tobytes()) for label, rgb in photos]
    assert (contents(data, "train"), contents(data, "test")) == (wanted[:15], wanted[15:])


@pytest.mark.parametrize("side", [8, 16, 32, 64])
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_downsampled_imagenet_is_read_from_parts_and_zips(photos, side, compression):
    pairs = [(label + 1, np.asarray(Image.fromarray(rgb).resize((side, side)))) for label, rgb in photos]
    Path("d").mkdir()
    for part, numbers in ((1, (2, 1)), (2, (10,))):
        with zipfile.ZipFile(f"d/Imagenet{side}_train_part{part}_npz.zip", "w", compression) as archive:
            for n in numbers:
                batch = labelled.npz(pairs[(min(n, 3) - 1) * 5 :][:5], compression)
                archive.writestr(f"Imagenet{side}_train/train_data_batch_{n}.npz", batch)
    Path("d/val_data.npz").write_bytes(labelled.npz(pairs[15:], compression))
    data = open_dataset(Path("d"))
    wanted = [(str(label), rgb.tobytes()) for label, rgb in pairs]
    assert (contents(data, "train"), contents(data, "val")) == (wanted[:15], wanted[15:])

    write("d/map_clsloc.txt", "".join(f"n0000000{n} {n + 1} {name}\n" for n, name in enumerate(labelled.CIFAR_NAMES)))
    assert [name for name, _ in contents(open_dataset(Path("d/val_data.npz")), "val")] == labelled.CIFAR_NAMES[5:]


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_downsampled_imagenet_is_not_held_in_memory(compression):
    with zipfile.ZipFile("train_npz.zip", "w", compression) as archive:
        archive.writestr("train_data_batch_1.npz", labelled.npz([(1, plain(width=64, height=64))] * 2000))
    tracemalloc.start()
    assert (open_dataset(Path("train_npz.zip")).splits["train"][1999].read() == plain(width=64, height=64)).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 64 * 64 * 3 / 10


def lay_out(kind):
    pairs = [(n % 2 + 1, labelled.speckled(100, n)) for n in range(10)]
    if kind == "cifar":
        return labelled.write_cifar("d", pairs, pairs) / "data_batch_2.bin"
    if kind.startswith("idx"):
        labelled.write_idx("d", "train", [rgb[..., 0] for _, rgb in pairs], [0, 1] * 5, zipped=kind == "idx.gz")
        return next(Path("d").glob("*images*"))
    Path("d").mkdir()
    Path("d/val_data.npz").write_bytes(labelled.npz(pairs))
    with zipfile.ZipFile("d/Imagenet32_train_npz.zip", "w") as archive:
        archive.writestr("train_data_batch_1.npz", labelled.npz(pairs))
    return next(Path("d").glob(f"*.{kind}"))


@pytest.mark.parametrize("kind", ["cifar", "idx", "idx.gz", "npz", "zip"])
@pytest.mark.parametrize("kept", [0, 6, 0.7])
def test_a_truncated_file_is_refused_by_name(kind, kept):
    file = lay_out(kind)
    file.write_bytes((data := file.read_bytes())[: kept if isinstance(kept, int) else int(len(data) * kept)])
    with pytest.raises(InputError, match=f"{file.name} is .*cut short"):
        open_dataset(Path("d"))


@pytest.mark.parametrize("encoding", ["ascii", "utf-16-le", "utf-16-be"])
def test_a_comment_is_read_in_each_encoding(encoding):
    tags = {"plantName": "Gänseblümchen 雛菊", "lengthInPixel": 830}
    assert StoredPicture(labelled.tagged_jpeg("a.jpg", plain(), tags, encoding)).tags() == tags


def test_photos_are_labelled_by_their_exif_and_split_by_their_lists(photos, caplog):
    for number, (label, rgb) in enumerate(photos[:4]):
        labelled.tagged_jpeg(f"d/p {number}.jpg", rgb, {"plantName": "ab"[label % 2], "bed": label // 2})
    save("d/bare.jpg")
    write("d/test", "p 3.jpg\r\np 0\r\ngone.jpg\r\n")
    data = open_dataset(Path("d"))
    assert {
        split: [(Path(each.name).stem, data.names[each.truth]) for each in all_] for split, all_ in data.splits.items()
    } == {
        "test": [("p 0", "a"), ("p 3", "b")],
        "train": [("p 1", "b"), ("p 2", "a")],
    }
    assert "bare.jpg" in caplog.text
    assert "test:3: there is no photo called gone.jpg" in caplog.text
    assert open_dataset(Path("d"), "bed").names == ["0", "1"]
    with pytest.raises(InputError, match="did you mean plantName"):
        open_dataset(Path("d"), "plantname")


def test_eval_scores_a_model_whose_classes_are_numbers_from_one(means):
    pairs = [(n + 1, plain(np.roll((200, 30, 30), n), 8, 8)) for n in range(3)]
    Path("val_data.npz").write_bytes(labelled.npz(pairs))
    write("names.json", '["1", "2", "3"]')
    assert cli("eval", means, "val_data.npz", "--labels", "names.json").report["top1"] == 1


def test_every_unusable_box_is_named_at_once():
    labelled.write_shapes("d", 3)
    write("d/1.txt", "0 0.5 0.5 0.2 0.2\n7 0.5 0.5 0.2 0.2\n")
    write("d/2.txt", "0 50 30 20 20\n")
    with pytest.raises(InputError, match=r"1.txt:2: there is no class 7.*\n.*2.txt:1: these look like pixels"):
        open_dataset(Path("d"))


@pytest.mark.parametrize(
    ("extra", "reason"),
    [("train/labels.tfrecord", "no labelled pictures"), ("README", "no labelled pictures")],
)
def test_split_folders_are_never_taken_for_classes(extra, reason):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name in ("train/a.jpg", "valid/b.jpg", extra):
            archive.writestr(name, jpeg())
    with pytest.raises(InputError, match=reason):
        open_dataset(Path("export.zip"))


def test_roboflows_parent_category_is_no_class():
    categories = [{"id": 0, "name": "cells", "supercategory": "none"}]
    categories += [{"id": n + 1, "name": name, "supercategory": "cells"} for n, name in enumerate(["red", "white"])]
    boxes = [{"image_id": 0, "category_id": 2, "bbox": [1, 1, 9, 9]}]
    save("d/train/a.jpg")
    write(
        "d/train/_annotations.coco.json",
        json.dumps({"images": [{"id": 0, "file_name": "a.jpg"}], "categories": categories, "annotations": boxes}),
    )
    data = open_dataset(Path("d"))
    assert (data.names, data.splits["train"][0].truth.rows[0].class_id) == (["red", "white"], 1)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("data.yaml", "names: [a]\n" + "nc: 1\n" * 20_000, "there may be more"),
        ("a.json", '{"images": [{"id": 1, "width": 1e999}], "annotations": [], "categories": []}', "not sound COCO"),
    ],
    ids=["thousands of faults", "an infinite width"],
)
def test_what_fuzzing_found_is_refused(name, text, reason):
    with pytest.raises(EdgeInferError, match=reason):
        open_dataset(write(name, text))


def test_a_folder_that_goes_while_it_is_listed_is_a_clear_error(monkeypatch):
    save("d/a/1.png")
    save("d/b/1.png")
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: scandir("gone" if str(folder).endswith("d/b") else folder))
    with pytest.raises(InputError, match="part of d can't be read"):
        open_dataset(Path("d"))
