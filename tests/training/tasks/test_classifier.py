"""From pictures to a classifier that the daemon runs."""

import base64
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import edgeinfer
from edgeinfer.api import ConfigError, EdgeInferError, InputError, ModelError
from edgeinfer.models.store.cache import fetch
from edgeinfer.training.export import converter
from edgeinfer.training.export.exportable import from_checkpoint, from_timm
from edgeinfer.training.export.exporter import export
from edgeinfer.training.export.held_out import hold_out
from edgeinfer.training.loop.checkpoints import read_checkpoint
from edgeinfer.training.recipe import Outputs, read_recipe
from edgeinfer.training.tasks.catalog import restore_network
from edgeinfer.training.tasks.classifier.initial_model import BACKBONES
from tests.support import labelled
from tests.support.commands import cli, json_lines, write
from tests.support.media import clip, save

BACKENDS = ("onnxruntime", "openvino", "tflite")


def test_digits_become_a_bundle_that_every_engine_runs(assets, start, monkeypatch):
    for prefix, count in (("train", 1500), ("t10k", 300)):
        labelled.write_idx("d", prefix, *labelled.mnist(assets, prefix, count))
    write("d/classes.txt", "\n".join(["<script>$0$", *"123456789"]))
    done = cli("train", "d", "--out", "run", "--epochs", 3, "--width", 8, "--batch", 32)
    report = done.report
    assert re.search(r"cnn at 28x28: [\d,]+ parameters", done.err)
    assert report["result"]["split"] == "test"
    assert report["result"]["top1"] > 0.85
    assert len(report["files"]) == 6
    for each in report["files"]:
        assert each["score"] > 0.85
        assert each["precision"] == "int8" or (each["gap_to_pytorch"] <= 1e-4 and not each["left_out"])
        if not each["left_out"]:
            model = edgeinfer.load("run/model", backend=each["backend"], precision=each["precision"])
            assert model.file.path.name == each["file"]
    assert cli("eval", "run/model", "d", "--backend", "tflite").report["top1"] == report["result"]["top1"]
    assert str(Path.cwd()).encode() not in Path("run/model/model.onnx").read_bytes()

    entries = json_lines("run/log.jsonl")
    assert {each["run"] for each in entries} == {report["run"]}
    assert {"step", "time", "loss", "top1"} <= entries[1].keys()
    assert [(each["epoch"], len(each["samples"])) for each in entries if each["event"] == "eval"] == [
        (1, 5),
        (2, 5),
        (3, 5),
    ]
    assert read_recipe(Path("run/recipe.yaml")) == read_checkpoint(Path("run")).recipe

    page = Path("run/report.html").read_text()
    assert "&lt;script&gt;$0$" in page
    assert "<script" not in page
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert all(each.startswith("data:image/") for each in sources)
    assert b"validation top-1" in base64.b64decode(sources[0].partition(",")[2])

    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    digit, (label,) = labelled.mnist(assets, "t10k", 1)
    save("digit.png", digit[0])
    daemon = start("sources: {s: {uri: digit.png}}\ngraph: {digit: {model: run/model}}")
    assert daemon.wait_for_records()[0]["results"]["digit"]["classes"][0]["label"] == str(label)
    assert "onnxruntime" in daemon.log
    assert not re.search(r"\| +torch$", daemon.log, re.MULTILINE)


def test_an_extra_input_tells_apart_what_the_picture_cannot(train):
    alike, other = (
        [labelled.speckled(rgb, n) for n in range(count)] for rgb, count in (((60, 160, 60), 120), ((160, 60, 60), 40))
    )
    labelled.write_plants("d", alike, other)
    keys = {"label_key": "plantName", "epochs": 12, "width": 8}
    assert train("d", "blind", **keys)["result"]["top1"] < 0.8
    extras = ["lengthInCentiMeter", "lengthInPixel"]
    report = train("d", extra_inputs=extras, formats=["onnx", "openvino", "tflite"], precisions=["f32", "int8"], **keys)
    assert all(each["score"] > 0.9 for each in report["files"])
    assert report["result"]["top1"] >= 0.95

    tall = labelled.tagged_jpeg("tall.jpg", alike[0], {"lengthInCentiMeter": "22", "lengthInPixel": 700})
    for backend in BACKENDS:
        assert edgeinfer.load("run/model", backend=backend).predict(Image.open(tall)).labels[0] == "tall"
    records = cli("predict", "run/model", tall, save("bare.jpg"), "--value", "lengthInCentiMeter=6", code=1).records
    assert records[0]["results"]["model"]["classes"][0]["label"] == "short"
    assert "needs lengthInPixel, which the picture's EXIF" in records[1]["error"]
    with pytest.raises(InputError, match="--value lengthInCentiMeter=NUMBER"):
        edgeinfer.load("run/model").predict(alike[0])

    config = "sources: {cam: {uri: '%s'}}\ngraph: {m: {model: run/model, backend: onnxruntime, values: {%s}}}"
    write("live.yaml", config % ("rtsp://127.0.0.1:9/", "lengthInPixel: 700"))
    assert "needs lengthInCentiMeter, and cam gives no EXIF" in cli("check", "live.yaml", code=78).err
    write("video.yaml", config % (clip("clip.mp4", alike[:2]), "lengthInPixel: 700, lengthInCentiMeter: 22"))
    assert cli("run", "video.yaml").records[0]["results"]["m"]["classes"][0]["label"] == "tall"


