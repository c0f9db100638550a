"""Running edgeinfer as its users do."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from edgeinfer.daemon.status_socket import ask_daemons

EDGEINFER = str(Path(sys.executable).with_name("edgeinfer"))
ROOT = Path(__file__).parents[2]


def need(program):
    path = shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin")
    return path or pytest.skip(f"needs the program {program}")


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"it didn't happen within {seconds} s"
        time.sleep(0.05)
    return value


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def json_lines(path):
    """The whole lines of a file that may still be growing."""
    return [json.loads(line) for line in Path(path).read_text().split("\n")[:-1]] if Path(path).exists() else []


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def report(self):
        return json.loads(self.out)


def cli(*arguments, code=0, prefix=()):
    done = subprocess.run([*prefix, EDGEINFER, *map(str, arguments)], capture_output=True, text=True, timeout=240)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr)


def on_terminal(*arguments):
    """What a terminal is sent."""
    ours, theirs = os.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([EDGEINFER, *map(str, arguments)], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as screen:
            try:
                while data := screen.read(4096):
                    shown += data
            except OSError:
                pass
    return shown.decode()


class Daemon:
    def __init__(self, config=None, *flags, name="daemon", env=None, prefix=()):
        self.config = write(f"{name}.yaml", config).absolute() if config else Path(f"{name}.yaml").absolute()
        self._out, self._err = self.config.with_suffix(".out"), self.config.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            command = [*prefix, EDGEINFER, "run", self.config, *flags]
            self.process = subprocess.Popen(command, stdout=out, stderr=err, env=os.environ | (env or {}))

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.kill()
        self.process.wait()
        print(self.log, file=sys.stderr)

    @property
    def records(self):
        return json_lines(self._out)

    @property
    def log(self):
        return self._err.read_text()

    def health(self):
        assert self.process.poll() is None, self.log
        return next(iter(ask_daemons(self.config)), None)

    def wait_for_health(self, condition=lambda health: health["ok"], seconds=30):
        return wait_for(
            lambda: (health := self.health()) and "sinks" in health and condition(health) and health, seconds
        )

    def wait_for_records(self, more=1, seconds=30):
        wanted = len(self.records) + more
        wait_for(lambda: len(self.records) >= wanted or self.process.poll() is not None, seconds)
        assert len(self.records) >= wanted, self.log
        return self.records

    def reload(self, config=None):
        if config:
            write(self.config, config)
        before = self.health()["reloads"]
        self.process.send_signal(signal.SIGHUP)
        return self.wait_for_health(lambda health: health["reloads"] > before)

    def stop(self):
        """It must stop within the five seconds that the docs promise."""
        self.process.terminate()
        assert self.process.wait(5) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()
