"""Results as a table for people. It is printed row by row, because a camera's results never end."""

from __future__ import annotations

import os

from edgeinfer.api import TableRow
from edgeinfer.cli.output.progress import ProgressBar
from edgeinfer.cli.output.terminal import Terminal
from edgeinfer.logs import printable
from edgeinfer.runtime.outcomes import Outcome

_SCORE_WIDTH, _DETAIL_WIDTH = 5, 19


class ResultTable:
    def __init__(self, terminal: Terminal, bar: ProgressBar) -> None:
        self._terminal, self._bar = terminal, bar
        columns = os.get_terminal_size(terminal.stdout.fileno()).columns or 80
        self._width = min(max((columns - _SCORE_WIDTH - _DETAIL_WIDTH - 7) // 2, 12), 40)
        self._headed = False

    def add(self, outcome: Outcome) -> None:
        frame = outcome.frame
        name = printable(frame.file or frame.source)
        if frame.file is None or frame.offset_s is not None:
            name += f" #{frame.index}"
        rows = [_cells(row) for result in outcome.results.values() for row in result.table_rows()]
        rows = rows or [("(error)" if outcome.error else "(nothing)", "", "")]
        lines = [self._line("" if n else name, *row) for n, row in enumerate(rows)]
        if not self._headed:
            self._headed = True
            detail = next((result.detail_heading for result in outcome.results.values()), "")
            lines.insert(0, f"\x1b[1m{self._line('input', 'label', 'score', detail)}\x1b[0m")
        with self._bar.hidden():
            self._terminal.write("\n".join(lines) + "\n")

    def _line(self, name: str, label: str, score: str, detail: str) -> str:
        width = self._width
        name = name if len(name) <= width else "…" + name[1 - width :]
        label = printable(label)
        label = label if len(label) <= width else label[: width - 1] + "…"
        return f"{name:{width}}  {label:{width}}  {score:{_SCORE_WIDTH}}  {detail}".rstrip()


def _cells(row: TableRow) -> tuple[str, str, str]:
    return row.label, "" if row.score is None else f"{row.score:.3f}", printable(row.detail)
