"""A config means what it looks like, or is refused with the line and the fix."""

import io
import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from edgeinfer.api import ConfigError
from edgeinfer.config.json_schema import config_schema
from edgeinfer.config.reader import read_config
from edgeinfer.daemon.setup import prepare
from edgeinfer.registry import Registry
from tests.support import graphs
from tests.support.commands import ROOT, cli, write

GRAPH = "graph:\n  m: {model: means.onnx}\n"
SOURCES = "sources:\n  cam: {uri: rtsp://127.0.0.1/a}\n"


@pytest.fixture(autouse=True)
def _models(means):
    graphs.detector("boxes.onnx", [(0, 0, 9, 9, 0.9, 0)])


def plan_of(text=None):
    registry = Registry()
    return prepare(
        read_config(write("c.yaml", text) if text else Path("c.yaml"), registry), registry, io.BytesIO()
    ).plan


def refusal(text):
    with pytest.raises(ConfigError) as caught:
        plan_of(text)
    return str(caught.value)


def with_password(written):
    return f"sources:\n  cam:\n    uri: rtsp://127.0.0.1/a\n    username: me\n    password: {written}\n{GRAPH}"


def password_in(plan):
    return plan.sources["cam"].options.password.get_secret_value()


def test_a_source_called_off_and_a_threshold_of_25e_2_just_work():
    plan = plan_of(
        "sources: {off: {uri: .}, no: {uri: .}}\ngraph: {on: {model: means.onnx, input: [off, no], threshold: 25e-2, top_k: 010}}"
    )
    assert plan.wiring["on"].inputs == ("off", "no")
    assert (plan.nodes["on"].options.threshold, plan.nodes["on"].options.top_k) == (0.25, 10)


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "Off",
        "1e-3",
        "010",
        "08",
        "22:00",
        "16:9",
        "1.10",
        "2026-01-01",
        "2026-13-45",
        "0x1F",
        "1_000",
        "p#ss",
        "=",
    ],
)
def test_text_stays_text(text):
    assert password_in(plan_of(with_password(text))) == text


@pytest.mark.parametrize(
    "text",
    [
        "hunter2 #ss",
        "*hunter2",
        "!hunter2",
        "@hunter2",
        "&hunter2",
        "%hunter2",
        "{hunter2}",
        "[hunter2]",
        "hunter2: x",
        "|hunter2",
        "null",
    ],
)
def test_a_password_that_yaml_would_change_is_refused_and_not_shown(text):
    message = refusal(with_password(text))
    assert message.startswith("c.yaml:5: ")
    assert "quotes" in message
    assert "hunter2" not in message
    assert password_in(plan_of(with_password(f"'{text}'"))) == text


