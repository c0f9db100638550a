"""Every built-in plugin goes through the suite that strangers' plugins are given, in the folder of its kind."""

import os
import subprocess
import sys
from importlib import import_module

import pytest

from edgeinfer import testing
from edgeinfer.registry import Registry
from tests.support.commands import ROOT

# By kind: its suite, and the attribute of a test class that holds the plugin or its name.
KINDS = {
    "backends": (testing.BackendContract, "backend"),
    "decoders": (testing.DecoderContract, "family"),
    "formats": (testing.FormatContract, "plugin"),
    "nodes": (testing.NodeContract, "plugin"),
    "sinks": ((testing.SinkContract, testing.ObserverContract), "plugin"),
    "sources": (testing.SourceContract, "plugin"),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_built_in_plugin_has_a_contract_test(kind):
    suite, attribute = KINDS[kind]
    files = (ROOT / "tests/plugins" / kind).glob("test_*.py")
    tested = {
        getattr(each, attribute, None)
        for file in files
        for name, each in vars(import_module(f"tests.plugins.{kind}.{file.stem}")).items()
        if name.startswith("Test") and issubclass(each, suite)
    }
    plugins = getattr(Registry(), kind).values()
    built_in = [each for each in plugins if each.__module__.startswith("edgeinfer_plugins.")]
    assert built_in
    assert [each.name for each in built_in if not {each, each.name} & tested] == []


@pytest.mark.parametrize("folder", ["examples/plugin", "tests/frozen/plugin-1"])
def test_the_example_package_installs_and_passes_its_own_tests(tmp_path, folder):
    package = ROOT / folder
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", "site", package], check=True)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp", "scratch", package]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
