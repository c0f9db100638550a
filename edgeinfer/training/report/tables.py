"""A run's results as tables and sentences, for both the terminal and the HTML report."""

from __future__ import annotations

from collections.abc import Iterator

from edgeinfer.api import Json
from edgeinfer.documents.abridge import abridge
from edgeinfer.evaluation.scorers import TITLES
from edgeinfer.evaluation.tables import TextTable
from edgeinfer.training.data.splits import Splits


def class_table(data: Json) -> TextTable:
    columns = list(data["classes"][0])
    return TextTable(columns, [[str(row[key]) for key in columns] for row in data["classes"]])


def data_notes(splits: Splits) -> Iterator[str]:
    data = splits.report
    counts = ", ".join(f"{count:,} {split}" for split, count in data["pictures"].items())
    yield f"{data['format']}: {counts} pictures" + "; val was taken out of train" * data["val_taken_from_train"]
    if data["unused_splits"]:
        yield f"splits not used (unknown name, or nothing new to score): {', '.join(data['unused_splits'])}"
    yield from splits.rules.notes(data)


def data_warnings(splits: Splits) -> Iterator[str]:
    data = splits.report
    if absent := [row["class"] for row in data["classes"] if not row["train"]]:
        yield f"the training split has no examples of {', '.join(abridge(absent, 10, '...'))}"
    if data["val_taken_from_train"] and (
        unscored := [row["class"] for row in data["classes"] if row["train"] and not row["val"]]
    ):
        yield f"no picture of {', '.join(abridge(unscored, 10, '...'))} can be spared to validate on; add new ones"
    for split, count in data["learnt_before"].items():
        yield f"{count} pictures of {split} were learnt by the run that this one starts from, and are left out of it"
    if count := data.get("val_learnt_before"):
        yield f"{count} pictures of val were learnt by an earlier run, so the scores flatter the model; add new ones"
    for each in data["duplicates"]:
        effect = "and are left out of it" if each["left_out"] else "so the scores flatter the model"
        yield "{count} pictures of {splits[0]} are in {splits[1]} too, {effect}; {example[0]} is {example[1]}".format(
            effect=effect, **each
        )
    yield from (f"left out: {name}: {reason}" for name, reason in data["unreadable_files"].items())
    if more := data["unreadable"] - len(data["unreadable_files"]):
        yield f"{more} more files are left out"
    yield from splits.rules.warnings(data)


def file_table(exported: Json) -> TextTable:
    def shown(value: float | None, form: str) -> str:
        return "-" if value is None else format(value, form)

    scores = [TITLES[exported["metric"]]] if exported["metric"] else []
    rows = [
        [
            each["file"],
            shown(each["bytes"] and each["bytes"] / 1e6, ".2f"),
            *[shown(each["score"], ".4f")] * len(scores),
            shown(each["ms"], ".2f"),
            shown(each["gap_to_pytorch"], ".0e"),
            f"left out: {each['left_out']}" if each["left_out"] else "",
        ]
        for each in exported["files"]
    ]
    return TextTable(["file", "MB", *scores, "ms", "off PyTorch", ""], rows)


def export_notes(exported: Json) -> Iterator[str]:
    scored = f"scored on {exported['scored_on']:,} held-out pictures, and " if exported["metric"] else ""
    yield f"Each file was {scored}timed on one core at {exported['input_size']}."
    if exported["threshold"] is not None:
        yield f"The threshold with the best F1 on them is {exported['threshold']:g}, and is in the card."


def headline(result: Json) -> str:
    scores = ", ".join(f"{title} {result[key]:.3f}" for key, title in TITLES.items() if key in result)
    errors = (
        ", with {misses} defects missed and {false_alarms} false alarms".format_map(result)
        if "misses" in result
        else ""
    )
    return f"{scores} on the {result['pictures']:,} pictures of the {result['split']} split{errors}"
