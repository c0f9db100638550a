"""When the host opens a source again."""

import threading

from edgeinfer.api import Capture, InputError, LoginError, Picture, Source
from edgeinfer.config.sections import SourceKeys
from edgeinfer.runtime.capture import CaptureThread
from edgeinfer.runtime.inbox import Inbox
from edgeinfer.runtime.ordering import FrameOrder
from tests.support.media import plain


class Camera(Source):
    """Each opening does the next step: it gives a picture or not, and then fails."""

    live = endless = True

    def __init__(self, *steps):
        self.steps = list(steps)

    def captures(self, stop):
        gives_picture, error = self.steps.pop(0)
        if gives_picture:
            yield Capture(Picture.of(plain()))
        raise error


def pauses_of(camera):
    pauses, ended = [], threading.Event()

    class Stop:
        wait = pauses.append

        def is_set(self):
            return not camera.steps

    thread = CaptureThread("s", camera, FrameOrder(), SourceKeys(), reopen=True)
    thread._stop = Stop()
    thread.start(Inbox(), ended.set)
    assert ended.wait(30)
    return pauses


def test_no_half_hour_holds_more_than_three_refused_logins():
    refused, away = (False, LoginError("401")), (False, InputError("no answer"))
    pauses = pauses_of(Camera(*[refused, away] * 10))
    moments = [sum(pauses[:n]) for n in range(0, len(pauses), 2)]
    assert len(moments) == 10
    assert min(fourth - first for first, fourth in zip(moments, moments[3:], strict=False)) > 30 * 60
    assert max(pauses[1::2]) <= 4


def test_a_login_that_has_worked_gets_the_short_pause_again():
    refused = False, LoginError("401")
    assert pauses_of(Camera(refused, refused, (True, LoginError("401")), refused)) == [120, 1200, 120, 1200]
