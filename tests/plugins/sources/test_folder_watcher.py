"""A watched folder gives each file once, however it comes and goes."""

import errno
import os
import random
import shutil
import threading
import time
from pathlib import Path
from types import MappingProxyType

import pytest

from edgeinfer.api import Capture
from edgeinfer.vision import find_media
from edgeinfer_plugins.sources import Files
from edgeinfer_plugins.sources.watch import backlog, index, taken_files, watcher
from edgeinfer_plugins.sources.watch.taken_files import FileVersion, TakenFiles
from tests.support.media import jpeg, plain, save

FILES = ["d/1.png", "d/2.png", "d/sub/3.png", "d/sub/4.png"]


class Script:
    """Stands in for `stop`. In place of a pause it does the next step, after every third poll."""

    def __init__(self, *steps):
        self._steps = [each for step in (*steps, None) for each in (None, None, step)]

    def is_set(self):
        return not self._steps

    def wait(self, seconds):
        if step := self._steps.pop(0):
            step()


@pytest.fixture(autouse=True)
def _folder(_own_folders, monkeypatch):
    monkeypatch.setattr(watcher, "_PICTURE_SETTLES_SECONDS", 0)
    for file in FILES:
        save(file)


def watched(uri="d"):
    return Files(Files.Options(uri=uri, watch=True))


def taken(source, *steps):
    return [each.file for each in source.captures(Script(*steps)) if isinstance(each, Capture)]


def move(old, new):
    return lambda: Path(old).rename(new)


def copy(old, new):
    """The copy has another inode and ctime, as a file may after its share is mounted again."""
    return lambda: (Path(new).parent.mkdir(parents=True, exist_ok=True), shutil.copy2(old, new))


def test_catch_up_skips_the_old_files_of_a_start_and_no_others():
    for file in FILES[:3]:
        os.utime(file, (0, time.time() - 7200))
    source = Files(Files.Options(uri="d", watch=True, catch_up=3600))
    steps = move("d", "away"), move("away", "d"), copy(FILES[0], "d/late.png")
    assert taken(source, *steps) == [FILES[3], "d/late.png"]
    with pytest.raises(ValueError, match="add `watch: true`"):
        Files.Options(uri="d", catch_up=0)


ABSENCES = {
    "missing": [move("d", "away"), move("away", "d")],
    "an empty mount point": [move("d", "away"), lambda: Path("d").mkdir(), move("away", "d")],
    "one subfolder": [move("d/sub", "away"), move("away", "d/sub")],
    "a broken link": [move("d", "away"), lambda: Path("d").symlink_to("nowhere"), move("away", "nowhere")],
    "back one by one": [move("d", "away"), *(copy(f"away{file[1:]}", file) for file in FILES)],
    "twice": [move("d", "away"), move("away", "d")] * 2,
}


@pytest.mark.parametrize("uri", ["d", "d/**/*.png"])
@pytest.mark.parametrize("absence", ABSENCES)
def test_files_that_were_away_are_not_taken_again(uri, absence):
    assert taken(watched(uri), *ABSENCES[absence], lambda: save("d/new.png")) == [*FILES, "d/new.png"]


@pytest.mark.parametrize("uri", ["d", "d/**/*.png"])
@pytest.mark.parametrize("calls", ["scandir", "stat", "scandir stat lstat"])
@pytest.mark.parametrize("below", ["d", "d/sub"])
def test_nor_are_they_after_a_share_has_given_errors(uri, calls, below):
    def failing(call):
        def fail(path, **keywords):
            if str(path).startswith(below):
                raise OSError(errno.ESTALE, os.strerror(errno.ESTALE), path)
            return call(path, **keywords)

        return fail

    with pytest.MonkeyPatch.context() as patch:
        steps = [lambda: [patch.setattr(os, call, failing(getattr(os, call))) for call in calls.split()], patch.undo]
        assert taken(watched(uri), *steps, lambda: save("d/new.png")) == [*FILES, "d/new.png"]


def test_nor_when_the_source_is_opened_again():
    source = watched()
    assert taken(source) == FILES
    assert taken(source, lambda: save("d/new.png")) == ["d/new.png"]


def test_nor_when_their_names_were_used_in_the_empty_mount_point():
    steps = [move("d", "away"), lambda: save("d/1.png", plain(width=9)), move("d", "covered"), move("away", "d")]
    assert taken(watched(), *steps) == [*FILES, "d/1.png"]


