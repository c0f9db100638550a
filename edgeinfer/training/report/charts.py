"""The report's charts, as SVG."""

from __future__ import annotations

import io
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import matplotlib
from matplotlib.figure import Figure

from edgeinfer.api import Json
from edgeinfer.evaluation.average_precision import Curve
from edgeinfer.evaluation.scorers import TITLES

_MOST_IN_A_LEGEND = 10


def learning_curves(entries: Sequence[Json]) -> bytes:
    with _figure(9, 3.2) as figure:
        losses, scores = figure.subplots(1, 2)
        for axes, title, keys in ((losses, "loss", ["loss"]), (scores, "accuracy", list(TITLES))):
            for key in keys:
                for prefix, name, style in (("", "training", "-"), ("val_", "validation", "o-")):
                    points = [(each["epoch"], each[prefix + key]) for each in entries if prefix + key in each]
                    if points:
                        axes.plot(*zip(*points, strict=True), style, label=f"{name} {TITLES.get(key, '')}", ms=4)
            axes.set(xlabel="epoch", title=title)
            axes.legend()
        return _as_svg(figure)


def precision_and_recall(curves: Mapping[str, Curve], threshold: float) -> bytes:
    """A dot marks the threshold."""
    with _figure(6, 4) as figure:
        axes, lines = figure.subplots(), []
        for scores, precision, recall in curves.values():
            lines += axes.plot(recall, precision)
            if kept := int((scores >= threshold).sum()):
                axes.plot(recall[kept - 1], precision[kept - 1], "o", color=lines[-1].get_color())
        axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
        if len(curves) <= _MOST_IN_A_LEGEND:
            axes.legend(lines, [f" {name}" for name in curves], loc="lower left")  # A leading _ would hide a name.
        return _as_svg(figure)


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    """Text is left for the browser to set, which has every script's letters, and a $ in a name is only a $."""
    style = {"svg.fonttype": "none", "text.parse_math": False, "axes.grid": True, "grid.alpha": 0.3}
    with matplotlib.rc_context(style), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph")
        yield Figure((width, height), layout="constrained")


def _as_svg(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
