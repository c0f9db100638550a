import json
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import edgeinfer
from edgeinfer.api import Classes, ConfigError, Detections, InputError, ModelError
from tests.support import graphs
from tests.support.commands import ROOT, cli, write
from tests.support.media import clip, plain, save

RED, BLUE = (200, 0, 0), (0, 0, 200)


@pytest.fixture
def boxes():
    return graphs.detector("boxes.onnx", [(8, 12, 30, 40, 0.9, 0), (40, 12, 60, 40, 0.6, 1)])


@pytest.fixture
def no_thread_stays():
    before, opencv = set(threading.enumerate()), cv2.getNumThreads()
    yield
    assert (set(threading.enumerate()) - before, cv2.getNumThreads()) == (set(), opencv)


def test_every_form_of_a_picture_gives_the_same_answer(means):
    model, path = edgeinfer.load(means), save("a.png", plain(RED))
    forms = [path, str(path), path.read_bytes(), bytearray(path.read_bytes()), Image.open(path), plain(RED)]
    answers = [*model.predict(forms), model.predict(cv2.imread(str(path)), bgr=True), model.predict(path, bgr=True)]
    assert {json.dumps(each.to_json()) for each in answers} == {json.dumps(answers[0].to_json())}
    assert (answers[0][0].label, model.predict(cv2.imread(str(path)))[0].label) == ("red", "blue")
    with pytest.raises(InputError, match="not a JPEG"):
        model.predict(b"text")


def test_results_have_rows_columns_and_a_repr(boxes, means):
    model = edgeinfer.load(boxes, gives=Detections)
    found = model.predict(plain(width=64, height=64))
    assert (found[0].box, found[-1].label, found[np.int64(0)].keypoints) == (tuple(found.boxes[0]), "car", None)
    assert repr(found) == "<Detections: person 0.90 at [8, 12, 30, 40], car 0.60 at [40, 12, 60, 40]>"
    assert (repr(found[found.scores > 1]), "boxes.onnx" in repr(model)) == ("<Detections: none>", True)
    assert repr(edgeinfer.load(means).predict(plain(RED))).startswith("<Classes: red 0.")
    with pytest.raises(IndexError):
        found[2]
    with pytest.raises(ModelError, match="gives detections, and not classes"):
        edgeinfer.load(boxes, gives=Classes)


def test_draw_gives_a_marked_copy(boxes):
    pixels = plain(RED, 640, 640)
    drawn = np.asarray(edgeinfer.draw(pixels, edgeinfer.load(boxes).predict(pixels), bgr=True))
    assert (tuple(drawn[600, 20]), tuple(drawn[250, 80]) != BLUE, (pixels == RED).all()) == (BLUE, True, True)


@pytest.mark.usefixtures("no_thread_stays")
def test_a_stream_gives_each_frame_in_order_with_its_tracks(boxes):
    video = clip("a.mp4", [plain()] * 30)
    with edgeinfer.load(boxes) as model:
        seen = list(model.stream(video, track=True))
        assert [frame.index for frame, _ in seen] == list(range(30))
        assert seen[-1][1].track_ids.tolist() == [1, 2]
        assert edgeinfer.draw(*seen[-1]).size == (64, 48)
        assert len(list(model.stream([video, video], fps=5))) == 12
        unfinished = model.stream(video)
        next(unfinished)
    assert list(unfinished) == []
    with pytest.raises(Exception, match="has been closed"):
        list(model.stream(video))


@pytest.mark.usefixtures("no_thread_stays")
def test_a_streams_faults_are_raised_or_handed_over(means):
    model, failed = edgeinfer.load(means), []
    save("in/a.png"), write("in/b.png", "x"), save("in/c.png")
    with pytest.raises(InputError, match=r"in/b\.png"):
        list(model.stream("in"))
    assert len(list(model.stream("in", on_error=lambda frame, _: failed.append(frame.file)))) == 2
    assert failed == ["in/b.png"]
    for source, error in (("nowhere", "no file or folder"), ("rtsp://127.0.0.1:1/a", "127.0.0.1:1")):
        with pytest.raises(InputError, match=error):
            list(model.stream(source))
    with pytest.raises(ModelError, match="only boxes can be tracked"):
        list(model.stream("in", track=True))


@pytest.mark.usefixtures("no_thread_stays")
@pytest.mark.parametrize("is_live", [False, True])
def test_leaving_early_stops_every_thread(means, is_live, request):
    source = clip("a.mp4", [plain()] * 100, "-g", 5)
    if is_live:
        (camera := request.getfixturevalue("rtsp")).play(source)
        source = camera.uri
    config = {"sources": {"s": {"uri": source}}, "graph": {"m": {"model": means}}}
    before = threading.active_count()
    for loop in (lambda: edgeinfer.load(means).stream(source), lambda: edgeinfer.run(config)):
        for _ in loop():
            assert threading.active_count() > before
            break
        assert threading.active_count() == before
    with edgeinfer.run(config) as records:
        assert (next(records)["source"], records.sources()["s"]["state"]) == ("s", "running")
    assert list(records) == []


