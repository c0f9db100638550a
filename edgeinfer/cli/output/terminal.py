"""Where a command's output goes: results to stdout, and all else to stderr."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, BinaryIO

import typer

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.table import Table


class Terminal:
    """Creating one redirects stdout to stderr, so that nothing an engine prints can mix with the results."""

    def __init__(self, *, as_json: bool = False) -> None:
        from edgeinfer.logs import Scrubber, configure_logging

        self.stdout: BinaryIO = os.fdopen(os.dup(1), "wb")
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        self.wants_json = as_json or not self.stdout.isatty()
        self.scrubber = Scrubber()
        configure_logging(self.scrubber)

    def write(self, text: str) -> None:
        """Raises `BrokenPipeError` once the reader has closed the pipe."""
        self.stdout.write(text.encode(errors="backslashreplace"))
        self.stdout.flush()

    def report(self, data: Any, *shown: RenderableType, exit_code: int = 0) -> None:
        """Prints `data` as JSON, or `shown` on a terminal. Then exits, unless `exit_code` is 0."""
        with suppress(BrokenPipeError):
            self.write(json.dumps(data, allow_nan=False) + "\n" if self.wants_json else self.render(*shown))
        if exit_code:
            raise typer.Exit(exit_code)

    def render(self, *shown: RenderableType) -> str:
        from rich.console import Console

        console = Console(force_terminal=self.stdout.isatty(), markup=False, highlight=False, emoji=False)
        with console.capture() as captured:
            for each in shown:
                console.print(each)
        return captured.get()


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Cells are shown as they are: neither markup nor a terminal's escape codes are acted on."""
    from rich.table import Table
    from rich.text import Text

    from edgeinfer.logs import printable

    built = Table(box=None, header_style="bold", show_header=any(columns), pad_edge=False)
    for column in columns:
        built.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        built.add_row(
            *(cell if isinstance(cell, Text) else Text(printable("-" if cell is None else str(cell))) for cell in row)
        )
    return built
