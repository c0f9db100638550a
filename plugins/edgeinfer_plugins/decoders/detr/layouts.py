"""Finding a DETR's scores and boxes among its outputs."""

from __future__ import annotations

from collections.abc import Sequence

from edgeinfer.api import Array, Head

# Hugging Face's names, the original repositories' and RF-DETR's.
_NAMES = (("logits", "pred_boxes"), ("pred_logits", "pred_boxes"), ("labels", "dets"))
_FINISHED = ("labels", "boxes", "scores")
_MOST_QUERIES = 1000


def names_of(head: Head) -> list[str]:
    names = [name.partition(":")[0] for name in head.facts.get("output_names", ())]
    return names if len(names) == len(head.shapes) else []


def is_rf_detr(head: Head) -> bool:
    return {"labels", "dets"} <= set(names_of(head))


def named_pair(head: Head) -> tuple[int, int] | None:
    """The output indices of the logits and the boxes, by name. Hugging Face's exports may add hidden states."""
    names = names_of(head)
    pairs = ((names.index(logits), names.index(boxes)) for logits, boxes in _NAMES if {logits, boxes} <= set(names))
    return next((pair for pair in pairs if _fit(head, *pair)), None)


def bare_pairs(head: Head) -> list[tuple[int, int]]:
    """The possible (logits, boxes) output indices, by shape alone. With four classes, both orders fit."""
    return [pair for pair in ((0, 1), (1, 0)) if len(head.shapes) == 2 and _fit(head, *pair)]


def has_round_queries(head: Head) -> bool:
    """DETRs have 100, 300 or 900 queries, whereas heads with a row for each cell have far more rows."""
    queries = head.shapes[0][1]
    return queries % 50 == 0 and queries <= _MOST_QUERIES


def find_pair(head: Head, outputs: Sequence[Array]) -> tuple[int, int] | None:
    """On a blank picture, boxes are larger than logits and than scores."""
    by_size = sorted(bare_pairs(head), key=lambda pair: (outputs[pair[1]].min() > -0.5, outputs[pair[1]].mean()))
    return named_pair(head) or (by_size[-1] if by_size else None)


def finished_triple(head: Head, *, by_order: bool = False) -> tuple[int, ...] | None:
    """The output indices of classes, corners and scores, as the original RT-DETR and D-FINE give them."""
    names = names_of(head)
    if sorted(names) == sorted(_FINISHED):
        places = tuple(map(names.index, _FINISHED))
    elif by_order and len(head.shapes) == len(_FINISHED):
        places = (0, 1, 2)
    else:
        return None
    classes, boxes, scores = (head.shapes[place] for place in places)
    return places if len(scores) == 2 and classes == scores and boxes == (*scores, 4) else None


def _fit(head: Head, logits: int, boxes: int) -> bool:
    return len(head.shapes[logits]) == 3 and head.shapes[boxes] == (*head.shapes[logits][:2], 4)
