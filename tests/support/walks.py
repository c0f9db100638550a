"""Nodes in a chain, fed with boxes that a test writes down."""

import numpy as np

from edgeinfer.api import Detections, Frame, Picture

PICTURE = Picture.of(np.zeros((1000, 1000, 3), np.uint8))
LABELS = ("person", "car", "truck")


def person(x, y=500, score=0.9, class_id=0):
    """Stands at (x, y), and is 40 by 100 pixels."""
    return x - 20, y - 100, x + 20, y, score, class_id


def detections(rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    class_ids = table[:, 5].astype(np.int64)
    found = Detections(table[:, :4], table[:, 4], class_ids, tuple(LABELS[each] for each in class_ids))
    strong = found[found.scores >= 0.25]
    return Detections(strong.boxes, strong.scores, strong.class_ids, strong.labels, weak=found[found.scores < 0.25])


def node(kind, **options):
    return kind(kind.Options(**options))


def play(scenes, *nodes, fps=10, start=0.0, time=0.0):
    """The last node's result for each scene, which is a list of rows. A scene of None is a dropped frame."""
    results = []
    for index, rows in enumerate(scenes):
        if rows is not None:
            frame, result = Frame("s", index, PICTURE, time, start + index / fps), detections(rows)
            for each in nodes:
                result = each.process(frame, result)
            results.append(result)
    return results


def events(results):
    return [{"type": kind, **details} for result in results for kind, details in result.events()]
