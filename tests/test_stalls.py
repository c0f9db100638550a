"""When work is overdue, for any part and for a source."""

import time

import pytest

from edgeinfer.api import Capture, Damage, Picture
from edgeinfer.config.sections import SourceKeys
from edgeinfer.runtime.capture import CaptureThread
from edgeinfer.runtime.inbox import Inbox
from edgeinfer.runtime.ordering import FrameOrder
from edgeinfer.runtime.silence import Silence
from edgeinfer.stalls import StallTimer
from edgeinfer_plugins.sources import RpiCam, Stream, V4l2

PICTURE = Capture(Picture(lambda: None))


@pytest.fixture
def wait(monkeypatch):
    clock = [1000.0]
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    return lambda seconds: clock.insert(0, clock[0] + seconds)


def test_only_work_in_hand_can_stall_and_trying_again_is_no_progress(wait):
    timer = StallTimer()
    wait(100)
    for _ in range(4):
        assert not timer.is_stalled
        timer.start()
        wait(10)
    assert timer.is_stalled
    timer.stop()
    assert not timer.is_stalled


@pytest.mark.parametrize(("durations", "allowed"), [([100, 100, 100], 130), ([1, 1, 900], 31)])
def test_what_is_usual_is_allowed_for_but_an_earlier_stall_is_not(wait, durations, allowed):
    timer = StallTimer()
    for seconds in durations:
        with timer:
            wait(seconds)
    with timer:
        wait(allowed - 1)
        assert not timer.is_stalled
        wait(2)
        assert timer.is_stalled


@pytest.mark.parametrize(
    ("given", "fps", "too_long"),
    [
        ([PICTURE], None, True),
        ([PICTURE], 0.01, False),
        ([PICTURE, None, None], None, True),
        ([None, PICTURE], None, False),
    ],
    ids=["a camera", "a slow poll", "it repeats that it is idle", "it said so once"],
)
def test_a_sources_silence(wait, given, fps, too_long):
    silence = Silence(fps)

    def captures():
        yield from given
        for _ in range(4):
            wait(10)
            yield Damage("no key frame")
        assert silence.is_too_long == too_long

    assert len(list(silence.timed(captures()))) == len(given) + 4


def test_a_source_is_not_blamed_for_waiting_for_a_worker(wait):
    silence = Silence(None)
    for _ in silence.timed([PICTURE] * 2):
        wait(100)
        assert not silence.is_too_long


def test_a_snapshot_may_take_as_long_as_it_usually_does(wait):
    silence, alarms = Silence(None), []

    def request():
        wait(40)
        alarms.append(silence.is_too_long)
        yield PICTURE

    for _ in range(5):
        list(silence.timed(request()))
    assert not any(alarms[1:])


@pytest.mark.parametrize(
    ("kind", "uri"), [(Stream, "http://127.0.0.1/cam"), (V4l2, "/dev/video0"), (RpiCam, "rpicam://0")]
)
def test_a_camera_may_be_silent_for_its_stall_timeout(wait, kind, uri):
    camera, stalled = kind(kind.Options(uri=uri, stall_timeout=300)), []

    def captures(stop):
        yield PICTURE
        for seconds in (290, 50):
            wait(seconds)
            stalled.append(thread.health()["stalled"])

    camera.captures = captures
    thread = CaptureThread("cam", camera, FrameOrder(), SourceKeys(), reopen=False)
    thread.start(Inbox(), lambda: None)
    thread.join(30)
    assert stalled == [False, True]
