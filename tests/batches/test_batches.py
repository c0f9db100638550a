import csv
import random
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from PIL import Image

from edgeinfer.api import EdgeInferError
from edgeinfer.batches.copies import LabelFolders
from edgeinfer.batches.inputs import Inputs
from edgeinfer.batches.table import Row, Table
from tests.support import graphs
from tests.support.commands import EDGEINFER, cli, on_terminal, wait_for, write
from tests.support.media import clip, plain, save

RED, BLUE = (200, 0, 0), (0, 0, 200)
ORT = "--backend", "onnxruntime"


def rows(path="t.csv"):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def files(folder):
    return sorted(str(each.relative_to(folder)) for each in Path(folder).rglob("[!.]*") if each.is_file())


def test_each_picture_has_a_row_with_its_time_and_a_copy_under_its_class(means):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2026:05:01 08:00:05"
    save("in/a/1.jpg", plain(RED), exif=exif), save("in/b/1.jpg", plain(RED)), save("in/grey.jpg", plain((9, 9, 9)))
    write("in/bad.jpg", "x")
    before = {each: each.read_bytes() for each in Path("in").rglob("*.jpg")}
    done = cli("predict", means, "in", "--threshold", 0.5, "--csv", "t.csv", "--sort", "in/sorted", code=1)
    assert [(each["file"], each["taken"], each["label"], bool(each["error"])) for each in rows()] == [
        ("in/a/1.jpg", "2026-05-01 08:00:05", "red", False),
        ("in/b/1.jpg", "", "red", False),
        ("in/bad.jpg", "", "", True),
        ("in/grey.jpg", "", "", False),
    ]
    assert files("in/sorted") == ["empty/grey.jpg", "red/a--1.jpg", "red/b--1.jpg"]
    assert {each: each.read_bytes() for each in before} == before
    assert "red 2, (error) 1, (nothing) 1" in done.err
    save("in/new.jpg", plain(BLUE))
    shown = on_terminal("predict", means, Path("in").absolute(), "--csv", "t.csv", "--sort", "in/sorted", "--resume")
    assert ([each["label"] for each in rows()[4:]], "4 were done before" in shown) == (["blue"], True)
    assert "--resume" in cli("predict", means, "in", "--csv", "t.csv", code=1).err
    assert "holds the originals" in cli("predict", means, "in", "--sort", ".", code=1).err


def test_labels_and_names_stay_text_and_inside_their_folder():
    model = graphs.detector("m.onnx", [(8, 12, 30, 40, 0.9, 0), (40, 12, 60, 40, 0.6, 1)], ["../up", "=1+1"])
    save("=ü,1.png", plain(width=64, height=64))
    for _ in range(2):
        cli("predict", model, "=ü,1.png", *ORT, "--csv", "t.csv", "--crops", "out/c", "--sort", "out/s", "--resume")
    assert [(each["file"], each["label"], each["x2"]) for each in rows()] == [
        ("'=ü,1.png", "../up", "30.0"),
        ("'=ü,1.png", "'=1+1", "60.0"),
    ]
    assert Path("t.csv").read_bytes().startswith(b"\xef\xbb\xbffile,")
    assert files("out") == ["c/%2E.%2Fup/=ü,1.png.1.jpg", "c/=1+1/=ü,1.png.2.jpg", "s/%2E.%2Fup/=ü,1.png"]
    assert Image.open("out/c/=1+1/=ü,1.png.2.jpg").size == (20, 28)


def test_a_video_has_rows_for_its_frames_and_is_sorted_by_its_strongest_answer(means):
    clip("v.mp4", [plain((120, 0, 0))] * 3 + [plain(BLUE)])
    for _ in range(2):
        cli("predict", means, "v.mp4", "--csv", "t.csv", "--sort", "s", "--resume")
        assert ([each["offset_s"] for each in rows()], files("s")) == (
            ["0.000", "0.040", "0.080", "0.120"],
            ["blue/v.mp4"],
        )
    cli("predict", means, save("card-2/a.png"), "--csv", "t.csv", "--resume")
    assert Counter(each["file"] for each in rows()) == {"v.mp4": 4, "card-2/a.png": 1}


