import io
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jsonschema
import pytest
import requests
from codeprojectai.core import CodeProjectAIObject
from deepstack.core import DeepstackException, DeepstackObject
from PIL import Image
from playwright.sync_api import expect

from tests.support import graphs
from tests.support.commands import EDGEINFER, cli, wait_for
from tests.support.media import jpeg, plain, save
from tests.support.servers import free_port, is_listening

KEY = "a-long-enough-key"
PICTURE = jpeg(plain((200, 0, 0), 128, 128))
TWO = [(40, 12, 60, 40, 0.42, 1), (8, 12, 30, 40, 0.9, 0)]
SLOW = """
    import time

    class Slow(api.Decoder):
        name, kind, defaults = "slow", "embedding", {"normalize": "unit", "resize": "stretch", "color": "rgb"}

        def __init__(self, head, warm_up, options):
            pass

        def decode(self, outputs, threshold):
            time.sleep(0.1)
            if outputs[0][0, 2] > 0.9 and outputs[0][0, 0] < 0.1:
                raise ValueError("it is blue")
            return api.Embedding(outputs[0][0].copy())

    @api.hookimpl
    def edgeinfer_decoders():
        return [Slow]
"""


@pytest.fixture
def serve(cleanup):
    def serve(*arguments):
        port = free_port()
        command = [
            EDGEINFER,
            "serve",
            *map(str, arguments),
            "--backend",
            "onnxruntime",
            "--listen",
            f"127.0.0.1:{port}",
        ]
        serve.process = cleanup.enter_context(subprocess.Popen(command))
        cleanup.callback(serve.process.kill)
        wait_for(lambda: is_listening(port) or serve.process.poll() is not None)
        return port, f"http://127.0.0.1:{port}"

    return serve


def test_a_picture_however_it_is_sent_gets_the_record_that_predict_gives(serve, means):
    _, base = serve(means, graphs.detector("boxes.onnx", TWO))
    Path("a.jpg").write_bytes(PICTURE)
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for query, model in (("", means), ("?model=boxes", "boxes.onnx")):
        expected = cli("predict", model, "a.jpg").report
        for way in (
            {"data": PICTURE},
            {"data": PICTURE, "headers": form},
            {"data": iter([PICTURE])},
            {"files": {"file": PICTURE}},
        ):
            record = requests.post(f"{base}/predict{query}", **way).json()
            assert (record["results"], record.keys() | {"file"}) == (expected["results"], expected.keys())
    strong = requests.post(f"{base}/predict?model=boxes&threshold=0.5", PICTURE).json()
    assert len(strong["results"]["model"]["detections"]) == 1
    assert 'edgeinfer_answer_seconds_count{model="boxes"} 5' in requests.get(f"{base}/metrics").text
    serve.process.terminate()
    assert serve.process.wait(5) == 0


def test_deepstacks_and_codeprojects_clients_and_frigate_are_answered(serve, means):
    crowd = [(x, y, x + 6, y + 6, 0.5 + (x + y) / 400, 0) for x in range(0, 56, 8) for y in range(0, 32, 8)]
    port, base = serve(
        means, graphs.detector("boxes.onnx", TWO), f"crowd={graphs.detector('c.onnx', crowd)}", "--key", KEY
    )
    person = {"label": "person", "confidence": 0.9, "x_min": 16, "y_min": 24, "x_max": 60, "y_max": 80}
    assert DeepstackObject("127.0.0.1", port, KEY).detect(PICTURE) == [person]
    assert len(DeepstackObject("127.0.0.1", port, KEY, custom_model="crowd").detect(PICTURE)) == 28
    with pytest.raises(DeepstackException):
        DeepstackObject("127.0.0.1", port, "another-long-key").detect(PICTURE)
    with requests.Session() as frigate:
        for route, count in (("detection", 2), ("custom/crowd", 20)):
            answer = frigate.post(f"{base}/v1/vision/{route}", data={"api_key": KEY}, files={"image": PICTURE})
            scores = [each["confidence"] for each in answer.json()["predictions"]]
            assert (len(scores), scores, "Content-Length" in answer.headers) == (count, sorted(scores)[::-1], True)
    assert requests.post(f"{base}/v1/vision/custom/list", {"api_key": KEY}).json()["models"] == ["boxes", "crowd"]
    statuses = [requests.get(base + each).status_code for each in ("/healthz", "/v1/server/status/ping", "/metrics")]
    assert statuses == [200, 200, 401]
    port, _ = serve("boxes.onnx")
    assert CodeProjectAIObject("127.0.0.1", port, custom_model="boxes").detect(PICTURE) == [person]


