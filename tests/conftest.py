import os
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

import pytest

from edgeinfer.models.engine_choice.cache import MeasurementCache
from edgeinfer.models.engine_choice.measurements import Measurement, Ranking, Timing
from edgeinfer.models.inference.engines import EngineChoice
from edgeinfer.models.load import find_model
from edgeinfer.models.metadata.options import ModelOptions
from edgeinfer.registry import Registry
from tests.support import graphs
from tests.support.commands import Daemon, need, write
from tests.support.servers import Mosquitto, NtfyServer, RtspServer


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")
    parser.addoption("--exhaustive", action="store_true", help="Score the slowest models in full too.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"skipped, which --no-skips forbids: {report.longrepr[2]}"
    return report


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, tmp_path_factory, monkeypatch):
    """Each test works in an empty folder, and touches nothing of the user's."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(home))
    ours = ("XDG_", "HF_", "EDGEINFER_", "NOTIFY_SOCKET", "WATCHDOG_", "STATE_DIRECTORY", "CACHE_DIRECTORY")
    for name in [name for name in os.environ if name.startswith(ours) and name != "EDGEINFER_ASSETS"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def assets():
    if not os.environ.get("EDGEINFER_ASSETS"):
        pytest.skip("needs real models and data: set EDGEINFER_ASSETS")
    return Path(os.environ["EDGEINFER_ASSETS"])


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def means():
    """A classifier whose scores are its picture's mean red, green and blue."""
    path = graphs.means_classifier("means.onnx")
    # With a choice in the cache, a hundred daemons start a second sooner.
    timing = Timing(workers=1, threads=1, p50_ms=1, p99_ms=1, per_second=1, peak_mb=1)
    entry = Measurement(
        choice=EngineChoice(0, "onnxruntime", "cpu", "auto"), file=path.name, precision="f32", timings=[timing]
    )
    registry = Registry()
    MeasurementCache(find_model(str(path), ModelOptions(), registry, Path()), registry).write(
        Ranking(entries=[entry], reference="")
    )
    return path


@pytest.fixture
def broker(cleanup):
    return cleanup.enter_context(Mosquitto())


@pytest.fixture
def rtsp(cleanup):
    return cleanup.enter_context(RtspServer())


@pytest.fixture
def ntfy(cleanup):
    return cleanup.enter_context(NtfyServer("visitor-request-limit-burst: 100000"))  # Tests poll it.


@pytest.fixture
def phone(ntfy, monkeypatch):
    """The ntfy server that the examples send to."""
    monkeypatch.setenv("NTFY_URL", ntfy.uri)
    return ntfy


@pytest.fixture
def zone(monkeypatch):
    """Sets the local time zone, here and for commands. By a POSIX rule, which needs no database."""

    def set_zone(rule="CET-1CEST,M3.5.0,M10.5.0/3"):
        monkeypatch.setenv("TZ", rule)
        time.tzset()

    yield set_zone
    monkeypatch.undo()
    time.tzset()


@pytest.fixture
def start(cleanup):
    """Starts `edgeinfer run` on a config's text."""
    return lambda *arguments, **keywords: cleanup.enter_context(Daemon(*arguments, **keywords))


@pytest.fixture
def stranger(monkeypatch):
    """Installs a third party's plugins, for the commands that the test starts."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support/stranger"), prepend=os.pathsep)


@pytest.fixture
def install(monkeypatch, tmp_path):
    """Installs a plugin from its source, for this process and the commands that it starts. `api` and `np` are imported."""

    def install(source):
        name, site = f"plugin_{uuid.uuid4().hex}", tmp_path / "site"
        module = write(site / f"{name}.py", source)
        module.write_text(f"import numpy as np\nfrom edgeinfer import api\n{module.read_text()}")
        write(site / f"{name}-1.dist-info/METADATA", f"Name: {name}\nVersion: 1\n")
        write(site / f"{name}-1.dist-info/entry_points.txt", f"[edgeinfer]\nplugin = {name}\n")
        monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
        monkeypatch.syspath_prepend(site)
        return name

    return install


@pytest.fixture
def browser():
    from playwright.sync_api import expect, sync_playwright

    quiet = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
    with sync_playwright() as playwright:
        expect.set_options(timeout=20_000)
        yield playwright.chromium.launch(executable_path=need("chromium"), args=quiet)
