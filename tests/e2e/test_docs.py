"""The docs say only what the code does: their commands, configs, code and links."""

import ast
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from edgeinfer.config.reader import read_config
from edgeinfer.registry import Registry
from tests.support import graphs
from tests.support.commands import ROOT, cli, write
from tests.support.media import plain, save
from tests.support.reference import commands, reference

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(f"(?s)```{language}\\n(.*?)```", page.read_text())]


def test_the_reference_is_that_of_the_code():
    assert (ROOT / "docs/reference/flags-and-keys.md").read_text() == reference(), (
        "run: python -m tests.support.reference > docs/reference/flags-and-keys.md"
    )


def test_every_command_in_an_example_has_its_flags():
    known, checked = commands(), 0
    for block in blocks("sh"):
        for line in re.findall(r"(?:^|[ /])edgeinfer ([a-z].*)", block.replace("\\\n", " "), re.MULTILINE):
            name, *words = shlex.split(line, comments=True)
            flags = {flag for each in known[name].params for flag in each.opts}
            assert {word for word in words if word.startswith("--")} <= flags, line
            checked += 1
    assert checked > 15


def test_every_config_in_an_example_is_sound(monkeypatch):
    configs = [each for each in blocks("yaml") if re.search(r"(?m)^(sources|graph|sinks|http):", each)]
    assert len(configs) > 4
    for text in (each for each in configs if "family: dot" not in each):  # The plugins page's own test runs that one.
        for variable in re.findall(r"\$\{(\w+)", text):
            monkeypatch.setenv(variable, "long enough for a token")
        for media in re.findall(r"uri: ([\w-]+(?:\.mp4|/))", text):
            write(f"{media}0.jpg" if media.endswith("/") else media, "")
        for section, stand_in in (
            ("sources", "{camera: {uri: /dev/video0}}"),
            ("graph", "{objects: {model: yolox-nano}}"),
        ):
            text += "" if re.search(f"(?m)^{section}:", text) else f"{section}: {stand_in}\n"
        read_config(write("example.yaml", text), Registry()).problems.raise_if_any()


def test_every_name_that_an_example_imports_from_edgeinfer_exists():
    imports = [node for block in blocks("python") for node in ast.parse(block).body if isinstance(node, ast.ImportFrom)]
    assert imports
    for node in (each for each in imports if each.module != "edgeinfer_dot"):  # The plugins page builds that one.
        exec(ast.unparse(node), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if heading:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_every_page_is_in_the_contents_and_every_picture_on_a_page():
    text = {page: page.read_text() for page in PAGES}
    docs = ROOT / "docs"
    assert [page for page in PAGES[2:] if f"({page.relative_to(docs)})" not in text[docs / "README.md"]] == []
    assert [each for each in docs.rglob("*.jpg") if f"{each.name})" not in "".join(text.values())] == []


def test_the_plugins_page_is_a_package_that_works_and_passes_its_own_tests(install):
    page = (ROOT / "docs/guides/plugins.md").read_text()
    *package, tests, _accelerator = re.findall(r"(?s)```python\n(.*?)```", page)
    module = install("\n".join(package))
    graphs.means_classifier("dot.onnx")  # Its three outputs are the picture's mean red, green and blue.
    save("photo.jpg", plain((128, 64, 255), width=200, height=100))
    write("dot.yaml", "format: 1")
    cli("run", write("run.yaml", re.search(r"(?s)```yaml\n(.*?)```", page)[1]))
    (results,) = (json.loads(each.read_text())["results"] for each in Path("out").iterdir())
    assert (results["laser"]["point"], results["seen"]) == (pytest.approx([100, 25], abs=1), {"active": True})
    cli("predict", "dot.onnx", "photo.jpg", "--family", "dot", "--save", "drawn")
    assert Path("drawn/photo.jpg").exists()
    graphs.constant_model("rows.onnx", np.array([[[0, 200, 80, 280, 0.9, 0], [0, 200, 80, 290, 0.8, 0]]], np.float32))
    (record,) = cli("predict", "rows.onnx", "photo.jpg", "--family", "rows").records
    assert [each["score"] for each in record["results"]["model"]["detections"]] == [0.9]
    own_tests = write("test_dot.py", tests.replace("edgeinfer_dot", module))
    subprocess.run([sys.executable, "-m", "pytest", "-q", own_tests], check=True)
