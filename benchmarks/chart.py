"""Draws docs/how-it-works/speed.svg from the results of `benchmarks.speed`. It needs matplotlib."""

import json

from matplotlib import pyplot

from benchmarks.harness import HERE, describe_machine
from benchmarks.speed import RESULTS

COLOURS = ["#b8b8b8", "#8a8a8a", "#6aa7de", "#1c64a8"]


def main() -> None:
    results = json.loads(RESULTS.read_text())
    pyplot.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = pyplot.subplots(figsize=(7.5, 4.4), layout="constrained")
    for place, (pipeline, colour) in enumerate(zip(results["yolov8n"], COLOURS, strict=True)):
        rates = {
            n + (place - 1.5) / 5: rows[pipeline]["fps"] for n, rows in enumerate(results.values()) if pipeline in rows
        }
        axes.bar_label(axes.barh(list(rates), list(rates.values()), 0.19, color=colour, label=pipeline), padding=3)
    axes.set_yticks(range(len(results)), list(results))
    axes.invert_yaxis()
    axes.set_xlabel("frames a second, 1080p H.264")
    axes.set_title(describe_machine(), fontsize=9, loc="left")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, loc="outside lower center", ncols=len(COLOURS))
    figure.savefig(HERE.parent / "docs/how-it-works/speed.svg", metadata={"Date": None})


if __name__ == "__main__":
    main()