def test_other_text_that_a_comment_cuts_gets_a_warning(caplog):
    assert plan_of(f"device_id: bay #2\nworkers: 1 #one\n{SOURCES}{GRAPH}").device_id == "bay"
    assert [record.message.partition(": what")[0] for record in caplog.records if record.levelname == "WARNING"] == [
        "c.yaml:1: device_id"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{SOURCES}  cam: {{uri: .}}\n{GRAPH}", "3: sources.cam: this key is already given on line 2"),
        (f"{SOURCES}graph:\n\tm: {{model: a}}", "4: this line is indented with a tab"),
        (f"{SOURCES}graph:\n  m:\n    model: “means.onnx”", "5: graph.m.model: this has curly quotes"),
        (f"{SOURCES}graph:\n  m: {{model: means.onnx\n", "4: a [ or { on this line is not closed"),
        (
            f"{SOURCES}graph:\n  m:\n    model: means.onnx\n    threshold:",
            "6: graph.m.threshold: this key has no value",
        ),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, threshold: 40}}",
            "4: graph.m.threshold: expected less than or equal to 1",
        ),
        (f"{SOURCES}graph:\n  m: {{model: means.onnx, iou: .nan}}", "4: graph.m.iou: expected a number"),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, backend: onnx-runtime}}",
            "4: graph.m.backend: unknown backend; did you mean onnxruntime?",
        ),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, device: cdua}}",
            "4: graph.m.device: not a device of any backend; did you mean cuda?",
        ),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, labels: gone.txt}}",
            "4: graph.m.labels: gone.txt: can't be read",
        ),
        (f"{SOURCES}graph:\n  m: {{modle: means.onnx}}", "4: graph.m.modle: unknown key; did you mean model?"),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, input: m}}",
            "4: graph.m.input: these nodes feed each other: m -> m",
        ),
        (f"{SOURCES}graph:\n  cam: {{model: means.onnx}}", "4: graph.cam: a source has this name too"),
        (
            f"{SOURCES}graph:\n  m: {{model: means.onnx, sources: [can]}}",
            "4: graph.m.sources: there is no source called can; did you mean cam?",
        ),
        (
            f"{SOURCES}{GRAPH}  n: {{model: means.onnx, input: m, of: red}}",
            "5: graph.n.input: m gives classes, and `of` needs detections",
        ),
        (
            f"{SOURCES}graph:\n  f: {{type: filter}}",
            "4: graph.f.input: cam gives frames, and this node needs detections",
        ),
        (
            f"{SOURCES}graph:\n  b: {{model: boxes.onnx}}\n  m: {{model: means.onnx, input: b}}",
            "5: graph.m.input: b gives detections; to run this model on their crops, add `of",
        ),
        (f"{SOURCES}{GRAPH}sinks:\n  s: {{uri: mqtt://h, topic: a/+}}", "6: sinks.s.topic: a topic can't"),
        (
            f"{SOURCES}{GRAPH}sinks:\n  s: {{uri: mqtt://h, ca_file: means.yaml}}",
            "6: sinks.s: certificates are used only with TLS",
        ),
        (
            f"{SOURCES}{GRAPH}sinks:\n  s: {{uri: mqtts://h, ca_file: means.yaml}}",
            "6: sinks.s: the certificates can't be loaded",
        ),
        (f"{SOURCES}{GRAPH}sinks:\n  s: stdout", "6: sinks.s: expected a section of keys"),
        (f"sources:\n  cam: {{uri: rtsp://h/a, stimeout: 5}}\n{GRAPH}", "2: sources.cam.stimeout: unknown key"),
        (f"sources:\n  cam: {{uri: gone.mp4}}\n{GRAPH}", "2: sources.cam.uri: there is no file or folder at gone.mp4"),
        (f"version:\xa01\n{SOURCES}{GRAPH}", "1: this line has a non-breaking space"),
        (
            f"sources:\n  cam: {{uri: rtsps://h/a, main_uri: rtsp://h/b, verify_tls: true}}\n{GRAPH}",
            "2: sources.cam: verify_tls and ca_file need an https:// or rtsps:// address; change main_uri",
        ),
        (
            f"{SOURCES}{GRAPH}sinks:\n  s: {{type: webhook, uri: 'http://h', headers: {{Größe: x}}}}",
            "6: sinks.s.headers",
        ),
        (SOURCES, "1: graph: this key is required"),
        (f"version: 2\nnovelty: 1\n{SOURCES}{GRAPH}", "1: version: this edgeinfer reads version 1 only"),
        ("# nothing", "1: expected a config with the sections"),
        (f"{SOURCES}---\n{GRAPH}", "3: a second document starts here"),
    ],
)
def test_a_fault_is_named_once_with_its_line_key_and_fix(text, message):
    (line,) = refusal(text).splitlines()
    assert line.startswith(f"c.yaml:{message}")


@pytest.mark.parametrize("command", ["check", "run"])
def test_all_faults_are_reported_at_once_with_exit_78(command):
    config = write(
        "gate.yaml",
        """
        sources:
          cam: {uri: "rtsp://127.0.0.1/a", fps: fast}
        graph:
          a: {model: boxes.onnx, treshold: 0.4, input: can}
          b: {model: gone.onnx}
          c: {model: boxes.onnx, classes: [persn]}
        sinks:
          s: {type: mqt}
        """,
    )
    done = cli(command, config, code=78)
    assert [line.split(":")[2] for line in done.err.splitlines()] == ["2", "4", "4", "5", "6", "8"]
    assert "gate.yaml:4: graph.a.treshold: unknown key; did you mean threshold?" in done.err
    assert done.out == ""


