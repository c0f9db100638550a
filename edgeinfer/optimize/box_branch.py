"""Taking a detector's box branch out of its graph, for the decoder to run on the few cells that hold an object.

In YOLOv8n that branch is a sixth of the work. Its input takes the place of each map of boxes, and its weights
follow the maps as constant outputs, so the file stays whole and any engine can run it.
"""

from __future__ import annotations

import numpy as np
from onnx import ModelProto, NodeProto, helper

from edgeinfer.api import Array
from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError

_DEPTH = 3
_ODD_BRANCH = "its boxes don't come from three plain convolutions with SiLU"


def defer_boxes(original: ModelProto, role: str) -> ModelProto:
    """Replaces the `role` outputs with their branches' inputs and weights. `cut_tail` must have been applied."""
    model = onnx_edits.copied(original)
    made_by = onnx_edits.producers(model)
    names = [each.name for each in model.graph.output]
    for name in [name for name in names if name.rpartition("_")[0] == role]:
        branch = [made_by[made_by[name].input[0]]]
        while len(branch) < _DEPTH:
            if not (earlier := onnx_edits.before_silu(branch[0].input[0], made_by)):
                raise NotApplicableError(_ODD_BRANCH)
            branch.insert(0, earlier)
        made_by[name].input[0] = branch[0].input[0]
        for depth, convolution in enumerate(branch):
            names.append(output := f"{name}_weights_{depth}")
            weights = onnx_edits.add_constant(model, _as_matrix(model, convolution))
            model.graph.node.append(helper.make_node("Identity", [weights], [output], output))
    onnx_edits.set_outputs(model, names)
    return onnx_edits.tidied(model)


def _as_matrix(model: ModelProto, convolution: NodeProto) -> Array:
    """[1, rows x columns x inputs + 1, outputs]. The last row is the bias."""
    kernel, bias = (onnx_edits.constant(model, name) for name in [*convolution.input, ""][1:3])
    if kernel is None or bias is None or kernel.shape[2:] not in ((1, 1), (3, 3)):
        raise NotApplicableError(_ODD_BRANCH)
    stated = onnx_edits.attributes(convolution)
    plain = {"group": 1, "strides": [1, 1], "dilations": [1, 1]}
    keeps_size = stated.get("pads", [0] * 4) == [kernel.shape[2] // 2] * 4
    if not keeps_size or any(stated.get(key, value) != value for key, value in plain.items()):
        raise NotApplicableError(_ODD_BRANCH)
    return np.vstack([kernel.transpose(2, 3, 1, 0).reshape(-1, len(kernel)), bias])[None]
