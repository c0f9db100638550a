import os
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

import pytest

from edgeinfer.models.store.cache import fetch

RESNET = "timm/resnet18.a1_in1k"

os.environ["OMP_WAIT_POLICY"] = "PASSIVE"  # Threads that spin would starve the tests that run beside these.


def pytest_pycollect_makemodule():
    if not find_spec("torch"):
        pytest.skip("needs the train extra: scripts/setup test,train")


class Silent:
    def reading(self):
        return nullcontext(lambda: None)

    def training(self):
        return nullcontext(lambda done, state: None)

    def surveyed(self, splits):
        pass


@pytest.fixture
def train():
    """As the command does it, but in this process, where PyTorch has been imported already."""
    from edgeinfer.training import trainer
    from edgeinfer.training.recipe import check_recipe

    def run(data, out="run", *, resume=False, **keys):
        recipe = check_recipe({"formats": "onnx", "precisions": "f32"} | keys)
        return trainer.train(
            [*map(Path, data if isinstance(data, list) else [data])],
            Path(out),
            recipe,
            Silent(),
            resume=resume,
            arguments=(),
        )

    return run


@pytest.fixture
def resnet(tmp_path_factory, monkeypatch):
    """Its name, with its weights on disk and the hub out of reach."""
    monkeypatch.setenv("EDGEINFER_CACHE", str(tmp_path_factory.getbasetemp() / "hub"))
    for name in ("config.json", "model.safetensors"):
        fetch(f"hf://{RESNET}/{name}")
    monkeypatch.setenv("HF_ENDPOINT", "http://127.0.0.1:9")
    return RESNET