def test_a_folder_that_is_away_is_not_read_as_a_glob():
    save("[d]/a.png")
    assert taken(watched("[d]"), move("[d]", "away"), move("away", "[d]")) == ["[d]/a.png"]


def test_each_absence_is_logged_once(caplog):
    taken(watched(), *ABSENCES["twice"])
    assert caplog.messages == ["the folder d is away; mount it or make it again"] * 2


@pytest.mark.parametrize("changed", ["size", "mtime"])
@pytest.mark.parametrize("while_away", [False, True])
def test_a_replaced_file_is_taken_again(changed, while_away):
    def replace(file):
        modified = Path(file).stat().st_mtime_ns + (10**9 if changed == "mtime" else 0)
        os.utime(save(file, plain(width=640) if changed == "size" else None), ns=(modified, modified))

    away = [move("d", "away"), lambda: replace("away/2.png"), move("away", "d")]
    assert taken(watched(), *(away if while_away else [lambda: replace("d/2.png")])) == [*FILES, "d/2.png"]


def test_a_backlog_waits_for_its_folder_to_come_back(monkeypatch):
    monkeypatch.setattr(watcher, "_GIVE_UP_SECONDS", 0)
    read = []
    for capture in filter(None, watched().captures(Script(move("away", "d")))):
        read.append((capture.file, capture.picture.size))
        if len(read) == 1:
            Path("d").rename("away")
    assert read == [(file, (64, 48)) for file in FILES]


def many(count):
    Path("many").mkdir()
    for n in range(count):
        os.link(FILES[0], f"many/{n}.png")
    return [f"many/{n}.png" for n in range(count)]


def test_a_new_file_goes_ahead_of_a_backlog_that_keeps_its_order(monkeypatch):
    monkeypatch.setattr(backlog, "_FRESH_SECONDS", 0.05)
    monkeypatch.setattr(watcher, "_LONGEST_PAUSE_SECONDS", 0.1)
    old, order = many(300), []
    for capture in filter(None, watched("many").captures(threading.Event())):
        order.append(capture.file)
        if len(order) == 1:
            save("many/zebra.png")
        if "many/zebra.png" not in order:
            time.sleep(0.05)  # A slow model.
        if len(order) > len(old):
            break
    assert order.index("many/zebra.png") < 10
    assert [file for file in order if file != "many/zebra.png"] == old


def test_a_poll_of_a_still_folder_looks_at_few_files_and_a_sweep_finds_one_that_was_overwritten(monkeypatch):
    monkeypatch.setattr(index, "_COARSEST_TIME_STAMP_SECONDS", -1)
    monkeypatch.setattr(index, "_SWEPT_A_SECOND", 0)
    files, folder, looks, real_stat = many(2000), index.FolderIndex("many"), [], os.stat
    assert len(list(filter(None, folder.poll()))) == len(files)
    monkeypatch.setattr(os, "stat", lambda path, **keys: looks.append(path) or real_stat(path, **keys))
    assert not any(folder.poll())
    assert len(looks) < len(files) / 5
    os.utime(FILES[0], (1, 1))  # They are all links to it.
    assert {change.new.path for _ in range(10) for change in folder.poll() if change} == set(files)


def test_a_new_file_is_found_where_folders_have_no_time_stamps(monkeypatch):
    monkeypatch.setattr(index, "_COARSEST_TIME_STAMP_SECONDS", -1)
    frozen, real_stat = Path("d").stat(), os.stat
    monkeypatch.setattr(os, "stat", lambda path, **keys: frozen if path == "d" else real_stat(path, **keys))
    assert taken(watched(), lambda: save("d/new.png")) == [*FILES, "d/new.png"]


@pytest.mark.parametrize("uri", ["d", "d/**/*.png"])
def test_a_subfolder_that_cant_be_listed_is_reported_and_delays_no_other(uri, monkeypatch):
    def scandir(path, real=os.scandir):
        if path in ("d/sub", "d/lost+found"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        return real(path)

    Path("d/lost+found").mkdir()
    source, problems = watched(uri), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "scandir", scandir)
        steps = [lambda: save("d/z.png"), lambda: problems.append(source.health_problem()), patch.undo]
        assert taken(source, *steps) == [*FILES[:2], "d/z.png", *FILES[2:]]
    assert problems == ["the folder d/sub can't be listed: Permission denied; check its permissions, or its share"]
    assert source.health_problem() is None