@pytest.mark.parametrize(
    ("encoding", "ending"), [("utf-8-sig", "\r\n"), ("utf-16", " \t\r\n\r\n"), ("utf-16-le", "\n"), ("cp1252", "\r")]
)
def test_however_it_was_saved_it_reads_the_same(encoding, ending):
    text = f"device_id: café\n{SOURCES}{GRAPH}"
    clean = plan_of(text)
    Path("c.yaml").write_bytes(text.replace("\n", ending).encode(encoding))
    assert (plan_of().device_id, plan_of().sources, plan_of().nodes) == ("café", clean.sources, clean.nodes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: " + "[" * 100_000, "more than 32 levels"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(20)),
            "more than 200,000 values",
        ),
        ("#" * (5 << 20), "limit of 4 MiB"),
        ("a: &a [*a]", "names an anchor"),
    ],
    ids=["nesting", "aliases", "size", "recursion"],
)
def test_limits(text, message):
    assert message in refusal(text)


def test_anchors_and_merges_work():
    plan = plan_of(
        f"x-cam: &cam {{uri: 'rtsp://127.0.0.1/a', fps: 1}}\nsources: {{a: *cam, b: {{<<: *cam, fps: 2}}}}\n{GRAPH}"
    )
    assert [source.keys.fps for source in plan.sources.values()] == [1, 2]


def test_a_variable_stays_one_value_and_credentials_go_first(monkeypatch):
    assert "the variable PW is not set" in refusal(with_password("${PW}"))
    assert password_in(plan_of(with_password("${PW:-usual}$${PW}"))) == "usual${PW}"
    write("secrets", "PW=beside the config\n")
    assert password_in(plan_of(with_password("${PW}"))) == "beside the config"
    monkeypatch.setenv("PW", "a: [b #c ${D}")
    flow = f"sources: {{cam: {{uri: 'rtsp://127.0.0.1/a', username: me, password: ${{PW}}}}}}\n{GRAPH}"
    assert password_in(plan_of(flow)) == "a: [b #c ${D}"
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(write("creds/secrets", "OTHER=1\nPW=x= y\n").parent))
    assert password_in(plan_of(flow)) == "x= y"
    write("creds/PW", "own\n")
    assert password_in(plan_of(flow)) == "own"


def test_check_prints_the_graph_without_a_camera_or_a_broker():
    config = write(
        "c.yaml",
        f"{SOURCES}graph:\n  m: {{model: means.onnx, input: b, of: car}}\n  b: {{model: boxes.onnx}}\nsinks: {{s: {{uri: 'mqtt://127.0.0.1:1'}}}}",
    )
    report = cli("check", config).report
    assert [(name, node["family"], node["input"]) for name, node in report["graph"].items()] == [
        ("b", "yolov8", ["cam"]),
        ("m", "classifier", ["b"]),
    ]


def test_the_published_schema_is_current_and_catches_a_misspelling():
    schema = json.loads((ROOT / "docs/config.schema.json").read_text())
    assert schema == config_schema(Registry()), "run: edgeinfer schema > docs/config.schema.json"
    validator = jsonschema.Draft202012Validator(schema)
    for example in (ROOT / "deploy/configs").iterdir():
        validator.validate(yaml.safe_load(example.read_text()))
    assert not validator.is_valid(yaml.safe_load(f"{SOURCES}graph: {{m: {{model: a, treshold: 1}}}}"))


def test_a_key_that_has_swallowed_its_value_is_not_shown():
    message = refusal(with_password("x").replace("password: x", "password hunter2: x"))
    assert message.startswith("c.yaml:5: ")
    assert "hunter2" not in message
