import json
import shutil
import zipfile
from pathlib import Path

import pytest
import yaml

import edgeinfer
from edgeinfer.api import ConfigError, ModelError, RefusedError
from edgeinfer.models.store.bundle import sha256_of
from tests.support import graphs
from tests.support.commands import cli, on_terminal, write
from tests.support.graphs import colour_of
from tests.support.media import ORANGE, plain, save

ULTRALYTICS = {"task": "classify", "stride": 1, "imgsz": [24, 40], "names": {0: "r", 1: "g", 2: "b"}}


def origins(model, *flags):
    return {key: (fact["value"], fact["origin"]) for key, fact in cli("inspect", model, *flags).report["facts"].items()}


def test_an_option_beats_the_card_which_beats_metadata_which_beats_the_default():
    model = graphs.detector("m.onnx", [(0, 0, 9, 9, 0.9, 0)])
    write("m.yaml", "format: 1\nlabels: [a, b]\nresize: stretch\n")
    facts = origins(model, "--resize", "letterbox-corner")
    assert facts["resize"] == ("letterbox-corner", "your option")
    assert facts["labels"] == (["a", "b"], "the card")
    assert facts["normalize"] == ("unit", "the yolov8 default")
    assert facts["box_units"] == ("pixels", "a warm-up run")
    Path("m.yaml").unlink()
    assert origins(model)["labels"] == (["person", "car"], "Ultralytics metadata")


def onnx_export():
    return graphs.onnx_means("m.onnx", side=None, metadata=ULTRALYTICS)


def openvino_export():
    write("m_openvino_model/metadata.yaml", yaml.safe_dump(ULTRALYTICS))
    return graphs.openvino_means("m_openvino_model/m.xml", side=None).parent


def tflite_export(name="metadata.json", text=None):
    with zipfile.ZipFile(graphs.tflite_means("m.tflite", side=None), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, text or json.dumps(ULTRALYTICS))
    return "m.tflite"


@pytest.mark.parametrize(
    "export", [onnx_export, openvino_export, tflite_export, lambda: tflite_export("temp_meta.txt", str(ULTRALYTICS))]
)
def test_ultralytics_metadata_needs_no_option_in_any_format(export):
    model = edgeinfer.load(export())
    assert (model.labels, model.feed.size) == (("r", "g", "b"), (40, 24))
    assert colour_of(model.predict(plain())) == pytest.approx(ORANGE, abs=0.1)


def test_googles_metadata_gives_scaling_and_labels(assets):
    facts = origins(assets / "models/mobilenet_v1_0.25_224_float.tflite")
    assert facts["normalize"] == ("signed", "TFLite metadata")
    assert facts["labels"][0][:2] == ["background", "tench"]


def test_metadata_is_never_executed():
    names = "__import__('pathlib').Path('executed').touch()"
    model = edgeinfer.load(graphs.onnx_means("m.onnx", metadata=ULTRALYTICS | {"names": names}))
    assert model.labels == ("0", "1", "2")
    write("m.yaml", "labels: !!python/object/apply:os.mkdir [executed]")
    with pytest.raises(ConfigError, match=r"m\.yaml:1: labels"):
        edgeinfer.load("m.onnx")
    assert not Path("executed").exists()


def test_an_attached_zip_that_unpacks_too_far_is_refused():
    with pytest.raises(ModelError, match="limit of 16 MiB"):
        edgeinfer.load(tflite_export(text=" " * (17 << 20)))


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ("format: 1\nnormalise: unit", r"m\.yaml:2: normalise: unknown key; did you mean normalize\?"),
        ("format: 2\nnovelty: 1", r"^m\.yaml:1: format: this edgeinfer reads format 1 only; upgrade it$"),
        ("normalize: unit\ninput_size: 99", "input_size says 99x99, but it takes only 32x32"),
        ("normalize: unit\nlayout: nhwc", "set it to nchw"),
        ("normalize: unit\ndecoder_options: {anchors: 1}", "anchors: unknown key"),
    ],
)
def test_a_wrong_card_is_refused(card, message):
    write("m.yaml", card)
    with pytest.raises(RefusedError, match=message):
        edgeinfer.load(graphs.onnx_means("m.onnx"))


def test_a_config_that_shares_the_models_name_is_not_its_card():
    write("m.yaml", "sources: {}\ngraph: {}")
    assert edgeinfer.load(onnx_export()).labels == ("r", "g", "b")


def test_a_written_card_replaces_the_flags_and_overwrites_nothing():
    model = graphs.onnx_means("m.onnx")
    assert "--normalize" in cli("inspect", model, code=78).err
    flags = ["--normalize", "unit", "--labels", write("l.txt", "no\nnull\n1.10")]
    cli("inspect", model, *flags, "--write-card")
    assert cli("predict", model, save("p.png")).records[0]["results"]["model"]["classes"][0]["label"] == "no"
    assert edgeinfer.load(model).labels == ("no", "null", "1.10")
    assert "already exists" in cli("inspect", model, "--resize", "stretch", "--write-card", code=1).err


def test_inspect_shows_a_table_on_a_terminal(means):
    assert "float32 [1,3,32,32]" in on_terminal("inspect", means)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packed")
    files = (
        graphs.onnx_means(folder / "m.onnx"),
        graphs.openvino_means(folder / "m.xml"),
        graphs.tflite_means(folder / "m.tflite", "int8"),
    )
    cli("pack", *files, "--normalize", "unit", "--picture", save(folder / "p.png"), "--out", folder / "bundle")
    return folder / "bundle"


