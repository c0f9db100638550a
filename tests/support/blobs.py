"""A plugin that finds what a test has painted, and a road on which to paint it."""

import cv2
import numpy as np

FINDER = """
    import cv2

    class Blobs(api.Node):
        # Red is a person, green a car and blue a helmet. It fails on a frame whose corner is white.

        name, accepts, produces = "blobs", api.FRAME, api.Detections.kind

        def __init__(self, options): ...

        def process(self, frame, given):
            rgb, rows = frame.picture.rgb().astype(int), []
            if rgb[2, 2].min() > 240:
                raise ValueError("dazzled")
            for channel in range(3):
                mask = (2 * rgb[..., channel] - rgb.sum(axis=2) > 0).astype(np.uint8)
                for x, y, w, h, area in cv2.connectedComponentsWithStats(mask)[2][1:]:
                    rows += [(x, y, x + w, y + h, channel)] * int(area > 30)
            table = np.array(rows, np.float32).reshape(-1, 5)
            ids = table[:, 4].astype(int)
            return api.Detections(table[:, :4], np.full(len(ids), 0.9), ids, tuple(("person", "car", "helmet")[n] for n in ids))

    @api.hookimpl
    def edgeinfer_nodes():
        return [Blobs]
"""
PERSON, CAR, HELMET = (230, 20, 20), (20, 230, 20), (20, 20, 230)
ROAD, METRES = [[0.3, 0.4], [0.6, 0.4], [0.9, 1], [0.1, 1]], [7, 25]


def painted(*things, size=(320, 240), grey=100):
    """Each thing is a colour and a box."""
    picture = np.full((size[1], size[0], 3), grey, np.uint8)
    for color, (left, top, right, bottom) in things:
        picture[max(round(top), 0) : max(round(bottom), 0), max(round(left), 0) : max(round(right), 0)] = color
    return picture


def on_the_road(across, along, size):
    """The box of a car that stands so many metres from the rectangle's first corner."""
    ground = np.float32([[0, 0], [METRES[0], 0], METRES, [0, METRES[1]]])
    matrix = cv2.getPerspectiveTransform(ground, np.float32(ROAD) * np.float32(size))
    (left, bottom), (right, _) = cv2.perspectiveTransform(
        np.array([[[across + d, along] for d in (-0.9, 0.9)]]), matrix
    )[0]
    return left, bottom - 0.8 * (right - left), right, bottom
