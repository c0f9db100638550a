import json
import os
import time
from pathlib import Path

import av
import numpy as np
import pytest

from edgeinfer.api import Packet, PacketStream
from edgeinfer_plugins.sinks.clips import ring
from tests.support.blobs import FINDER, PERSON, painted
from tests.support.commands import cli, wait_for, write
from tests.support.media import clip, ffmpeg, frames_of


@pytest.fixture(autouse=True)
def _finder(install):
    install(FINDER)


def footage(path="a.mp4", visits=(40,), frames=100, *options, size=(320, 240)):
    """Ten a second. A frame's grey tells its number, and somebody shows for three frames at each visit."""
    visitor = [(PERSON, (100, 100, 140, 180))]
    scenes = [
        painted(*visitor * any(0 <= n - at < 3 for at in visits), grey=20 + 2 * n, size=size) for n in range(frames)
    ]
    return clip(path, scenes, "-sc_threshold", 0, *options, rate=10)


def config(source, graph=None, **keys):
    graph = {"seen": {"type": "blobs"}, "there": {"type": "rule", "input": "seen", "at_least": 1}} | (graph or {})
    sink = {"type": "clips", "path": "clips", "events": ["raised"], "before": 1, "after": 1} | keys
    sinks = {"evidence": sink, "out": {"type": "stdout", "events": ["raised"]}}
    return json.dumps({"state_dir": "state", "sources": {"a/b": source}, "graph": graph, "sinks": sinks})


def clips_of(records):
    return [Path(event["clip"]) for record in records for event in record["events"]]


def run(uri="a.mp4", code=0, **keys):
    return clips_of(cli("run", write("c.yaml", config({"uri": uri}, **keys)), code=code).records)


def numbers(path):
    return [round((int(each[10, 10, 1]) - 20) / 2) for each in frames_of(path)]


def packets(path):
    with av.open(str(path)) as container:
        return [bytes(each) for each in container.demux(video=0) if each.size]


def test_it_holds_the_files_own_packets_and_overlapping_events_share_it():
    footage(visits=(25, 42, 85))
    first, second, third = run()
    assert first == second != third
    assert packets(first) == packets("a.mp4")[10:53]
    assert packets(third) == packets("a.mp4")[70:96]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.ts", ["-bf", 2]),
        ("a.mkv", ["-bf", 3, "-x264-params", "open-gop=1"]),
        ("a.h264", []),
        ("h.mp4", ["-c:v", "libx265", "-x265-params", "log-level=none:keyint=10"]),
        ("mjpeg.avi", ["-c:v", "mjpeg", "-pix_fmt", "yuvj420p", "-q:v", 2]),
    ],
)
def test_any_video_gives_a_clip_that_plays_from_before_to_after(name, options):
    footage(name, (45,), 80, *options)
    (path,) = run(name)
    shown = numbers(path)
    assert (shown == sorted(shown), 19 <= shown[0] <= 36, 54 <= shown[-1] <= 60) == (True, True, True), shown


def test_each_of_several_videos_has_its_own_clip_even_at_its_very_end_and_upright():
    Path("videos").mkdir()
    footage("videos/1.mp4", (27,), 30)
    ffmpeg("-i", footage("b.mp4", (3,), 30), "-c", "copy", "-metadata:s:v", "rotate=90", "videos/2.mp4")
    first, second = run("videos")
    assert (packets(first), packets(second)) == (packets("videos/1.mp4")[10:], packets("videos/2.mp4")[:14])
    with av.open(str(second)) as container:
        assert abs(next(container.decode(video=0)).rotation) == 90


def test_with_blur_it_is_encoded_and_a_frame_that_failed_is_hidden_whole():
    noise = np.random.default_rng(0).integers(0, 2, (30, 40, 1), np.uint8).repeat(8, 0).repeat(8, 1)
    scenes = [painted(*[(PERSON, (96, 96, 160, 192))] * (n >= 10)) // (1 + noise) for n in range(20)]
    scenes[14][:8, :8] = 255
    clip("a.mp4", scenes, rate=10)
    (path,) = run(graph={"private": {"type": "blur", "input": "seen"}}, code=1)
    detail = np.array([np.abs(np.diff(each[..., 0].astype(int), axis=1)) for each in frames_of(path)])
    assert detail[10:, 100:188, 100:156].max() < 20 < detail[12, :80].max()
    assert detail[14].max() < 20
    with av.open(str(path)) as container:
        assert [each.time for each in container.decode(video=0)] == pytest.approx(np.arange(20) / 10)


def test_the_oldest_go_by_size_and_by_age_and_other_files_stay():
    footage()
    for name, days, size in (("old", 9, 10), ("large", 2, 70_000), ("recent", 1, 10)):
        path = write(f"clips/{name}.abcdefgh-1-0.mp4", "x" * size)
        os.utime(path, (time.time() - days * 86400,) * 2)
    mine = write("clips/holiday.mp4", "x" * 100_000)
    (path,) = run(max_size="70KB", max_days=7)
    assert {each.name for each in Path("clips").iterdir()} == {path.name, mine.name, "recent.abcdefgh-1-0.mp4"}


def test_a_camera_is_cut_from_its_main_stream_and_a_kill_leaves_a_clip_that_plays(rtsp, start):
    rtsp.play(footage("sub.mp4", (25,), 30))
    main = rtsp.play(footage("main.mp4", (25,), 30, size=(640, 480)), "main")
    source = {"uri": rtsp.uri, "main_uri": rtsp.uri.replace("cam", "main")}
    daemon = start(config(source, before=0, after=0.8))

    def newest(width):
        paths = [path for path in clips_of(daemon.records)[-1:] if path.exists()]
        return paths and frames_of(paths[0])[0].shape[1] == width

    wait_for(lambda: newest(640))
    main.kill()
    daemon.wait_for_health(lambda health: "its main_uri is down" in str(health["problems"]))
    wait_for(lambda: newest(320))
    daemon.kill()
    assert all(frames_of(path) for path in Path("clips").glob("*.mp4"))


def test_a_folder_that_takes_nothing_is_reported():
    footage()
    write("clips", "a file is in the way")
    assert "a clip is lost or cut short" in cli("run", write("c.yaml", config({"uri": "a.mp4"})), code=1).err


@pytest.mark.parametrize("key_every", [5, 10**9])
def test_the_ring_is_bounded_and_starts_at_a_key_frame(key_every, monkeypatch):
    monkeypatch.setattr(ring, "MOST_BYTES", 100_000)
    kept, stream = ring.Ring(), PacketStream(None)
    for n in range(2000):
        kept.add(Packet(stream, bytes(1000), n % key_every == 0, n, n, n, 1))
        assert kept.bytes <= 100_000
    found = kept.start_for(None, 0)
    assert next(kept.since(found[0]))[1].is_key if key_every == 5 else found is None
