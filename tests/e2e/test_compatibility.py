"""What a release has promised still holds, and what a newer one has stored is left alone."""

import json
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

import edgeinfer
from edgeinfer.config.plan import ModelPlan
from edgeinfer.config.reader import read_config
from edgeinfer.datasets import open_dataset
from edgeinfer.documents.yaml_reader import read_yaml
from edgeinfer.models.metadata.options import nested_options
from edgeinfer.registry import Registry
from tests.support.commands import ROOT, cli, json_lines, need, wait_for, write
from tests.support.interface import interface
from tests.support.reference import config_sections

FROZEN = ROOT / "tests/frozen"


@pytest.fixture(autouse=True)
def _first_release(_own_folders):
    shutil.copytree(FROZEN / "1", ".", dirs_exist_ok=True)


def test_the_interface_is_the_frozen_one():
    frozen, now = set((FROZEN / "interface.txt").read_text().splitlines()), set(interface())
    assert not frozen - now, "these have been promised, and must stay"
    assert not now - frozen, "these would be new promises; add them to interface.txt, or make them private"


def test_the_config_is_read_and_has_every_key(monkeypatch):
    monkeypatch.setenv("SECRET", "long enough for a token")
    certificate = "req -x509 -newkey ed25519 -subj /CN=box -keyout key.pem -out cert.pem -passout env:SECRET"
    subprocess.run([need("openssl"), *certificate.split()], check=True, capture_output=True)
    plan = read_config(Path("config.yaml"), Registry())
    assert (plan.sinks["broker"].keys.spool_size, plan.nodes["objects"].options.input_size) == (50e6, (640, 384))
    used = defaultdict(set)
    for config in ("config.yaml", *(shutil.copy(each, ".") for each in FROZEN.glob("2/*.yaml"))):
        for title, keys in keys_in(Path(config)):
            used[title].update(keys)
    assert not [(title, key) for title, keys in config_sections().items() for key in keys if key not in used[title]]


def keys_in(config):
    """With the title of the section that each belongs to."""
    plan, data = read_config(config, registry := Registry()), read_yaml(config).data
    plan.problems.raise_if_any()
    yield from {"The top level": data, "`http`": data.get("http", ())}.items()
    for kind, section, entries in (
        ("Source", "sources", plan.sources),
        ("Node", "graph", plan.nodes),
        ("Sink", "sinks", plan.sinks),
    ):
        for name, keys in data.get(section, {}).items():
            yield "A model" if isinstance(entries[name], ModelPlan) else f"{kind} `{entries[name].plugin.name}`", keys
            yield f"Any {kind.lower()}", keys
    for node in data["graph"].values():
        for key, plugins in (("backend_options", registry.backends), ("decoder_options", registry.decoders)):
            for plugin in plugins.values() if key in node else ():
                if node[key].keys() <= plugin.Options.model_fields.keys():
                    yield f"`{key}` of `{plugin.name}`", nested_options(plugin.Options, node[key], key).model_fields_set