def test_a_folder_that_is_away_is_a_problem_until_it_returns():
    source, problems = watched(), []
    taken(source, move("d", "away"), lambda: problems.append(source.health_problem()), move("away", "d"))
    assert "the folder d is away" in problems[0]
    assert source.health_problem() is None


def test_a_link_to_a_folder_that_comes_later_is_followed():
    Path("d/later").symlink_to("../share")
    for uri in "d", "d/*/*.png":
        shutil.rmtree("share", ignore_errors=True)
        assert taken(watched(uri), lambda: save("share/a.png"))[-1] == "d/later/a.png"


def test_an_idle_folder_keeps_saying_that_it_is_in_order(monkeypatch):
    monkeypatch.setattr(watcher, "_SIGN_OF_LIFE_SECONDS", 0)
    Path("empty").mkdir()
    assert list(watched("empty").captures(Script())).count(None) >= 3


def test_a_file_that_never_becomes_whole_holds_no_other_up_and_gets_its_error(monkeypatch):
    monkeypatch.setattr(watcher, "_GIVE_UP_SECONDS", 0.5)
    Path("d/0.jpg").write_bytes(jpeg()[:-200])
    assert taken(watched(), lambda: time.sleep(0.6)) == [*FILES, "d/0.jpg"]


@pytest.mark.parametrize("seed", range(5))
def test_the_files_taken_are_those_that_a_search_finds(seed):
    chance = random.Random(seed)
    for _ in range(40):
        folders = chance.choices(["a", "b2", "B10", ".h", "@eaDir", "[x]"], k=chance.randrange(4))
        name = chance.choice(["1.png", "10.png", "2.jpg", ".3.png", "a.part", "bare"])
        save(Path("t", *folders, name), format="PNG")
    Path("t/notes.txt").write_text("no picture")
    os.mkfifo("t/pipe.png")
    patterns = "t t/ t/* t/*.png t/*/*.png t/** t/**/*.png t/**/a/* t/b? t/[ab]*/** t/.h/* t/.*/* t/[[]x]/* */a/1.png"
    for uri in [*patterns.split(), f"{Path.cwd()}/t/../t/*/*.jpg"]:
        source = Files(Files.Options.model_construct(uri=uri, watch=True))
        assert sorted(taken(source)) == sorted(set(find_media(uri))), uri
    Path("t/loop").symlink_to(".")
    assert taken(watched("t")) == list(find_media("t"))


class Memory(TakenFiles):
    listed = MappingProxyType({})


@pytest.fixture
def memory(monkeypatch):
    monkeypatch.setattr(taken_files, "_SPARE_FILES", 100)
    return Memory()


def versions(pattern, numbers):
    return [FileVersion(pattern.format(n), 1, n) for n in numbers]


def take(memory, listing):
    for file in memory.listed.keys() - listing:
        memory.note_missing(file)
    new = [file for file in listing if file not in memory.listed and not memory.is_back(file)]
    memory.listed = dict.fromkeys(listing)
    memory.end_poll()
    for file in new:
        memory.add(file)
    return new


def pass_through(memory, pattern, beside=()):
    """Ten files at a time arrive and are deleted. Returns the most that were remembered."""
    sizes = []
    for first in range(0, 10_000, 10):
        assert take(memory, [*beside, *(batch := versions(pattern, range(first, first + 10)))]) == batch
        sizes.append(len(memory))
    return max(sizes)


@pytest.mark.parametrize("pattern", ["d/{}.jpg", "d/{}/a.jpg", "d/latest.jpg"])
def test_memory_is_bounded_and_keeps_the_files_that_stay(memory, pattern):
    staying = take(memory, versions("d/kept{}.jpg", range(5)))
    assert pass_through(memory, pattern, staying) < 500


def test_a_subfolder_is_remembered_however_many_files_pass_through_another(memory):
    away = take(memory, versions("d/away/{}.jpg", range(300)))
    pass_through(memory, "d/busy/{}.jpg")
    assert take(memory, away) == []


def test_a_large_folder_is_remembered_whole_when_memory_is_already_full(memory):
    pass_through(memory, "d/{}/a.jpg")
    files = take(memory, versions("d/{}.jpg", range(2000)))
    for count in [1000, 0, 2000, 0, *range(0, 2001, 100)]:
        assert take(memory, files[:count]) == []
