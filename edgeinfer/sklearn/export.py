"""A fitted scikit-learn classifier as ONNX, alone or joined to the model that gave it its features."""

from __future__ import annotations

import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import ModelProto, compose, helper
from skl2onnx import to_onnx
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from edgeinfer.api import ModelError, describe
from edgeinfer.documents.atomic_write import write_whole
from edgeinfer.models.inference.engines import Budget
from edgeinfer.models.load import check_options, load_model
from edgeinfer.models.metadata.card import card_values
from edgeinfer.models.store.pack import write_bundle
from edgeinfer.optimize import onnx_edits
from edgeinfer.registry import Registry
from edgeinfer.sklearn.transformer import ModelTransformer
from edgeinfer.vision.pictures import as_picture

_OPSETS, _IR_VERSION = {"": 17, "ai.onnx.ml": 3}, 8
_HEAD = "head/"
_TOLERANCE = 1e-3


def export_classifier(classifier: Any, out: str | os.PathLike[str], *, picture: Any = None) -> Path:
    """A pipeline that begins with a `ModelTransformer` of an ONNX file becomes a bundle that the daemon runs.
    `picture` is then one of the training pictures, for its self-test.

    Any other classifier becomes one ONNX file, from rows of features to probabilities.
    """
    steps = classifier.steps if isinstance(classifier, Pipeline) else [("classifier", classifier)]
    if not isinstance(backbone := steps[0][1], ModelTransformer):
        write_whole(Path(out), _convert(classifier, _OPSETS).SerializeToString())
        return Path(out)
    if picture is None:
        raise ModelError("a bundle needs a picture for its self-test; pass one of the training pictures as `picture`")
    extractor, registry = backbone._extractor(), Registry()
    if extractor.for_pictures.file.format != "onnx":
        raise ModelError("only an ONNX file can be joined to a classifier; give ModelTransformer an ONNX model")
    features = onnx.load(extractor.file)
    head = _convert(classifier[1:], _OPSETS | {"": onnx_edits.opset(features)})
    labels = list(map(str, classifier.classes_))
    card = card_values(extractor.for_pictures.facts) | {"family": "classifier", "activation": "none", "labels": labels}
    with tempfile.TemporaryDirectory() as scratch, as_picture(picture) as shown:
        onnx.save(_joined(features, head), path := Path(scratch, "model.onnx"))
        values = (backbone.options or {}).get("values", {})
        model = load_model(str(path), check_options(card | {"values": values}), registry, Budget.for_one())
        gap = np.abs(model.outputs_for(shown)[0] - classifier.predict_proba([picture])).max()
        if not gap <= _TOLERANCE:
            raise ModelError(f"as ONNX its probabilities are off by {gap:.2g}; choose another kind of classifier")
        write_bundle([model], shown.rgb(), Path(out), registry, least_score=0)
    return Path(out)


def _convert(classifier: Any, opsets: dict[str, int]) -> ModelProto:
    last = classifier[-1] if isinstance(classifier, Pipeline) else classifier
    check_is_fitted(last)
    if not hasattr(classifier, "predict_proba"):
        raise ModelError(f"{type(last).__name__} gives no probabilities; wrap it in CalibratedClassifierCV")
    row = np.zeros((1, classifier.n_features_in_), np.float32)
    try:
        model: ModelProto = to_onnx(classifier, row, target_opset=opsets, options={id(last): {"zipmap": False}})
    except Exception as error:  # Its errors share no base class.
        raise ModelError(
            f"skl2onnx can't convert the classifier ({describe(error)[:300]}); choose another kind"
        ) from None
    onnx_edits.replace_all(model.graph.output, model.graph.output[1:])  # The first is the label.
    model.ir_version = _IR_VERSION
    return onnx_edits.tidied(model)


def _joined(features: ModelProto, head: ModelProto) -> ModelProto:
    head, graph = compose.add_prefix(head, _HEAD), features.graph
    one_row = onnx_edits.add_constant(features, np.array([1, -1]))
    graph.node.append(helper.make_node("Cast", [graph.output[0].name], [f"{_HEAD}real"], to=onnx.TensorProto.FLOAT))
    graph.node.append(helper.make_node("Reshape", [f"{_HEAD}real", one_row], [head.graph.input[0].name]))
    graph.node.extend(head.graph.node)
    graph.initializer.extend(head.graph.initializer)
    onnx_edits.replace_all(graph.output, head.graph.output)
    domains = {each.domain for each in features.opset_import}
    features.opset_import.extend(each for each in head.opset_import if each.domain not in domains)
    return features
