"""A still video is decoded only at its key frames, and nothing that they show to have moved is missed."""

import time
from itertools import islice
from threading import Event
from unittest.mock import Mock

import av
import numpy as np
import pytest

from edgeinfer.api import Capture, Frame, InputError
from edgeinfer_plugins.nodes import Motion
from edgeinfer_plugins.sources.live import LiveOptions, read_live
from edgeinfer_plugins.sources.video_file import read_video
from tests.support.commands import cli, wait_for, write
from tests.support.media import clip, plain
from tests.support.walks import node

CODECS = {
    "h264": ("a.mp4", "-sc_threshold", 0),
    "b-frames": ("a.mp4", "-sc_threshold", 0, "-bf", 3),
    "transport stream": ("a.ts", "-sc_threshold", 0),
    "no time stamps": ("a.h264", "-sc_threshold", 0),
    "h265 with open groups": ("a.mkv", "-c:v", "libx265", "-bf", 3, "-x265-params", "log-level=none:scenecut=0"),
    "mpeg4": ("a.avi", "-c:v", "mpeg4", "-q:v", 2),
}


def scene(moves, length=150):
    """A square that takes one step in each of the frames `moves`."""
    frames = [plain((90, 90, 90), 256, 96) for _ in range(length)]
    for index, frame in enumerate(frames):
        left = 4 * sum(each <= index for each in moves)
        frame[30:62, left : left + 32] = 230
    return frames


class Host:
    """A source, as the runtime keeps it in step with its gate."""

    on_packet = None
    stillness = property(lambda self: self.gate.stillness)

    def __init__(self, gate):
        self.gate = gate


def watched(path, **options):
    """By index: each frame that reached the gate, and whether it saw motion."""
    gate, index, seen = node(Motion, **options), 0, {}
    for capture in read_video(str(path), 1, None, Host(gate)):
        assert isinstance(capture, Capture)
        index += capture.undecoded
        frame = Frame("s", index, capture.picture, 0, 0, capture.file, capture.offset_s)
        seen[index], index = (frame, gate.process(frame, None).seen), index + 1
    return seen


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("codec", CODECS)
def test_every_frame_with_motion_arrives_whole_and_keeps_its_number(codec, seed):
    random = np.random.default_rng(seed)
    moves = [start + n for start in random.choice(range(25, 145), 2) for n in range(random.integers(1, 15))]
    moves = moves if seed else [20, 21, 80]  # On the key frame at which it would begin to idle.
    name, *options = CODECS[codec]
    path = clip(name, scene(moves), *options)
    every, idle = watched(path), watched(path, idle="keyframes")
    assert (max(idle), len(idle) < 0.7 * len(every)) == (149, True)
    moving = [index for index, (_, seen) in every.items() if seen]
    if "open" in codec:  # The few frames that lead up to a key frame may be left out.
        moving = [index for index in moving if 0 < index % 10 < 7]
    for index in moving:
        assert idle[index][0].offset_s == pytest.approx(every[index][0].offset_s)
        assert np.array_equal(idle[index][0].picture.rgb(), every[index][0].picture.rgb())


def test_key_frames_that_are_far_apart_leave_nothing_undecoded(caplog):
    path = clip("a.mp4", scene([], 300), "-g", 100)
    assert len(watched(path, idle="keyframes")) == 300
    assert "key frames are 4.0 s apart" in caplog.text
    assert len(watched(path, idle="keyframes", longest_idle=4)) == 201


def test_a_node_that_reads_every_frame_keeps_its_source_from_idling(means):
    clip("a.mp4", scene([]))
    config = "sources: {s: {uri: a.mp4}}\ngraph:\n  gate: {type: motion, idle: keyframes}\n  m: {model: means.onnx, input: gate}\n"
    frames = [each["frame"] for each in cli("run", write("c.yaml", config)).records]
    assert (len(frames) < 60, frames[-1]) == (True, 149)
    done = cli("run", write("c.yaml", config + "  other: {model: means.onnx}"))
    assert (len(done.records), "other reads all its frames" in done.err) == (150, True)


def test_a_camera_catches_up_with_each_frame_at_its_own_time(means, rtsp, start):
    rtsp.play(clip("a.mp4", scene(range(103, 118), 175), "-g", 25, "-sc_threshold", 0))
    uri = f"rtsp://127.0.0.1:{rtsp.port}/cam"
    graph = "{gate: {type: motion, idle: keyframes}, m: {model: means.onnx, input: gate}}"
    daemon = start(f"sources: {{s: {{uri: '{uri}'}}}}\ngraph: {graph}")

    def caught_up():
        late = [each for each in daemon.records if each["latency_ms"] > 200 and "repeated" not in each["results"]["m"]]
        return len(late) >= 10 and late

    late = wait_for(caught_up, 60)
    assert np.median(np.diff([each["frame"] for each in late])) == 1
    time.sleep(1.5)
    assert daemon.health()["sources"]["s"]["undecoded"] >= 24
    assert daemon.records[-1]["latency_ms"] < 500


def test_what_was_kept_is_decoded_when_a_stream_breaks_off():
    def packets():
        yield from islice(container.demux(video=0), 96)
        raise InputError("unplugged")

    gate, options, frames = node(Motion, idle="keyframes"), LiveOptions(), []
    with av.open(str(clip("a.mp4", scene([]), "-g", 20, "-bf", 0))) as container:
        captures = read_live(container, packets(), options, Mock(), Event(), Host(gate))
        with pytest.raises(InputError, match="unplugged"):  # noqa: PT012
            for capture in captures:
                frames += [None] * capture.undecoded + [capture]
                gate.process(Frame("s", len(frames), capture.picture, 0, len(frames) / 25), None)
    assert (len(frames), frames[70], all(frames[80:])) == (96, None, True)
