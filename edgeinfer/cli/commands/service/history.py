"""`edgeinfer history`"""

from __future__ import annotations

import os
import re
import time
from collections import deque
from datetime import date, timedelta
from typing import Annotated, Literal

import typer

from edgeinfer.cli.flags.common import ConfigArgument, JsonFlag
from edgeinfer.cli.output.terminal import Terminal, table

_UNITS = {"m": 60, "h": 3600, "d": 86400}
_DAYS_AGO = {"today": 0, "yesterday": 1}
_LONGEST_TABLE = 2000


def history(
    config: ConfigArgument,
    by: Annotated[
        Literal["minute", "hour", "day"],
        typer.Option(metavar="PERIOD", help="Group by minute, hour or day. Default: hour."),
    ] = "hour",
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="The start, such as 2027-01-05, '2027-01-05 08:00', today or 7d.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Only periods that begin before this time.")] = None,
    sources: Annotated[
        list[str] | None, typer.Option("--source", metavar="NAME", help="Only this source. May be repeated.")
    ] = None,
    nodes: Annotated[
        list[str] | None, typer.Option("--node", metavar="NAME", help="Only this node. May be repeated.")
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, for a spreadsheet.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Print what a config's daemon has counted, whether or not it is running."""
    terminal = Terminal(as_json=as_json)
    from edgeinfer.api import EdgeInferError
    from edgeinfer.cli.commands.service.state_folder import find_state
    from edgeinfer.config.reader import read_config
    from edgeinfer.daemon.history.formats import COLUMNS, csv_lines, json_lines
    from edgeinfer.daemon.history.reading import Query, read_history
    from edgeinfer.daemon.state.counts import read_journal
    from edgeinfer.registry import Registry

    first, end = _moment(since, "--since"), _moment(until, "--until")
    if first and end and first >= end:
        raise typer.BadParameter("it must be later than --since", param_hint="--until")
    plan = read_config(config, Registry())  # Config errors, such as a secret that only the service has, are ignored.
    state_dir, _ = find_state(plan, "history")
    if not os.access(state_dir, os.R_OK | os.X_OK):
        raise EdgeInferError(f"{state_dir} can't be read; run this as the daemon's user, or with sudo")
    current = [(source, node) for node, wiring in plan.wiring.items() for source in wiring.sources]
    periods = read_history(
        state_dir, read_journal(state_dir), Query(by, first, end, None, current, sources or (), nodes or ())
    )
    if as_csv or terminal.wants_json:
        for piece in (csv_lines if as_csv else json_lines)(periods):
            terminal.write(piece)
        return
    rows = deque(
        (
            (f"{start:%F %R}", *name, value, f"{share:.0%}")
            for start, values, _ in periods
            for name, value, share in values
        ),
        _LONGEST_TABLE,
    )
    cut = [f"These are the last {_LONGEST_TABLE:,} rows. --csv and --json give all."] * (len(rows) == _LONGEST_TABLE)
    terminal.report(None, table(COLUMNS, rows) if rows else "Nothing was recorded in that time.", *cut)


def _moment(text: str | None, flag: str) -> float | None:
    from edgeinfer.config.sections import read_time

    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,5})([mhd])", text):
        return max(time.time() - int(ago[1]) * _UNITS[ago[2]], 1)
    try:
        return read_time(str(date.today() - timedelta(_DAYS_AGO[text])) if text in _DAYS_AGO else text).timestamp()
    except ValueError:
        raise typer.BadParameter(
            "give a date or time such as 2027-01-05 or '2027-01-05 08:00', or today, yesterday, 30m, 12h or 7d",
            param_hint=flag,
        ) from None