@pytest.fixture
def insects(assets):
    for file in (
        each for folder in (assets / "data/ants-bees/train").iterdir() for each in sorted(folder.glob("*.jpg"))[:24]
    ):
        save(f"d/{file.parent.name}/{file.name}", np.asarray(Image.open(file).convert("RGB")))
    return "d"


def test_photos_are_learnt_from_the_default_backbones_weights(insects, train):
    """Or from the second's, behind a mirror of the hub that lacks the first."""
    expected = BACKBONES[1]
    with suppress(EdgeInferError):
        fetch(f"hf://{BACKBONES[0]}/model.safetensors")
        expected = BACKBONES[0]
    report = train(insects, epochs=0.5, input_size=160, val_fraction=0.3)
    assert read_recipe(Path("run/recipe.yaml")).model == expected
    assert report["result"]["top1"] > 0.7


def test_photos_fall_back_to_the_backbone_that_is_on_disk(insects, train, resnet, caplog):
    report = train(insects, epochs=0.5, input_size=128, val_fraction=0.3)
    assert re.search(f"mobilenetv4.* can't be had, so training falls back to {resnet}", caplog.text)
    frozen = next(each for each in json_lines("run/log.jsonl") if each["event"] == "eval")
    assert frozen["step"] == 0
    assert report["result"]["top1"] + 1e-4 >= frozen["val_top1"] > 0.7


def test_with_no_backbone_at_all_photos_are_learnt_from_scratch(train, monkeypatch, caplog):
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    train(labelled.write_colours("d", 6, side=80), epochs=1, width=4)
    assert "falls back to a small CNN, from scratch" in caplog.text
    assert read_recipe(Path("run/recipe.yaml")).model == "cnn"


def test_a_timm_model_is_exported_with_its_own_labels_and_preprocessing(assets, resnet):
    report = export(from_timm(resnet), Outputs(formats=["onnx"]), None, Path("bundle")).report
    assert [each["file"] for each in report["files"]] == ["model.onnx"]
    model, files = edgeinfer.load("bundle"), sorted((assets / "data/imagenet200").iterdir())[::5]
    assert model.predict(files[0]).labels[0] == "tench"
    assert np.mean([model.predict(file).class_ids[0] == int(file.name[:3]) for file in files]) >= 0.75


def test_weights_in_a_local_file_are_loaded_without_running_their_pickle(train):
    import timm

    class Trap:
        def __reduce__(self):
            return Path.touch, (Path("sprung"),)

    data, weights = labelled.write_colours("d", 8), timm.create_model("test_resnet").state_dict()
    torch.save(weights, "good.pth")
    torch.save({"trap": Trap()}, "bad.pth")
    with pytest.raises(ModelError, match=r"bad\.pth can't be loaded as test_resnet"):
        train(data, model="test_resnet", start_from="bad.pth")
    assert not Path("sprung").exists()
    assert train(data, model="test_resnet", start_from="good.pth", epochs=1, freeze=1)["result"]["top1"] == 1
    assert torch.equal(read_checkpoint(Path("run")).weights["backbone.conv1.0.weight"], weights["conv1.0.weight"])


def test_a_named_layer_is_exported_as_an_embedding(train):
    train(labelled.write_colours("d"), model="mlp", epochs=1)
    report = cli("export", "run", "--out", "features", "--layer", "layer2", "--data", "d", "--formats", "onnx").report
    assert (report["metric"], [each["left_out"] for each in report["files"]]) == ("agreement", [None, None])
    model, checkpoint = edgeinfer.load("features"), read_checkpoint(Path("run"))
    picture = labelled.speckled(99, 0)
    wanted = restore_network(checkpoint).backbone(torch.from_numpy(model.inputs_for(picture)[0]))
    assert model.predict(picture).vector == pytest.approx(wanted[0].detach().numpy(), abs=1e-4)
    assert wanted.shape == (1, 64)
    with pytest.raises(ConfigError, match="no layer layer7; did you mean layer2"):
        from_checkpoint(checkpoint, layer="layer7")


def test_a_file_that_is_wrong_is_left_out_with_the_reason(train, monkeypatch):
    train(labelled.write_colours("d", 40), model="lenet", epochs=4)
    checkpoint, in_int8, in_float = read_checkpoint(Path("run")), converter.write_int8_onnx, converter.as_openvino

    def calibrated_on_darkness(file, inputs, *rest):
        return in_int8(file, [[each * 1e-4 for each in run] for run in inputs], *rest)

    def a_little_off(file):
        weights = (path := in_float(file)).with_suffix(".bin")
        numbers = np.fromfile(weights, np.float32)
        numbers[:450] *= 1.01
        numbers.tofile(weights)
        return path

    monkeypatch.setattr(converter, "write_int8_onnx", calibrated_on_darkness)
    monkeypatch.setattr(converter, "as_openvino", a_little_off)
    held_out = hold_out(Path("d"), None, checkpoint, lambda: None)
    files = export(from_checkpoint(checkpoint), Outputs(formats=["onnx", "openvino"]), held_out, Path("b")).report[
        "files"
    ]
    assert "differs from PyTorch" in files[1]["left_out"]
    assert files[2]["left_out"]
    assert [path.name for path in Path("b").glob("model*.*") if path.suffix != ".yaml"] == ["model.onnx"]
