"""What is found out before training: the splits, the faults, and what augmentation makes of a picture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from edgeinfer.api import ConfigError, InputError, Size
from edgeinfer.cli.flags.recipe import RECIPE
from edgeinfer.datasets import open_dataset, read_dataset
from edgeinfer.documents.problems import Problems
from edgeinfer.training import trainer
from edgeinfer.training.data.augmentation import TRANSFORMS, AugmentationContext, PictureStack, augment, read_transforms
from edgeinfer.training.data.splits import split_dataset
from edgeinfer.training.recipe import Recipe, check_recipe, read_recipe
from edgeinfer.training.report import tables
from edgeinfer.training.tasks.catalog import TASKS
from edgeinfer.training.tasks.detector.box_checks import usable_boxes
from tests.support import labelled
from tests.support.commands import ROOT, write
from tests.support.media import plain, save
from tests.training.conftest import Silent


def splits_of(path, **keys):
    data = read_dataset(Path(path))
    return split_dataset(data, TASKS[data.kind].label_rules, check_recipe(keys), lambda: None)


def split_names(path, **keys):
    splits = splits_of(path, **keys)
    data = splits.applied_to(read_dataset(Path(path)))
    return {name: [each.name for each in split] for name, split in data.splits.items()}, splits.report


def test_a_validation_split_is_seeded_stratified_and_never_taken_from_the_test_split():
    labelled.write_colours("d/train", 40, names=["red"])
    for number in range(13):
        save(f"d/{'train' if number < 10 else 'test'}/grey/{number}.png", labelled.speckled(100, number))
    splits, report = split_names("d")
    assert report["classes"] == [
        {"class": "grey", "train": 8, "val": 2, "test": 3},
        {"class": "red", "train": 35, "val": 5, "test": 0},
    ]
    assert all("/train/" in name and name not in splits["train"] for name in splits["val"])
    assert splits == split_names("d")[0] != split_names("d", seed=1)[0]


def test_unreadable_files_and_duplicates_are_reported_and_left_out():
    labelled.write_colours("d/train")
    write("d/train/red/broken.jpg", "not a picture")
    save("d/test/red/copy.bmp", np.asarray(Image.open("d/train/red/7.png")))
    splits, _ = split_names("d")
    warnings = "\n".join(tables.data_warnings(splits_of("d")))
    assert "left out: d/train/red/broken.jpg: this is not a JPEG" in warnings
    assert "d/train/red/7.png is d/test/red/copy.bmp" in warnings
    assert not {"d/train/red/7.png", "d/train/red/broken.jpg"} & {*splits["train"], *splits["val"]}


@pytest.mark.parametrize(
    ("folder", "each", "names", "reason"),
    [
        ("d", 5, ["red"], "of the class red, and a classifier needs at least two"),
        ("d", 1, ["red", "blue"], "none can be held out"),
        ("d/test", 5, ["red", "blue"], "nothing to train on, only test"),
    ],
)
def test_data_that_teaches_nothing_is_refused_and_leaves_no_folder(train, folder, each, names, reason):
    labelled.write_colours(folder, each, names=names)
    with pytest.raises(InputError, match=reason):
        train("d")
    assert not Path("run").exists()


@pytest.mark.parametrize("val", ["d/test", "d/train", "unknown"])
def test_a_validation_split_that_can_choose_nothing_gives_way_to_one_from_train(val):
    labelled.write_colours("d/train")
    labelled.write_colours("d/test", 3, side=33)
    if val == "unknown":
        labelled.write_colours("d/val", 3, side=34, names=["unknown"])
    else:
        shutil.copytree(val, "d/val")
    splits, report = split_names("d")
    assert (report["pictures"], report["unused_splits"]) == ({"train": 36, "val": 4, "test": 6}, ["val"])
    assert all("/train/" in name for name in splits["val"])


def test_a_test_split_with_no_box_is_not_used():
    labelled.write_shapes("d/train", 12)
    labelled.write_shapes("d/test", 1, size=(128, 64))
    assert split_names("d")[1]["unused_splits"] == ["test"]


def voc(path, boxes, size=None):
    sides = "<size><width>{}</width><height>{}</height></size>".format(*size) if size else ""
    tags = ("xmin", "ymin", "xmax", "ymax")
    items = ("".join(f"<{tag}>{n}</{tag}>" for tag, n in zip(tags, box, strict=True)) for box in boxes)
    objects = "".join(f"<object><name>a</name><bndbox>{each}</bndbox></object>\n" for each in items)
    write(path, f"<annotation>{sides}\n{objects}</annotation>")


def test_each_doubtful_box_is_named_by_its_file_and_line():
    turned = Image.Exif()
    turned[0x0112] = 6
    for number in range(6):
        save(f"d/{number}.jpg", labelled.speckled(99, number, 64)[:32], **({"exif": turned} if number > 3 else {}))
        voc(f"d/{number}.xml", [(2, 2, 20, 20)])
    voc("d/0.xml", [(2, 2, 20, 20), (5, 5, 5, 9), (70, 2, 90, 20), (50, 2, 90, 20)])
    voc("d/4.xml", [(40, 2, 60, 20)])
    voc("d/5.xml", [(2, 2, 20, 20)], (64, 32))
    warnings = "\n".join(tables.data_warnings(splits_of("d")))
    for wanted in (
        "0.xml:3: the box is empty",
        "0.xml:4: the box lies outside its 64x32 picture",
        "0.xml:5: the box reaches outside",
        "4.jpg: its boxes fit it as stored but not upright",
        "5.jpg: its boxes were drawn on 64x32, but upright it is 32x64",
    ):
        assert wanted in warnings
    voc("d/1.xml", [(0.1, 0.1, 0.5, 0.5)])
    with pytest.raises(InputError, match=r"(?s)1.xml:2: these look like fractions.*0.xml:3: the box is empty"):
        split_names("d")


def test_blood_cells_give_the_same_boxes_as_voc_yolo_and_coco(assets):
    original = open_dataset(assets / "data/bccd")
    size, samples = Size(640, 480), original.splits["test"]
    coco = {
        "images": [],
        "annotations": [],
        "categories": [{"id": n + 1, "name": name} for n, name in enumerate(original.names)],
    }
    write("yolo/data.yaml", f"test: test/images\nnames: {list(original.names)}")
    for number, sample in enumerate(samples):
        name, lines = Path(sample.name).name, []
        for folder in (Path("yolo/test/images"), Path("coco/test")):
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(sample.name)
        coco["images"].append({"id": number, "file_name": name, "width": 640, "height": 480})
        for row in sample.truth.rows:
            left, top, right, bottom = row.corners
            lines.append(
                f"{row.class_id} {(left + right) / 1280} {(top + bottom) / 960} {(right - left) / 640} {(bottom - top) / 480}"
            )
            coco["annotations"].append(
                {"image_id": number, "category_id": row.class_id + 1, "bbox": [left, top, right - left, bottom - top]}
            )
        write(f"yolo/test/labels/{Path(name).stem}.txt", "\n".join(lines))
    write("coco/test/_annotations.coco.json", json.dumps(coco))
    voc_boxes, *others = (
        np.concatenate([usable_boxes(each.truth, size) for each in data.splits["test"]])
        for data in (original, open_dataset(Path("yolo")), open_dataset(Path("coco")))
    )
    assert len(voc_boxes) == 945
    for boxes in others:
        assert boxes == pytest.approx(voc_boxes, abs=1e-3)


def augmented(steps, stack, seed):
    problems = Problems()
    steps = read_transforms(steps, problems, ())
    problems.raise_if_any()
    torch.manual_seed(seed)
    return augment(steps, stack, AugmentationContext(stack.size, lambda: stack))


@pytest.mark.parametrize("kind", sorted(TRANSFORMS.keys() - {"one_of"}))
def test_each_step_changes_the_picture_as_its_seed_says(kind):
    stack = PictureStack(torch.tensor(labelled.speckled((150, 100, 60), 0)).permute(2, 0, 1)[None], torch.zeros(0, 5))
    first, again, other = (augmented([{"type": kind, "chance": 1}], stack, seed).pixels for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == (stack.pixels.shape, torch.uint8)
    assert torch.equal(first, again)
    assert not torch.equal(first, stack.pixels)
    assert kind == "flip" or not torch.equal(first, other)


@pytest.mark.parametrize("kind", ["crop", "flip", "shift", "affine", "rotate", "mosaic"])
def test_boxes_move_with_their_picture(kind):
    pixels = torch.zeros(1, 3, 96, 128, dtype=torch.uint8)
    pixels[0, 0, 30:60, 40:64] = 255
    stack, found = PictureStack(pixels, torch.tensor([[40.0, 30, 64, 60, 3]])), 0
    for seed in range(20):
        moved = augmented([{"type": kind, "chance": 1}], stack, seed)
        red = (moved.pixels[0, 0] > 127) & (moved.pixels[0, 1] < 50)
        for *box, class_id in moved.boxes.round().int().tolist():
            rows, columns = red[box[1] : box[3], box[0] : box[2]].nonzero().T.tolist()
            assert (min(columns), min(rows), max(columns), max(rows)) == pytest.approx(
                (0, 0, box[2] - box[0], box[3] - box[1]), abs=3
            )
            assert class_id == 3
            found += 1
    assert found >= 10


def test_a_step_ends_at_its_share_of_the_schedule():
    stack, steps = (
        PictureStack(torch.tensor(plain()).permute(2, 0, 1)[None]),
        read_transforms([{"type": "vignette", "until": 0.6}], Problems(), ()),
    )
    assert [
        augment(steps, stack, AugmentationContext(stack.size, lambda: stack, done)) is stack for done in (0.5, 0.7)
    ] == [
        False,
        True,
    ]


def test_branches_are_taken_by_their_weights():
    stack = PictureStack(torch.tensor(plain()).permute(2, 0, 1)[None])
    branches = [{"weight": 3, "steps": []}, {"steps": [{"type": "gamma", "power": [2, 2]}]}]
    kept = [
        torch.equal(augmented([{"type": "one_of", "branches": branches}], stack, n).pixels, stack.pixels)
        for n in range(200)
    ]
    assert np.mean(kept) == pytest.approx(0.75, abs=0.08)


def test_a_recipes_faults_are_given_with_their_lines():
    write(
        "r.yaml",
        """
        epoch: 3
        eval_every: 5
        augment:
          - {type: flop}
          - type: one_of
            branches:
              - steps: [{type: blur, sigma: [2, 1]}]
        """,
    )
    with pytest.raises(ConfigError) as refusal:
        read_recipe(Path("r.yaml"))
    assert str(refusal.value).splitlines() == [
        "r.yaml:1: epoch: unknown key; did you mean epochs?",
        "r.yaml:2: eval_every: expected a number and its unit, such as `2 epochs`, `30 s` or `5 min`",
        "r.yaml:4: augment[0]: expected a step, such as {type: flip}; did you mean flip?",
        "r.yaml:7: augment[1].branches[0].steps[0].sigma: expected [least, most]",
    ]


def test_every_key_of_a_recipe_is_a_flag_and_every_example_is_sound():
    assert {flag[0] for flags in RECIPE.values() for flag in flags} == Recipe.model_fields.keys() - {"format"}
    examples = [*ROOT.glob("examples/recipes/*.yaml"), *ROOT.glob("examples/demo/*.yaml")]
    assert len(examples) > 8
    assert all(read_recipe(each).given() for each in examples)


@pytest.mark.parametrize("lay_out", [labelled.write_colours, labelled.write_shapes])
def test_the_preview_is_a_sheet_of_different_draws(lay_out):
    trainer.preview([lay_out("d", 12)], check_recipe({"scratch": True}), Path("sheet.png"), Silent())
    cells = [cell.tobytes() for row in np.vsplit(np.asarray(Image.open("sheet.png")), 6) for cell in np.hsplit(row, 6)]
    assert len(set(cells)) > 30