@pytest.fixture
def bundle(packed):
    return Path(shutil.copytree(packed, "bundle"))


def edit(bundle, old, new):
    text = (bundle / "model.yaml").read_text()
    assert old in text
    (bundle / "model.yaml").write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("options", "file"),
    [
        ({}, "m.onnx"),
        ({"backend": "tflite"}, "m.tflite"),
        ({"precision": "int8"}, "m.tflite"),
        ({"color": "rgb"}, "m.onnx"),
    ],
)
def test_a_bundle_offers_the_variant_that_suits(bundle, options, file):
    model = edgeinfer.load(bundle, **options)
    assert model.file.path.name == file
    assert colour_of(model.predict(plain())) == pytest.approx(ORANGE, abs=0.6)


def test_an_option_overrules_a_bundles_card_without_failing_its_self_test(bundle):
    assert colour_of(edgeinfer.load(bundle, color="bgr").predict(plain())) == pytest.approx(ORANGE[::-1], abs=0.1)


@pytest.mark.parametrize("name", ["m.onnx", "m.bin", "self-test.png"])
def test_a_changed_or_missing_file_is_refused(bundle, name):
    (bundle / name).write_bytes((bundle / name).read_bytes()[:-2] + b"!!")
    with pytest.raises(ModelError, match=f"{name} doesn't match its hash"):
        edgeinfer.load(bundle)
    (bundle / name).unlink()
    with pytest.raises(ModelError, match=f"{name} is missing"):
        edgeinfer.load(bundle)


def test_wrong_answers_fail_the_self_test(bundle):
    edit(bundle, "color: rgb", "color: bgr")
    with pytest.raises(ModelError, match="fails its self-test"):
        edgeinfer.load(bundle)


def test_a_variant_that_fails_gives_way_to_one_that_passes(bundle):
    before = sha256_of(bundle / "m.onnx")
    edit(bundle, before, sha256_of(graphs.onnx_means(bundle / "m.onnx", gain=0.5)))
    assert edgeinfer.load(bundle).file.path.name == "m.xml"


@pytest.mark.parametrize("outside", ["../m.onnx", "/etc/hostname"])
def test_a_bundle_cant_reach_outside_its_folder(bundle, outside):
    shutil.copy(bundle / "m.onnx", "m.onnx")
    edit(bundle, "m.onnx", outside)
    with pytest.raises(ModelError, match="outside the bundle"):
        edgeinfer.load(bundle)


@pytest.mark.parametrize("key", ["labels", "dictionary"])
def test_nor_through_a_link_or_a_list_of_names(bundle, key):
    edit(bundle, "format: 1", f"format: 1\n{key}: {write('l.txt', 'a').absolute()}")
    with pytest.raises(ModelError, match="outside the bundle"):
        edgeinfer.load(bundle)
    edit(bundle, f"{key}:", f"# {key}:")
    (bundle / "m.onnx").rename("m.onnx")
    (bundle / "m.onnx").symlink_to("../m.onnx")
    with pytest.raises(ModelError, match="outside the bundle"):
        edgeinfer.load(bundle)


def test_pack_leaves_nothing_when_a_variant_disagrees(means):
    other = graphs.means_classifier("other.onnx", gain=0.5)
    assert (
        "other.onnx fails its self-test"
        in cli("pack", means, other, "--picture", save("p.png"), "--out", "b", code=78).err
    )
    assert not list(Path().glob("b")) + list(Path().glob(".packing*"))


def test_a_detectors_self_test_notices_a_moved_box():
    cli("pack", graphs.detector("m.onnx", [(0, 0, 20, 20, 0.9, 0)]), "--picture", save("p.png"), "--out", "b")
    before = sha256_of(Path("b/m.onnx"))
    edit(Path("b"), before, sha256_of(graphs.detector("b/m.onnx", [(30, 10, 50, 30, 0.9, 0)])))
    with pytest.raises(ModelError, match="fails its self-test"):
        edgeinfer.load("b")


def test_a_self_test_that_expects_nothing_is_not_packed():
    model = graphs.detector("m.onnx", [(0, 0, 20, 20, 0.05, 0)])
    assert "clearer one" in cli("pack", model, "--picture", save("p.png"), "--out", "b", code=78).err


def test_no_card_is_written_into_a_bundle(bundle):
    assert "has its card already" in cli("inspect", bundle, "--write-card", code=1).err


def test_labels_in_another_order_are_refused_and_a_node_may_still_rename_them(means):
    cli("pack", means, "--labels", write("l.txt", "a\nb\nc"), "--picture", save("p.png"), "--out", "named")
    assert edgeinfer.load("named", labels=["x", "y", "z"]).labels == ("x", "y", "z")
    edit(Path("named"), "[a, b, c]", "[b, a, c]")
    with pytest.raises(ModelError, match="its labels call class 0 b, and its self-test calls it a"):
        edgeinfer.load("named")


def test_cocos_labels_are_built_in(assets):
    with pytest.raises(RefusedError, match=r"--labels FILE.*`coco`"):
        edgeinfer.load(assets / "models/yolox_nano.onnx", classes=["person"])
    assert edgeinfer.load(assets / "models/yolox_nano.onnx", labels="coco", classes=["person"]).labels[16] == "dog"