def test_bad_requests_get_their_reason_and_nothing_is_fetched_or_opened(serve, means):
    _, base = serve(means, graphs.detector("boxes.onnx", TWO))
    path = str(save("a.jpg").absolute())
    Image.new("1", (9000, 9000)).save(vast := io.BytesIO(), "PNG")
    with socket.create_server(("127.0.0.1", 0)) as bait:
        url = f"http://127.0.0.1:{bait.getsockname()[1]}/a.jpg"
        for route, way, status, reason in [
            ("predict", {}, 400, "there is no picture"),
            ("predict", {"data": PICTURE[:-200]}, 400, ""),
            ("predict", {"data": path}, 400, "not a JPEG"),
            ("predict", {"data": {"image": path}}, 400, "not a JPEG"),
            ("predict", {"json": {"url": url}}, 400, "not a JPEG"),
            (f"predict?image={url}&url={url}", {}, 400, "there is no picture"),
            (f"predict?model={Path('boxes.onnx').absolute()}", {"data": PICTURE}, 404, "there is no model"),
            ("predict", {"data": b"x", "headers": {"Content-Type": "multipart/form-data"}}, 400, "malformed"),
            ("predict", {"files": {str(n): b"x" for n in range(99)}}, 400, "parts"),
            ("predict", {"data": vast.getvalue()}, 413, "million pixels"),
            ("predict", {"data": bytes(33_000_000)}, 413, "32 MB"),
            ("predict", {"data": iter([bytes(11_000_000)] * 3)}, 413, "32 MB"),
            ("predict", {"data": PICTURE, "headers": {"Host": "stranger.example"}}, 403, "only localhost"),
            ("v1/vision/detection", {"files": {"image": PICTURE}, "data": {"min_confidence": "nan"}}, 400, "0 to 1"),
            ("v1/vision/custom/means", {"files": {"image": PICTURE}}, 404, "no detector called means"),
            ("v1/vision/face", {}, 404, "no such address"),
        ]:
            answer = requests.post(f"{base}/{route}", **way)
            assert (answer.status_code, answer.json()["success"], reason in answer.text) == (status, False, True), route
        bait.setblocking(False)
        with pytest.raises(BlockingIOError):
            bait.accept()
    assert requests.get(f"{base}/healthz").json() == {"ok": True, "problems": []}


def test_overload_gets_a_503_and_a_failing_model_makes_health_bad(serve, means, install):
    install(SLOW)
    _, base = serve(means, "--family", "slow")
    with ThreadPoolExecutor(60) as pool:
        answers = list(pool.map(lambda _: requests.post(f"{base}/predict", PICTURE), range(60)))
    assert {(each.status_code, each.headers.get("Retry-After")) for each in answers} == {(200, None), (503, "1")}
    assert {requests.post(f"{base}/predict", jpeg(plain((0, 0, 255)))).status_code for _ in range(5)} == {500}
    assert ((health := requests.get(f"{base}/healthz")).status_code, "it is blue" in health.text) == (503, True)
    assert requests.post(f"{base}/predict", PICTURE).ok
    assert requests.get(f"{base}/healthz").ok


def test_another_address_needs_a_key_or_the_users_word(means):
    assert "--no-key" in cli("serve", means, "--listen", "0.0.0.0:32168", code=78).err
    assert "at least 12" in cli("serve", means, "--key", "short", code=78).err
    assert "NAME=" in cli("serve", means, means, code=78).err


def test_each_address_that_it_describes_answers_as_described(serve):
    _, base = serve(graphs.detector("boxes.onnx", TWO))
    for path, methods in requests.get(f"{base}/openapi.json").json()["paths"].items():
        ((method, operation),) = methods.items()
        files = {"image": PICTURE} if "requestBody" in operation else None
        answer = requests.request(method, base + path.replace("{name}", "boxes"), files=files)
        ((kind, content),) = operation["responses"]["200"]["content"].items()
        assert (answer.status_code, answer.headers["Content-Type"].startswith(kind)) == (200, True), path
        if kind == "application/json":
            jsonschema.validate(answer.json(), content["schema"] | {"required": list(content["schema"]["properties"])})


def test_the_page_asks_for_the_key_and_draws_a_dropped_picture(serve, browser):
    _, base = serve(f"a.b={graphs.detector('boxes.onnx', TWO, ['<b>x</b>', 'car'])}", "--key", KEY + "é")
    page = browser.new_page()
    page.goto(base)
    page.get_by_label("Key").fill(KEY + "é")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Model")).to_have_value("a.b")
    drop = """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "a.jpg"));
        dispatchEvent(new DragEvent("drop", { dataTransfer }));
    }"""
    page.evaluate(drop, list(PICTURE))
    expect(page.locator("#drawn")).to_have_js_property("naturalWidth", 128)
    expect(page.locator("#record")).to_contain_text("<b>x</b>")
    page.evaluate(drop, list(b"text"))
    expect(page.get_by_role("status")).to_contain_text("not a JPEG")
