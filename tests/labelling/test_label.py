"""`label`, and the way back from each tool's export."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
from label_studio_sdk.converter import Converter
from label_studio_sdk.label_interface import LabelInterface
from PIL import Image

from edgeinfer.api import InputError
from edgeinfer.datasets import open_dataset
from tests.support import graphs
from tests.support.commands import cli, write
from tests.support.media import clip, plain, quadrants, save

ODD = 'a "b" & <c>'
BOXES = [(8, 24, 30, 40, 0.9, 0), (40, 20, 60, 44, 0.6, 1)]


@pytest.fixture
def boxes():
    for name in ("in/a.jpg", "in/more/a.jpg", "in/b c#.png"):
        save(name, quadrants(128, 96))
    return graphs.detector("boxes.onnx", BOXES, ("person", ODD))


def labelled(path):
    """By picture, each box with its class."""
    data = open_dataset(Path(path))
    return {
        Path(each.name).resolve().name.rpartition("__")[2]: sorted(
            (data.names[n], *box)
            for n, box in zip(each.class_ids, each.truth.in_pixels(each.open().size).round().tolist(), strict=True)
        )
        for samples in data.splits.values()
        for each in samples
    }


EXPECTED = {name: [(ODD, 80, 24, 120, 72), ("person", 16, 32, 60, 64)] for name in ("a.jpg", "a-2.jpg", "b c#.png")}


@pytest.mark.parametrize("layout", ["yolo", "coco"])
def test_train_reads_back_what_the_model_found_and_it_says_whose_labels_they_are(boxes, layout):
    done = cli("label", boxes, "in", "--out", "out", "--format", layout)
    assert (done.report["by_class"], "are a model's" in done.err) == ({"person": 3, ODD: 3}, True)
    assert labelled("out") == labelled(shutil.make_archive("export", "zip", "out")) == EXPECTED
    assert next(Path("out/images").rglob("a.jpg")).read_bytes() == Path("in/a.jpg").read_bytes()
    assert "already exists" in cli("label", boxes, "in", "--out", "out", code=1).err


def test_a_video_is_sampled_a_turned_photo_is_stored_upright_and_a_bad_file_is_named(boxes):
    exif = Image.Exif()
    exif[0x112] = 6
    files = clip("yard.mp4", [plain()] * 60), save("turned.jpg", quadrants(), exif=exif), write("bad.jpg", "x")
    assert list(cli("label", boxes, *files, "--out", "out", code=1).report["left_out"]) == ["bad.jpg"]
    stored = sorted(Path("out/images/train").iterdir())
    assert [each.stem for each in stored] == ["turned", *(f"yard-frame-0000{n}" for n in ("00", 25, 50))]
    assert (Image.open(stored[0]).size, dict(Image.open(stored[0]).getexif())) == ((64, 96), {})


def accepted(folder):
    """The tasks, as Label Studio exports them once a person has accepted each prediction. Its SDK checks those."""
    config, tasks = Path(folder, "labelling-config.xml").read_text(), json.loads(Path(folder, "tasks.json").read_text())
    interface = LabelInterface(config)
    interface.validate()
    for number, task in enumerate(tasks, 1):
        assert interface.validate_task({"data": task["data"]})  # With predictions, this method of the SDK fails.
        prediction = task["predictions"][0]
        assert interface.validate_prediction(prediction, return_errors=True) == []
        task |= {"id": number, "annotations": [{"id": number, "completed_by": 1, "result": prediction["result"]}]}
    return Converter(config, ".", download_resources=False), write("project.json", json.dumps(tasks))


@pytest.mark.parametrize("export", ["JSON", "JSON_MIN", "COCO", "YOLO"])
def test_label_studio_takes_the_tasks_and_train_takes_its_exports(boxes, export):
    Path("in/b c#.png").rename("in/b.png")
    cli("label", boxes, "in", "--out", "out", "--format", "label-studio")
    with pytest.raises(InputError, match="only a model's labels"):
        open_dataset(Path("out"))
    converter, project = accepted("out")
    converter.convert(str(project), "export", export, is_dir=False)
    path = (
        shutil.copy("export/result.json", "out")
        if "JSON" in export
        else shutil.make_archive("out/export", "zip", "export")
    )
    assert labelled(path) == {name.replace(" c#", ""): rows for name, rows in EXPECTED.items()}


@pytest.mark.parametrize("export", ["JSON", "JSON_MIN"])
def test_classes_go_through_label_studio_too(means, export):
    save("in/r #.png", plain((200, 0, 0)))
    save("in/b.png", plain((0, 0, 200)))
    cli("label", means, "in", "--out", "out", "--format", "label-studio")
    cli("label", means, "in", "--out", "folders")
    converter, project = accepted("out")
    converter.convert(str(project), "out", export, is_dir=False)
    for data in map(open_dataset, map(Path, ("out", "folders"))):
        assert {Path(each.name).name: data.names[each.truth] for each in data.splits["all"]} == {
            "b.png": "blue",
            "r #.png": "red",
        }


def test_skipped_tasks_are_left_out_and_a_turned_rectangle_gives_its_bounds():
    def task(name, *annotations):
        return {
            "annotations": list(annotations),
            "data": {"image": f"/data/upload/3/0a1b2c3d-{save(name, plain(width=200, height=100)).name}"},
        }

    value = {"x": 50, "y": 10, "width": 20, "height": 30, "rotation": 90, "rectanglelabels": ["cat"]}
    drawn = {"result": [{"original_width": 200, "original_height": 100, "value": value}]}
    tasks = [
        task("a.jpg", drawn),
        task("b.jpg", {"result": []}),
        task("c.jpg", drawn | {"was_cancelled": True}),
        task("d.jpg"),
    ]
    assert labelled(write("export.json", json.dumps(tasks))) == {"a.jpg": [("cat", 70, 10, 100, 50)], "b.jpg": []}


def test_cvats_own_export_is_read_from_its_zip_with_the_pictures_beside_it():
    for name in "ab":
        save(f"images/{name}.jpg", plain(width=200, height=100))
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr(
            "annotations.xml",
            """<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>
            <meta><job><labels><label><name>dog</name></label><label><name>cat</name></label></labels></job></meta>
            <image id="0" name="a.jpg" width="200" height="100">
              <box label="cat" xtl="10" ytl="40" xbr="50" ybr="60" rotation="90"/><polygon label="dog" points="1,2;9,2;5,7"/>
            </image><image id="1" name="b.jpg" width="200" height="100"/></annotations>""",
        )
    assert labelled("task.zip") == {"a.jpg": [("cat", 20, 30, 40, 70), ("dog", 1, 2, 9, 7)], "b.jpg": []}


def test_cvats_ellipses_and_masks_give_their_bounds_in_any_encoding():
    save("a.jpg", plain(width=200, height=100))
    shapes = '<ellipse label="é" cx="50" cy="40" rx="20" ry="10" rotation="90"/><mask label="é" left="3" top="4" width="5" height="6"/>'
    image = f'<image name="a.jpg" width="200" height="100">{shapes}</image>'
    text = f'<?xml version="1.0" encoding="ISO-8859-1"?><annotations><version>1.1</version>{image}</annotations>'
    Path("annotations.xml").write_bytes(text.encode("latin-1"))
    assert labelled(".") == {"a.jpg": [("é", 3, 4, 8, 10), ("é", 40, 20, 60, 60)]}


def test_each_subset_of_a_cvat_project_has_its_own_picture_of_the_same_name():
    subsets = {"Train": "train", "Validation": "val", "Test": "test"}
    image = '<image name="frame_0.jpg" subset="{}" width="8" height="8"><box label="a" xtl="1" ytl="1" xbr="5" ybr="5"/></image>'
    write("annotations.xml", f"<annotations><version>1.1</version>{''.join(map(image.format, subsets))}</annotations>")
    for subset in subsets:
        save(f"images/{subset}/frame_0.jpg", plain())
    assert {Path(each.name).parent.name: split for split, (each,) in open_dataset(Path()).splits.items()} == subsets


def test_corrections_beside_a_models_labels_win(boxes):
    cli("label", boxes, "in", "--out", "out")
    image = '<image name="a.jpg" width="{}" height="{}">'.format(*Image.open("in/a.jpg").size)
    box = '<box label="cat" xtl="1" ytl="2" xbr="30" ybr="40"/>'
    write("out/annotations.xml", f"<annotations><version>1.1</version>{image}{box}</image></annotations>")
    assert labelled("out") == {"a.jpg": [("cat", 1, 2, 30, 40)]}


@pytest.mark.parametrize(("names", "folder"), [("classes.txt", "labels/{}"), ("obj.names", "obj_{}_data")])
def test_a_zip_finds_each_splits_own_pictures_beside_it_and_those_that_come_later(names, folder):
    with zipfile.ZipFile("task.zip", "w") as archive:
        archive.writestr(names, "cat\n")
        for split, name in (("train", "1"), ("val", "2" if "obj" in names else "1"), ("val", "late")):
            archive.writestr(f"{folder.format(split)}/{name}.txt", "0 0.5 0.5 0.2 0.2\n")
            if name != "late":
                save(f"images/{split}/{name}.jpg", plain())

    def pictures():
        return {Path(each.name).resolve() for own in open_dataset(Path("task.zip")).splits.values() for each in own}

    assert pictures() == set(Path("images").resolve().rglob("*.jpg"))
    save("images/val/late.jpg", plain())
    assert len(pictures()) == 3
