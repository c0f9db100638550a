"""Cutting a detector off after its last convolutions. Its decoder's `cut_family` does the rest."""

from __future__ import annotations

from collections.abc import Sequence

from onnx import ModelProto, NodeProto, helper

from edgeinfer.optimize import onnx_edits
from edgeinfer.optimize.onnx_edits import NotApplicableError


def cut_tail(original: ModelProto, roles: Sequence[str]) -> ModelProto:
    """`roles` name the maps of each stride. The outputs are called `ROLE_LEVEL`."""
    if any(node.op_type == "NonMaxSuppression" for node in original.graph.node):
        raise NotApplicableError("it has NMS inside, with settings of its own; export it without NMS for more speed")
    model = onnx_edits.copied(original)
    shapes = onnx_edits.shapes_of(model)
    levels: dict[int, list[str]] = {}
    for node in _last_convolutions(model):
        levels.setdefault(shapes.get(node.output[0], (0,))[-1], []).append(node.output[0])
    if {len(maps) for maps in levels.values()} != {len(roles)}:
        raise NotApplicableError(f"its head doesn't end in maps of {' and '.join(roles)}, as its family's does")

    names = []
    for level, width in enumerate(sorted(levels, reverse=True)):
        for role, tensor in zip(roles, levels[width], strict=True):
            names.append(name := f"{role}_{level}")
            # Channels last is how the engines hold them, and puts each cell's values side by side.
            model.graph.node.append(helper.make_node("Transpose", [tensor], [name], name, perm=[0, 2, 3, 1]))
    onnx_edits.set_outputs(model, names)
    return onnx_edits.tidied(model)


def keep_classes(original: ModelProto, role: str, class_ids: Sequence[int]) -> ModelProto:
    """Keeps only these classes' channels in the `role` outputs. `cut_tail` must have been applied."""
    model = onnx_edits.copied(original)
    made_by = onnx_edits.producers(model)
    for output in model.graph.output:
        if output.name.rpartition("_")[0] == role:
            convolution = made_by[made_by[output.name].input[0]]
            for place, name in enumerate(convolution.input[1:], 1):
                if (weights := onnx_edits.constant(model, name)) is None:
                    raise NotApplicableError("its class scores don't come from fixed weights")
                convolution.input[place] = onnx_edits.add_constant(model, weights[list(class_ids)])
    onnx_edits.set_outputs(model, [each.name for each in model.graph.output])
    return onnx_edits.tidied(model)


def _last_convolutions(model: ModelProto) -> list[NodeProto]:
    """The head's last convolutions, in the order in which the output joins them: boxes first."""
    made_by = onnx_edits.producers(model)
    found, seen, waiting = [], set(), [each.name for each in reversed(model.graph.output)]
    while waiting:
        node = made_by.get(waiting.pop())
        if node is None or node.output[0] in seen:
            continue
        seen.add(node.output[0])
        if node.op_type == "Conv" and not _is_weighted_mean(node, made_by):
            found.append(node)
        else:
            waiting += reversed(node.input)
    return found


def _is_weighted_mean(convolution: NodeProto, made_by: dict[str, NodeProto]) -> bool:
    """Some heads turn each side's distribution into a distance with a convolution after a softmax."""
    node = made_by.get(convolution.input[0])
    while node and node.op_type in ("Transpose", "Reshape"):
        node = made_by.get(node.input[0])
    return node is not None and node.op_type == "Softmax"