def test_run_gives_the_daemons_records_and_has_no_sinks_or_state(boxes):
    Path("site").mkdir()
    clip("site/a.mp4", [plain()] * 5)
    graph = "graph: {m: {model: ../boxes.onnx, backend: onnxruntime}, t: {type: track, input: m}}"
    head = f"sources: {{s: {{uri: a.mp4}}}}\n{graph}\nstate_dir: state\n"
    write("site/a.yaml", head + "sinks: {f: {type: file, path: '${UNSET}'}}\nhttp: {listen: '0.0.0.0:1'}\n")
    ours = [each["results"] for each in edgeinfer.run("site/a.yaml")]
    assert not Path("site/state").exists()
    assert ours == [each["results"] for each in cli("run", write("site/b.yaml", head)).records]
    with pytest.raises(ConfigError, match="did you mean threshold"):
        edgeinfer.run({"sources": {"s": {"uri": "site"}}, "graph": {"m": {"model": boxes, "treshold": 1}}})


def test_a_stream_keeps_the_model_that_was_loaded_when_its_file_changes(boxes):
    model, video = edgeinfer.load(boxes), clip("a.mp4", [plain()] * 2)
    graphs.detector("new.onnx", [(8, 12, 30, 40, 0.9, 0)], ["cat"]).replace(boxes)
    assert [found.labels for _, found in model.stream(video)] == [("person", "car")] * 2


def test_threads_share_a_model_for_pictures_and_streams(means):
    model, video = edgeinfer.load(means), clip("a.mp4", [plain(BLUE)] * 20)
    with ThreadPoolExecutor(6) as pool:
        streams = [pool.submit(lambda: [each[0].label for _, each in model.stream(video)]) for _ in range(2)]
        assert (
            list(pool.map(lambda n: model.predict(plain((RED, BLUE)[n % 2]))[0].label, range(60)))
            == ["red", "blue"] * 30
        )
        assert [each.result() for each in streams] == [["blue"] * 20] * 2


def test_it_touches_no_signal_or_log_prints_nothing_and_stops_at_ctrl_c(means):
    save("in/a.png"), write("in/b.png", "x")
    program = """
        import logging, signal, threading, edgeinfer
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job starts with it ignored.
        handlers = [signal.getsignal(each) for each in signal.valid_signals()]
        config = {"sources": {"s": {"uri": "in", "watch": True}}, "graph": {"m": {"model": "means.onnx"}}}
        try:
            for record in edgeinfer.run(config):
                print("seen", flush=True)
        except KeyboardInterrupt:
            same = handlers == [signal.getsignal(each) for each in signal.valid_signals()]
            print(same, logging.root.handlers, threading.active_count())
        unfinished = edgeinfer.run(config)
    """
    command = [sys.executable, write("program.py", program)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "seen\n"
        child.send_signal(signal.SIGINT)
        out, err = child.communicate(timeout=30)
    assert (out.splitlines()[-1], err, child.returncode) == ("True [] 1", "", 0)


def test_the_manuals_code_runs(boxes):
    Path(boxes).rename("yolov8n.onnx")
    save("photo.jpg"), save("other.jpg"), clip("yard.mp4", [plain()] * 5)
    write("gate.yaml", "sources: {s: {uri: yard.mp4}}\ngraph: {m: {model: yolov8n.onnx}}\n")
    code = re.findall(r"```python\n(.*?)```", (ROOT / "docs/guides/python.md").read_text(), re.DOTALL)
    exec("\n".join(code), {})
    assert Path("marked.jpg").exists()


def test_results_go_to_pandas_and_supervision(boxes):
    command = [sys.executable, ROOT / "examples/hand_over.py", boxes, clip("a.mp4", [plain()] * 5)]
    assert re.search(r"person +1\n.*0 in, 0 out", subprocess.check_output(command, text=True), re.DOTALL)


def test_a_dask_cluster_does_each_picture_once_with_a_model_for_each_worker(means, monkeypatch):
    from distributed import Client, LocalCluster

    for n in range(100):
        save(f"in/{n}.png", plain((RED, BLUE)[n % 2]))
    write("in/bad.png", "x")
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        command = [sys.executable, ROOT / "examples/dask_folder.py", cluster.scheduler_address]
        lines = subprocess.check_output([*command, means.absolute(), Path("in").absolute()]).splitlines()
        tasks = client.run(
            lambda dask_worker: ("edgeinfer" in dask_worker.plugins, dask_worker.state.executed_count > 0)
        )
    found = {Path(each["file"]).stem: each.get("classes", [{}])[0].get("label") for each in map(json.loads, lines)}
    assert (len(lines), found) == (101, {str(n): ("red", "blue")[n % 2] for n in range(100)} | {"bad": None})
    assert list(tasks.values()) == [(True, True)] * 2
