"""`edgeinfer bench`"""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edgeinfer.cli.flags.common import JsonFlag, ModelArgument
from edgeinfer.cli.flags.model import CARD, ENGINE, model_options, with_model_flags
from edgeinfer.cli.output.terminal import Terminal, table

if TYPE_CHECKING:
    from edgeinfer.models.engine_choice.measurements import Goal, Ranking

log = logging.getLogger(__name__)

_PURPOSES: dict[Goal, str] = {"latency": "one camera", "throughput": "files and several cameras"}
_BUSY_CORES = 0.4


@with_model_flags(ENGINE, CARD)
def bench(
    model: ModelArgument,
    flags: dict[str, Any],
    source: Annotated[
        str | None,
        typer.Argument(metavar="[INPUT]", help="Compare the engines on this input, and time each stage of a frame."),
    ] = None,
    service: Annotated[
        bool, typer.Option("--service", help="Also update the system service's choice, as a run as root always does.")
    ] = False,
    seconds: Annotated[
        float, typer.Option(min=0.01, max=600, metavar="S", help="Seconds to measure each row of the table.")
    ] = 3,
    as_json: JsonFlag = False,
) -> None:
    """Measure every usable engine, device and precision, and update the choice that `backend: auto` makes."""
    terminal = Terminal(as_json=as_json)
    options = model_options(flags)
    from edgeinfer import machine
    from edgeinfer.api import EdgeInferError, ModelError
    from edgeinfer.cli.commands.models.bench_stages import time_stages
    from edgeinfer.models.engine_choice.benchmark import EngineBenchmark
    from edgeinfer.models.engine_choice.cache import MeasurementCache, service_caches
    from edgeinfer.models.engine_choice.choose import Workload, goal_for, preferred
    from edgeinfer.models.inference.engines import candidates
    from edgeinfer.models.load import find_model, open_model, refusals_naming
    from edgeinfer.registry import Registry
    from edgeinfer.runtime.inputs import sources_for
    from edgeinfer.sampling import first_picture

    registry = Registry()
    caches = [folder for folder in service_caches() if os.access(folder, os.W_OK)]
    if service and not caches:
        raise EdgeInferError("no service's cache can be written; start the service once, and run this with sudo")
    if service and options.backend != "auto":
        raise typer.BadParameter(
            "the service's choice needs every backend measured; leave out --backend", param_hint="--service"
        )
    found = find_model(model, options, registry, Path())
    with refusals_naming(model):
        candidates(found.files, options, registry)
    sources = list(sources_for([source], registry).values()) if source else []
    frames = [first_picture(each, "the input").rgb() for each in sources]
    if (busy := machine.busy_cores()) > _BUSY_CORES:
        log.warning("other programs keep %.1f cores busy, which skews the figures; stop them and the service", busy)

    benchmark = EngineBenchmark(found, registry, frames, seconds)
    ranking = benchmark.run(lambda entry: log.info("measured %s", entry))
    if not ranking.accepted:
        reasons = dict.fromkeys(f"{each.choice.backend}: {each.rejected}" for each in ranking.entries)
        raise ModelError(f"{model}: no engine can run it. " + ". ".join(reasons))
    cache = MeasurementCache(found, registry)
    folders = [None, *caches] if options.backend == "auto" else []
    report: dict[str, Any] = {
        "model": model,
        "cpu": machine.cpu_summary(),
        "reference": ranking.reference,
        "candidates": list(_candidates(ranking)),
        "winners": {goal: _winner(ranking, goal) for goal in _PURPOSES},
        "refreshed": [str(path) for folder in folders if (path := cache.write(ranking, folder))],
    }
    if sources:
        workload = Workload(goal_for(sources))
        budget = workload.usual_budget
        winner = open_model(found, registry, budget, preferred(ranking, workload, budget))
        laps = time_stages(winner, sources[0], frames[0])
        report["stages"] = {"model": str(winner), "threads": budget.threads, "ms": laps}
    terminal.report(report, *_show(report))


def _candidates(ranking: Ranking) -> Iterator[dict[str, Any]]:
    for entry in ranking.entries:
        named = {"backend": entry.choice.backend, "device": entry.choice.device}
        common = named | entry.model_dump(exclude={"choice", "timings"})
        yield from [common | timing.model_dump() for timing in entry.timings] or [common]


def _winner(ranking: Ranking, goal: Goal) -> dict[str, Any]:
    from edgeinfer.models.engine_choice.choose import Workload, choose_budget
    from edgeinfer.models.engine_choice.measurements import MARGIN

    budget = choose_budget([ranking], Workload(goal))
    best, *others = ranking.ranked(goal, budget)
    why = "the only one that ran and agreed"
    if others:
        lead = others[0].timing_for(budget).cost(goal) / best.timing_for(budget).cost(goal) - 1
        why = (
            f"{lead:.0%} faster than {others[0]}"
            if lead > MARGIN
            else f"within {MARGIN:.0%} of {others[0]}, and preferred"
        )
    named = {"file": best.file, "backend": best.choice.backend, "device": best.choice.device}
    return named | {"precision": best.precision, "workers": budget.workers, "threads": budget.threads, "why": why}


def _show(report: dict[str, Any]) -> Iterator[Any]:
    cpu, rows = report["cpu"], report["candidates"]
    yield f"{cpu['name']}, {cpu['usable_cores']} usable cores, {' '.join(cpu['flags'])}\n"
    files = ["file"] * (len({row["file"] for row in rows}) > 1)
    columns = [*files, "engine", "split", "p50 ms", "p99 ms", "frames/s", "MB", "load s", "off by"]
    yield table(columns, ([row["file"]] * len(files) + _cells(row) for row in rows if "p50_ms" in row))
    yield f"\nA split is workers x threads. Scores are compared with {report['reference']}."
    yield from dict.fromkeys(
        f"Rejected: {row['file']} on {_engine(row)}: {row['rejected']}" for row in rows if row["rejected"]
    )
    for goal, each in report["winners"].items():
        split = f"{each['workers']}x{each['threads']}"
        yield f"\nFor {_PURPOSES[goal]}: {each['file']} on {_engine(each)}, {split}.\nIt is {each['why']}."
    if stages := report.get("stages"):
        total = sum(stages["ms"].values())
        yield f"\nOne frame through {stages['model']}, with {stages['threads']} thread(s):"
        yield table(
            ["stage", "ms", "share"], ((name, f"{ms:.2f}", f"{ms / total:.0%}") for name, ms in stages["ms"].items())
        )


def _engine(row: dict[str, Any]) -> str:
    return f"{row['backend']} {row['device']} {row['precision']}"


def _cells(row: dict[str, Any]) -> list[str]:
    figures = [f"{row[key]:.1f}" for key in ("p50_ms", "p99_ms", "per_second")]
    gap = "rejected" if row["rejected"] else "reference" if row["difference"] is None else f"{row['difference']:.3f}"
    return [
        _engine(row),
        f"{row['workers']}x{row['threads']}",
        *figures,
        f"{row['peak_mb']:.0f}",
        f"{row['load_s']:.1f}",
        gap,
    ]
