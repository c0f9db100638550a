import io
import json
import time
from contextlib import closing

import pytest

from edgeinfer.api import Message, SinkContext, UnavailableError
from edgeinfer.runtime.records import timestamp
from edgeinfer_plugins.sinks import Ntfy
from tests.support.media import jpeg
from tests.support.servers import NtfyServer


def send(server, times=1, **details):
    event = {"id": "a-1-0", "source": "gate", "node": "door", "type": "raised", "time": timestamp(time.time())}
    message = Message("alert", "gate", json.dumps(event | details).encode() + b"\n" + jpeg())
    with closing(Ntfy(Ntfy.Options(uri=server.uri), SinkContext("s", "box", "i", io.BytesIO()))) as sink:
        sink.connect()
        sink.deliver([message] * times)
    return sink


@pytest.mark.parametrize("name", ["Küche 雛", "a\r\nPriority: 5", "=?UTF-8?B?eA==?="])
def test_a_name_stays_text(ntfy, name):
    send(ntfy, source=name, by_class={"person": 4}, for_s=30)
    (message,) = ntfy.messages()
    assert (message["message"], message["priority"]) == (f"door is raised at {name}: 4 x person, for 30 s.", 3)


def test_without_attachments_the_words_still_arrive_and_health_says_why(cleanup):
    server = cleanup.enter_context(NtfyServer(attachments=False))
    sink = send(server, type="crossed", label="car", direction="in", speed_kmh=61.2)
    assert [each["message"] for each in server.messages()] == ["car at 61 km/h crossed door at gate, going in."]
    assert "attachment-cache-dir" in sink.health_problem()


def test_a_rate_limit_is_an_outage_and_loses_nothing(cleanup):
    server = cleanup.enter_context(NtfyServer("visitor-request-limit-burst: 2"))
    with pytest.raises(UnavailableError, match=r"429.*cooldown"):
        send(server, times=5)
