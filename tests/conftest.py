import os
from contextlib import ExitStack
from pathlib import Path

import pytest

import edgeinfer  # noqa: F401 (switches the engines' telemetry off before any test imports one)
from tests.support import graphs
from tests.support.commands import Daemon
from tests.support.servers import Mosquitto, RtspServer


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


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
    return graphs.means_classifier("means.onnx")


@pytest.fixture
def broker(cleanup):
    return cleanup.enter_context(Mosquitto())


@pytest.fixture
def rtsp(cleanup):
    return cleanup.enter_context(RtspServer())


@pytest.fixture
def start(cleanup):
    """Starts `edgeinfer run` on a config's text."""
    return lambda *arguments, **keywords: cleanup.enter_context(Daemon(*arguments, **keywords))


@pytest.fixture
def stranger(monkeypatch):
    """Installs a third party's plugins, for the commands that the test starts."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent / "support/stranger"))