def test_a_refused_start_blocks_nothing_and_another_working_folder_is_refused(means, monkeypatch):
    save("in/a.png")
    assert "needs boxes" in cli("predict", means, "in", "--csv", "t.csv", "--crops", "c", code=78).err
    cli("predict", means, "in", "--csv", "t.csv")
    monkeypatch.chdir("in")
    assert "same folder" in cli("predict", "../means.onnx", ".", "--csv", "../t.csv", "--resume", code=1).err


def test_after_kills_each_picture_is_there_exactly_once(means):
    for n in range(900):
        save(f"in/{n % 3}/{n // 3}.png", plain(RED, 8, 8))
    arguments = ["predict", means, "in", "--csv", "t.csv", "--sort", "s", "--resume"]
    for _ in range(2):
        size = Path("t.csv").stat().st_size + 2000 if Path("t.csv").exists() else 2000
        with subprocess.Popen([EDGEINFER, *arguments], stdout=subprocess.PIPE) as child:  # The full pipe holds it up.
            wait_for(lambda size=size: Path("t.csv").exists() and Path("t.csv").stat().st_size > size)
            child.kill()
        assert len(rows()) < 900
    cli(*arguments)
    assert (Counter(Counter(each["file"] for each in rows()).values()), len(files("s"))) == ({1: 900}, 900)


def test_a_table_that_is_cut_anywhere_is_finished_to_the_same_bytes():
    pictures = [
        [Row(name, found=str(n), label='a,"b')] * n or [Row(name, found="0")]
        for name, n in (("a", 2), ("b\nc", 0), ("=d", 3))
    ]

    def finished():
        table = Table(Path("t.csv"), "m", "resume", bool)
        for each in pictures:
            if not table.was_done(each[0].file):
                table.add(each)
        table.close()
        return Path("t.csv").read_bytes(), table.pictures

    whole = finished()
    for cut in range(len(whole[0]) + 1):
        Path("t.csv").write_bytes(whole[0][:cut])
        assert finished() == whole, cut


def test_another_file_or_another_models_table_is_left_as_it_is():
    table = Table(Path("t.csv"), "m", "refuse", bool)
    table.add([Row("a")])
    with pytest.raises(EdgeInferError, match="another run"):
        Table(Path("t.csv"), "m", "resume", bool)
    table.close()
    for path, reason in ((Path("t.csv"), "was made with m"), (write("mine.csv", "a,b\n1,2\n"), "not a table")):
        before = path.read_bytes()
        with pytest.raises(EdgeInferError, match=reason):
            Table(path, "other", "resume", bool)
        assert path.read_bytes() == before


@pytest.mark.parametrize("seed", range(3))
def test_no_two_files_share_a_copy_and_copying_again_adds_none(seed):
    rng, parts = random.Random(seed), ["a", "b", "a-", "-b", "a--b", "-", "é" * 70, "é" * 71, "x?"]
    paths = {"in/" + "/".join(rng.choices(parts, k=rng.randint(1, 3))) + ".jpg" for _ in range(150)}
    for path in paths:
        write(path, "same")
    folders = LabelFolders(Path("out"), Inputs(["in"]))
    for path in [*paths, *paths]:
        folders.copy(path, "x")
    assert len(files("out")) == len(paths)
    LabelFolders(Path("out"), Inputs(["card"])).copy(str(write("card/a.jpg", "one")), "y")
    LabelFolders(Path("out"), Inputs(["card"])).copy(str(write("card/a.jpg", "two")), "y")
    assert sorted(each.read_text() for each in Path("out/y").iterdir()) == ["one", "two"]
