"""Each recipe's trial, run from its page: the commands as they stand, and the edits that it asks for."""

import csv
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.commands import EDGEINFER, ROOT, json_lines, need, wait_for, write
from tests.support.servers import free_port

# Training is cut short, and its export to one file. `--minutes` is given last, so that it wins.
HURRY = """
edgeinfer() {
    case $1 in
        train) command edgeinfer "$@" --formats onnx --precisions f32 --minutes 0.15 --input-size 224 ;;
        distill) command edgeinfer "$@" --minutes 0.2 ;;
        *) command edgeinfer "$@" ;;
    esac
}
"""


class Recipe:
    """The blocks of a page's `Try it` section. Making one runs the first line, which copies the examples."""

    def __init__(self, name, models):
        self.page = (ROOT / f"docs/recipes/{name}.md").read_text()
        self.blocks = re.findall(r"(?s)```(\w+)\n(.*?)```", self.page.split("## Try it")[1].split("\n## ")[0])
        self.config = re.search(r"examples/([\w-]+\.\w+)\)", self.page)[1]
        copy, self.blocks[0] = self.blocks[0][1].split("\n")[0], ("sh", self.blocks[0][1].split("\n", 1)[1])
        os.chdir(subprocess.check_output(["bash", "-c", f"{copy} && pwd"], cwd=ROOT, text=True).strip())
        shutil.copy(models / "yolox_nano.onnx", "yolox-nano")  # A file of that name is taken before a download.
        write("yolox-nano.yaml", "labels: coco")

    def run(self):
        """Returns what the commands printed, and checks that it has the rows that the page shows."""
        printed = ""
        for language, text in self.blocks:
            if language == "yaml":
                config = yaml.safe_load(Path(self.config).read_text()) | yaml.safe_load(text)
                write(self.config, json.dumps(config | {"http": {"listen": f"127.0.0.1:{free_port()}"}}))
            elif language == "sh":
                printed += shell(re.sub(r"export NTFY_URL=.*", "", text))
            elif language == "text":
                assert table(printed) == [(name, pytest.approx(value, rel=0.05)) for name, value in table(text)]
        return printed


def shell(script):
    done = subprocess.run(["bash", "-ec", HURRY + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(text):
    rows = csv.reader(line for line in text.splitlines() if re.match(r"\d{4}-.*,", line))
    return [(row[:-2], float(row[-2])) for row in rows]


def objects(printed):
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


@pytest.fixture
def recipe(assets, monkeypatch, zone):
    zone("UTC")
    monkeypatch.setenv("PATH", str(Path(EDGEINFER).parent), prepend=os.pathsep)
    return lambda name: Recipe(name, assets / "models")


@pytest.fixture
def trainer(monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.setenv("OMP_WAIT_POLICY", "PASSIVE")


def test_footfall(recipe, phone):
    recipe("footfall").run()
    assert [each["message"][:29] for each in phone.messages()] == ["The queue is long (5 x person"]
    assert {each.name for each in Path("drawn").iterdir()} == {"door.mp4", "till.mp4"}


def test_gate(recipe, phone):
    assert recipe("gate").run().count(".mp4") == 1
    (alert,) = phone.messages()
    assert alert["message"].startswith("Someone is at the gate")


def test_traffic(recipe):
    recipe("traffic").run()
    assert [each["speed_kmh"] for each in json_lines("speeding.jsonl")] == [pytest.approx(65, rel=0.1)]
    assert len(list(Path("speeding").iterdir())) == 1


def test_number_plates(recipe, assets):
    plates = recipe("number-plates")
    for model in assets.glob("models/plate_*.onnx"):
        shutil.copy(model, ".")
    assert [each["text"] for each in objects(plates.run())] == ["ZK482RT", "MX915EH"]
    assert len(list(Path("cars").iterdir())) == 2


def test_defects(recipe, trainer):
    found = objects(recipe("defects").run())
    assert [(each["misses"], each["false_alarms"]) for each in found if "auroc" in each] == [(0, 0)]
    rejected = [Path(each["file"]).parent.name for each in found if each.get("type") == "raised"]
    assert (rejected, len(list(Path("rejects").iterdir()))) == (["chip", "scratch", "stain"], 3)


def test_camera_traps(recipe, phone, start):
    recipe("camera-traps").run()
    assert {each.name: len(list(each.iterdir())) for each in Path("sorted").iterdir()} == {
        "empty": 5,
        "horse": 2,
        "person": 1,
    }
    start(name="camera-traps")
    wait_for(lambda: len(phone.messages()) == 2, 60)


def test_a_faster_model(recipe, trainer):
    crossed = [each["direction"] for each in objects(recipe("faster-model").run()) if each.get("type") == "crossed"]
    assert sorted(crossed) == ["in"] * 31 + ["out"] * 15


def test_improving_a_model(recipe, trainer):
    printed = recipe("improving-a-model").run()
    assert ".jpg\n" in printed
    assert objects(printed)[-1]["verdict"] == "better"


def test_serving(recipe, cleanup):
    need("curl")
    (_, first), (_, ask) = recipe("blue-iris-frigate").blocks
    draw, serve = first.splitlines()
    shell(draw)
    address = f"127.0.0.1:{free_port()}"
    server = cleanup.enter_context(subprocess.Popen([*serve.split(), "--listen", address]))
    cleanup.callback(server.terminate)
    answer = shell(ask.replace("127.0.0.1:32168", address).strip() + " --retry 30 --retry-delay 1 --retry-connrefused")
    assert [each["label"] for each in json.loads(answer)["predictions"]] == ["person"]