def paths_in(value, path=""):
    """Each key's place and type, with any class's name left out."""
    if isinstance(value, dict):
        named = {"*" if path.endswith("by_class") else key: each for key, each in value.items()}
        return {found for key, each in named.items() for found in paths_in(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {found for each in value for found in paths_in(each, f"{path}[]")}
    return {(path, "number" if type(value) in (int, float) else type(value).__name__)}


def test_records_keep_their_keys_and_types():
    records = cli("demo", "--frames", 20).records + cli("predict", "bundle", "plant.jpg", "gone.jpg", code=1).records
    assert len(paths_in(frozen := json_lines("records.jsonl"))) > 30
    assert paths_in(frozen) <= paths_in(records)
    assert "no file or folder" in records[-1]["error"]


@pytest.mark.parametrize(
    "file", [path.name for path in (FROZEN / "1/bundle").glob("model*") if path.suffix not in (".yaml", ".bin")]
)
def test_each_file_of_the_bundle_gives_the_answer_that_it_gave(file):
    expected = json_lines("records.jsonl")[1]["results"]["model"]["classes"][0]
    best = next(iter(edgeinfer.load(f"bundle/{file}").predict("plant.jpg")))
    assert (best.label, best.score) == (expected["label"], pytest.approx(expected["score"], abs=0.05))


def test_a_daemon_takes_up_the_spool_the_counts_and_the_last_good_config(stranger, broker, start):
    reader = broker.subscribe()
    daemon = start("graph: [", "--fallback", env={"STATE_DIRECTORY": "state", "BROKER": broker.uri})
    spooled = json_lines("spooled.jsonl")
    wait_for(lambda: len(reader.records()) > len(spooled))
    assert [each for each in reader.records() if each["id"][:8] == spooled[0]["id"][:8]] == spooled
    first = daemon.wait_for_records()[0]["results"]
    assert first["door"] == spooled[-1]["results"]["door"]
    assert first["door"]["counts"]["in"] > 0
    assert first["plant"]["classes"][0]["label"] == spooled[0]["results"]["plant"]["classes"][0]["label"]


def test_a_bundle_with_a_plugins_own_kind_of_result_passes_its_self_test(install, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/plugin/src")
    install("from edgeinfer_gauge import edgeinfer_backends, edgeinfer_decoders, edgeinfer_formats")
    bundle = FROZEN / "2/bundle"
    assert edgeinfer.load(bundle).predict(bundle / "self-test.png").value == pytest.approx(150, abs=1)


def test_a_bundle_with_a_student_opens_with_its_guard():
    model = edgeinfer.load(bundle := FROZEN / "2/guarded")
    answers = [model.predict(bundle / "self-test.png") for _ in range(4)]
    assert [(each.answered_by, each.labels) for each in answers[2:]] == [
        ("teacher", ("person",)),
        ("student", ("person",)),
    ]


def test_a_daemon_takes_up_the_second_releases_history_and_raised_rule(stranger, start, zone):
    zone("UTC")
    shutil.rmtree("state")
    config = shutil.copy(shutil.copytree(FROZEN / "2/state", "state") + "/config.yaml", "daemon.yaml")
    stored = json_lines("state/history.jsonl")
    assert {each["measure"] for each in stored} >= {"in", "raised", "count"}
    assert cli("history", config, "--by", "minute").records == stored
    records = start().wait_for_records(30)
    assert records[0]["results"]["door"]["counts"]["in"] == 1
    assert records[0]["results"]["anyone"] == {"active": True}
    assert not [event for each in records for event in each["events"] if event["type"] == "raised"]


def test_an_anomaly_bundle_tells_a_good_picture_from_another():
    model = edgeinfer.load(bundle := FROZEN / "2/anomaly")
    assert [model.predict(each).anomalous for each in (bundle / "self-test.png", "plant.jpg")] == [False, True]


def test_a_collected_folder_is_read_and_added_to():
    folder = Path(shutil.copytree(FROZEN / "2/collected", "collected"))
    before = {each: each.read_bytes() for each in folder.rglob("*.*")}
    kept = open_dataset(folder)
    assert (kept.names, all(each.class_ids for each in kept.splits["all"])) == (("garment",), True)
    config = {
        "sources": {"belt": {"type": "belt", "frames": 40, "seed": 1}},
        "graph": {"m": {"model": str(ROOT / "edgeinfer/demo/detector"), "backend": "onnxruntime"}},
        "sinks": {"c": {"type": "collect", "path": "collected", "random": 1}},
    }
    cli("run", write("c.yaml", json.dumps(config)))
    assert len(open_dataset(folder).splits["all"]) > len(kept.splits["all"]) > 0
    assert {each: each.read_bytes() for each in before} == before


def test_a_batchs_table_is_resumed():
    stored = Path(shutil.copy(FROZEN / "2/batch.csv", ".")).read_text()
    cli("predict", "bundle", "plants", "--csv", "batch.csv", "--resume")
    table = Path("batch.csv").read_text()
    assert table.startswith(stored)
    assert sorted(line.split(",")[0] for line in table.splitlines()[1:]) == sorted(
        map(str, Path().glob("plants/*.jpg"))
    )


NEWER = {
    "daemon.yaml": (b"version: 1", b"version: 2"),
    "bundle/model.yaml": (b"format: 1", b"format: 2"),
    "state/counts.json": (b'"format": 1', b'"format": 2'),
    "state/last-good/manifest.json": (b'"format": 1', b'"format": 2'),
    "state/spool/broker.sqlite": (None, None),
}


@pytest.mark.parametrize("name", NEWER)
def test_a_file_of_a_newer_format_is_refused_and_left_untouched(name, stranger, monkeypatch):
    monkeypatch.setenv("STATE_DIRECTORY", "state")
    monkeypatch.setenv("BROKER", "mqtt://127.0.0.1:9")
    falls_back = "last-good" in name
    write(
        "daemon.yaml",
        "graph: [" if falls_back else json.loads(Path("state/last-good/manifest.json").read_text())["config"],
    )
    stored = Path(name).read_bytes()
    newer = stored.replace(*NEWER[name]) if NEWER[name][0] else stored[:63] + b"\2" + stored[64:]
    Path(name).write_bytes(newer)
    assert "upgrade" in cli("run", "daemon.yaml", *["--fallback"] * falls_back, code=78).err
    assert Path(name).read_bytes() == newer


def test_a_sound_config_leaves_a_newer_last_good_one_alone(stranger, start):
    kept = json.loads((manifest := Path("state/last-good/manifest.json")).read_text())
    manifest.write_text(newer := json.dumps(kept | {"format": 2}))
    daemon = start(kept["config"], env={"STATE_DIRECTORY": "state", "BROKER": "mqtt://127.0.0.1:9"})
    wait_for(lambda: "can't be kept to fall back on" in daemon.log)
    assert manifest.read_text() == newer
