"""Each built-in sink passes the public suite."""

import json
from pathlib import Path

import pytest

from edgeinfer.api import SinkContext
from edgeinfer.testing import ObserverContract, SinkContract
from edgeinfer_plugins.sinks import Clips, Collect, File, Mqtt, Ntfy, Snapshots, Stdout, Webhook
from tests.support.commands import json_lines, wait_for
from tests.support.servers import WebServer


class TestStdout(SinkContract):
    plugin = Stdout

    @pytest.fixture
    def sink(self):
        with Path("stdout").open("wb") as buffered:
            yield Stdout(Stdout.Options(), SinkContext("sink", "box", "instance", buffered))

    @pytest.fixture
    def received(self):
        return lambda _: json_lines("stdout")


class TestSnapshots(SinkContract):
    plugin, message_kind = Snapshots, "snapshot"

    @pytest.fixture
    def options(self):
        return {"path": "snapshots"}

    @pytest.fixture
    def received(self):
        return lambda _: [file.read_bytes() for file in sorted(Path("snapshots").iterdir())]


class TestFile(SinkContract):
    plugin = File

    @pytest.fixture
    def options(self):
        return {"path": "records.jsonl"}

    @pytest.fixture
    def received(self):
        return lambda _: json_lines("records.jsonl")


class TestWebhook(SinkContract):
    plugin = Webhook

    @pytest.fixture
    def options(self, cleanup):
        self.heard = []
        server = WebServer(lambda request: (self.heard.append(json.loads(request.body)) or 200, {}, b""))
        return {"uri": cleanup.enter_context(server).uri}

    @pytest.fixture
    def received(self):
        return lambda _: self.heard


class TestMqtt(SinkContract):
    plugin = Mqtt

    @pytest.fixture
    def options(self, broker):
        return {"uri": broker.uri}

    @pytest.fixture
    def received(self, broker):
        reader = broker.subscribe()
        return lambda count: wait_for(lambda: len(records := reader.records()) >= count and records)


class TestMqttEvents(TestMqtt):
    message_kind = "event"

    @pytest.fixture
    def received(self, broker):
        reader = broker.subscribe()
        return lambda count: wait_for(lambda: len(events := reader.records("/events/")) >= count and events)


class TestNtfy(SinkContract):
    plugin, message_kind = Ntfy, "alert"

    @pytest.fixture
    def options(self, ntfy):
        return {"uri": ntfy.uri}

    @pytest.fixture
    def received(self, ntfy):
        return lambda _: list(map(ntfy.picture, ntfy.messages()))


class TestClips(ObserverContract):
    plugin = Clips

    @pytest.fixture
    def options(self):
        return {"path": "clips"}

    @pytest.fixture
    def written(self):
        return lambda: list(Path("clips").glob("*.mp4"))


class TestCollect(ObserverContract):
    plugin = Collect

    @pytest.fixture
    def options(self):
        return {"path": "samples"}

    @pytest.fixture
    def written(self):
        return lambda: list(Path("samples/images").iterdir())
